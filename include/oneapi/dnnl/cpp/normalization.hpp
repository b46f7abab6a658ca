// Operations built on statistics of a tensor: batch, group and layer normalization, softmax and reduction.
#pragma once

#include "oneapi/dnnl/cpp/primitive_desc.hpp"

namespace dnnl {
namespace detail {

template <typename Desc>
struct normalization_desc : Desc {
    using Desc::Desc;
    normalization_flags get_flags() const { return Desc::template get_flags<normalization_flags>(); }
};

} // namespace detail

struct batch_normalization_forward : detail::primitive_of<batch_normalization_forward> {
    using primitive_of::primitive_of;

    struct primitive_desc : detail::normalization_desc<detail::forward_desc<kind::batch_normalization>> {
        using normalization_desc::normalization_desc;
        primitive_desc(const engine& on, prop_kind propagation, desc_ref src, desc_ref dst, float epsilon,
                       normalization_flags flags, attr_ref attr = default_attr(), bool allow_empty = false) {
            create(allow_empty, dnnl_batch_normalization_forward_primitive_desc_create, on, propagation, src,
                   dst, epsilon, flags, attr);
        }
    };
};

struct batch_normalization_backward : detail::primitive_of<batch_normalization_backward> {
    using primitive_of::primitive_of;

    struct primitive_desc : detail::normalization_desc<detail::backward_desc<kind::batch_normalization>> {
        using normalization_desc::normalization_desc;
        primitive_desc(const engine& on, prop_kind propagation, desc_ref diff_src, desc_ref diff_dst,
                       desc_ref src, float epsilon, normalization_flags flags,
                       const batch_normalization_forward::primitive_desc& hint,
                       attr_ref attr = default_attr(), bool allow_empty = false) {
            create(allow_empty, dnnl_batch_normalization_backward_primitive_desc_create, on, propagation,
                   diff_src, diff_dst, src, epsilon, flags, hint, attr);
        }
    };
};

struct group_normalization_forward : detail::primitive_of<group_normalization_forward> {
    using primitive_of::primitive_of;

    struct primitive_desc : detail::normalization_desc<detail::forward_desc<kind::group_normalization>> {
        using normalization_desc::normalization_desc;
        primitive_desc(const engine& on, prop_kind propagation, desc_ref src, desc_ref dst,
                       memory::dim groups, float epsilon, normalization_flags flags,
                       attr_ref attr = default_attr(), bool allow_empty = false) {
            create(allow_empty, dnnl_group_normalization_forward_primitive_desc_create, on, propagation, src,
                   dst, groups, epsilon, flags, attr);
        }
    };
};

struct group_normalization_backward : detail::primitive_of<group_normalization_backward> {
    using primitive_of::primitive_of;

    struct primitive_desc : detail::normalization_desc<detail::backward_desc<kind::group_normalization>> {
        using normalization_desc::normalization_desc;
        primitive_desc(const engine& on, prop_kind propagation, desc_ref diff_src, desc_ref diff_dst,
                       desc_ref src, memory::dim groups, float epsilon, normalization_flags flags,
                       const group_normalization_forward::primitive_desc& hint,
                       attr_ref attr = default_attr(), bool allow_empty = false) {
            create(allow_empty, dnnl_group_normalization_backward_primitive_desc_create, on, propagation,
                   diff_src, diff_dst, src, groups, epsilon, flags, hint, attr);
        }
    };
};

// The descriptor of the statistics is optional, and so is the type of scale and shift (f32).
struct layer_normalization_forward : detail::primitive_of<layer_normalization_forward> {
    using primitive_of::primitive_of;

    struct primitive_desc : detail::normalization_desc<detail::forward_desc<kind::layer_normalization>> {
        using normalization_desc::normalization_desc;
        primitive_desc(const engine& on, prop_kind propagation, desc_ref src, desc_ref dst,
                       desc_ref statistics, memory::data_type scale_type, float epsilon,
                       normalization_flags flags, attr_ref attr = default_attr(), bool allow_empty = false) {
            create(allow_empty, dnnl_layer_normalization_forward_primitive_desc_create_v2, on, propagation,
                   src, dst, statistics, scale_type, epsilon, flags, attr);
        }
        primitive_desc(const engine& on, prop_kind propagation, desc_ref src, desc_ref dst,
                       memory::data_type scale_type, float epsilon, normalization_flags flags,
                       attr_ref attr = default_attr(), bool allow_empty = false)
            : primitive_desc(on, propagation, src, dst, absent(), scale_type, epsilon, flags, attr,
                             allow_empty) {}
        primitive_desc(const engine& on, prop_kind propagation, desc_ref src, desc_ref dst,
                       desc_ref statistics, float epsilon, normalization_flags flags,
                       attr_ref attr = default_attr(), bool allow_empty = false)
            : primitive_desc(on, propagation, src, dst, statistics, memory::data_type::f32, epsilon, flags,
                             attr, allow_empty) {}
        primitive_desc(const engine& on, prop_kind propagation, desc_ref src, desc_ref dst, float epsilon,
                       normalization_flags flags, attr_ref attr = default_attr(), bool allow_empty = false)
            : primitive_desc(on, propagation, src, dst, absent(), epsilon, flags, attr, allow_empty) {}
    };
};

struct layer_normalization_backward : detail::primitive_of<layer_normalization_backward> {
    using primitive_of::primitive_of;

    struct primitive_desc : detail::normalization_desc<detail::backward_desc<kind::layer_normalization>> {
        using normalization_desc::normalization_desc;
        primitive_desc(const engine& on, prop_kind propagation, desc_ref diff_src, desc_ref diff_dst,
                       desc_ref src, desc_ref statistics, memory::data_type diff_scale_type,
                       memory::data_type scale_type, float epsilon, normalization_flags flags,
                       const layer_normalization_forward::primitive_desc& hint,
                       attr_ref attr = default_attr(), bool allow_empty = false) {
            create(allow_empty, dnnl_layer_normalization_backward_primitive_desc_create_v2, on, propagation,
                   diff_src, diff_dst, src, statistics, diff_scale_type, scale_type, epsilon, flags, hint,
                   attr);
        }
        primitive_desc(const engine& on, prop_kind propagation, desc_ref diff_src, desc_ref diff_dst,
                       desc_ref src, memory::data_type diff_scale_type, memory::data_type scale_type,
                       float epsilon, normalization_flags flags,
                       const layer_normalization_forward::primitive_desc& hint,
                       attr_ref attr = default_attr(), bool allow_empty = false)
            : primitive_desc(on, propagation, diff_src, diff_dst, src, absent(), diff_scale_type, scale_type,
                             epsilon, flags, hint, attr, allow_empty) {}
        primitive_desc(const engine& on, prop_kind propagation, desc_ref diff_src, desc_ref diff_dst,
                       desc_ref src, desc_ref statistics, float epsilon, normalization_flags flags,
                       const layer_normalization_forward::primitive_desc& hint,
                       attr_ref attr = default_attr(), bool allow_empty = false)
            : primitive_desc(on, propagation, diff_src, diff_dst, src, statistics, memory::data_type::f32,
                             memory::data_type::f32, epsilon, flags, hint, attr, allow_empty) {}
        primitive_desc(const engine& on, prop_kind propagation, desc_ref diff_src, desc_ref diff_dst,
                       desc_ref src, float epsilon, normalization_flags flags,
                       const layer_normalization_forward::primitive_desc& hint,
                       attr_ref attr = default_attr(), bool allow_empty = false)
            : primitive_desc(on, propagation, diff_src, diff_dst, src, absent(), epsilon, flags, hint, attr,
                             allow_empty) {}
    };
};

struct softmax_forward : detail::primitive_of<softmax_forward> {
    using primitive_of::primitive_of;

    struct primitive_desc : detail::forward_desc<kind::softmax> {
        using desc_of::desc_of;
        primitive_desc(const engine& on, prop_kind propagation, algorithm method, desc_ref src, desc_ref dst,
                       int axis, attr_ref attr = default_attr(), bool allow_empty = false) {
            create(allow_empty, dnnl_softmax_forward_primitive_desc_create, on, propagation, method, src, dst,
                   axis, attr);
        }
    };
};

struct softmax_backward : detail::primitive_of<softmax_backward> {
    using primitive_of::primitive_of;

    struct primitive_desc : detail::backward_desc<kind::softmax> {
        using desc_of::desc_of;
        primitive_desc(const engine& on, algorithm method, desc_ref diff_src, desc_ref diff_dst, desc_ref dst,
                       int axis, const softmax_forward::primitive_desc& hint, attr_ref attr = default_attr(),
                       bool allow_empty = false) {
            create(allow_empty, dnnl_softmax_backward_primitive_desc_create, on, method, diff_src, diff_dst,
                   dst, axis, hint, attr);
        }
    };
};

struct reduction : detail::primitive_of<reduction> {
    using primitive_of::primitive_of;

    struct primitive_desc : detail::desc_of<kind::reduction> {
        using desc_of::desc_of;
        primitive_desc(const engine& on, algorithm method, desc_ref src, desc_ref dst, float p, float epsilon,
                       attr_ref attr = default_attr(), bool allow_empty = false) {
            create(allow_empty, dnnl_reduction_primitive_desc_create, on, method, src, dst, p, epsilon, attr);
        }
    };
};

} // namespace dnnl

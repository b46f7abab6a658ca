// Operations without weights that read a neighbourhood of each element: pooling, LRN and resampling.
#pragma once

#include "oneapi/dnnl/cpp/primitive_desc.hpp"

namespace dnnl {

struct pooling_forward : detail::primitive_of<pooling_forward> {
    using primitive_of::primitive_of;

    struct primitive_desc : detail::forward_desc<kind::pooling> {
        using desc_of::desc_of;
        primitive_desc(const engine& on, prop_kind propagation, algorithm method, desc_ref src, desc_ref dst,
                       dims_ref strides, dims_ref kernel, dims_ref dilations, dims_ref padding_left,
                       dims_ref padding_right, attr_ref attr = default_attr(), bool allow_empty = false) {
            require_spatial(src, strides, kernel, dilations, padding_left, padding_right);
            create(allow_empty, dnnl_pooling_forward_primitive_desc_create, on, propagation, method, src, dst,
                   strides, kernel, dilations, padding_left, padding_right, attr);
        }
    };
};

struct pooling_backward : detail::primitive_of<pooling_backward> {
    using primitive_of::primitive_of;

    struct primitive_desc : detail::backward_desc<kind::pooling> {
        using desc_of::desc_of;
        primitive_desc(const engine& on, algorithm method, desc_ref diff_src, desc_ref diff_dst,
                       dims_ref strides, dims_ref kernel, dims_ref dilations, dims_ref padding_left,
                       dims_ref padding_right, const pooling_forward::primitive_desc& hint,
                       attr_ref attr = default_attr(), bool allow_empty = false) {
            require_spatial(diff_src, strides, kernel, dilations, padding_left, padding_right);
            create(allow_empty, dnnl_pooling_backward_primitive_desc_create, on, method, diff_src, diff_dst,
                   strides, kernel, dilations, padding_left, padding_right, hint, attr);
        }
    };
};

struct lrn_forward : detail::primitive_of<lrn_forward> {
    using primitive_of::primitive_of;

    struct primitive_desc : detail::forward_desc<kind::lrn> {
        using desc_of::desc_of;
        primitive_desc(const engine& on, prop_kind propagation, algorithm method, desc_ref src, desc_ref dst,
                       memory::dim local_size, float alpha, float beta, float k,
                       attr_ref attr = default_attr(), bool allow_empty = false) {
            create(allow_empty, dnnl_lrn_forward_primitive_desc_create, on, propagation, method, src, dst,
                   local_size, alpha, beta, k, attr);
        }
    };
};

struct lrn_backward : detail::primitive_of<lrn_backward> {
    using primitive_of::primitive_of;

    struct primitive_desc : detail::backward_desc<kind::lrn> {
        using desc_of::desc_of;
        primitive_desc(const engine& on, algorithm method, desc_ref diff_src, desc_ref diff_dst, desc_ref src,
                       memory::dim local_size, float alpha, float beta, float k,
                       const lrn_forward::primitive_desc& hint, attr_ref attr = default_attr(),
                       bool allow_empty = false) {
            create(allow_empty, dnnl_lrn_backward_primitive_desc_create, on, method, diff_src, diff_dst, src,
                   local_size, alpha, beta, k, hint, attr);
        }
    };
};

// The size of the result comes from dst, or without one from the factors.
struct resampling_forward : detail::primitive_of<resampling_forward> {
    using primitive_of::primitive_of;

    struct primitive_desc : detail::forward_desc<kind::resampling> {
        using desc_of::desc_of;
        primitive_desc(const engine& on, prop_kind propagation, algorithm method,
                       const std::vector<float>& factors, desc_ref src, desc_ref dst,
                       attr_ref attr = default_attr(), bool allow_empty = false) {
            if (!factors.empty()) require_spatial(src, factors);
            create(allow_empty, dnnl_resampling_forward_primitive_desc_create, on, propagation, method,
                   factors, src, dst, attr);
        }
        primitive_desc(const engine& on, prop_kind propagation, algorithm method,
                       const std::vector<float>& factors, desc_ref src, attr_ref attr = default_attr(),
                       bool allow_empty = false)
            : primitive_desc(on, propagation, method, factors, src, absent(), attr, allow_empty) {}
        primitive_desc(const engine& on, prop_kind propagation, algorithm method, desc_ref src, desc_ref dst,
                       attr_ref attr = default_attr(), bool allow_empty = false)
            : primitive_desc(on, propagation, method, std::vector<float>(), src, dst, attr, allow_empty) {}
    };
};

struct resampling_backward : detail::primitive_of<resampling_backward> {
    using primitive_of::primitive_of;

    struct primitive_desc : detail::backward_desc<kind::resampling> {
        using desc_of::desc_of;
        primitive_desc(const engine& on, algorithm method, const std::vector<float>& factors,
                       desc_ref diff_src, desc_ref diff_dst, const resampling_forward::primitive_desc& hint,
                       attr_ref attr = default_attr(), bool allow_empty = false) {
            if (!factors.empty()) require_spatial(diff_src, factors);
            create(allow_empty, dnnl_resampling_backward_primitive_desc_create, on, method, factors, diff_src,
                   diff_dst, hint, attr);
        }
        primitive_desc(const engine& on, algorithm method, desc_ref diff_src, desc_ref diff_dst,
                       const resampling_forward::primitive_desc& hint, attr_ref attr = default_attr(),
                       bool allow_empty = false)
            : primitive_desc(on, method, std::vector<float>(), diff_src, diff_dst, hint, attr, allow_empty) {}
    };
};

} // namespace dnnl

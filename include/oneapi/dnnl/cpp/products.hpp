// Matrix multiplication and inner product. A bias is optional.
#pragma once

#include "oneapi/dnnl/cpp/primitive_desc.hpp"

namespace dnnl {

struct matmul : detail::primitive_of<matmul> {
    using primitive_of::primitive_of;

    struct primitive_desc : detail::desc_of<kind::matmul> {
        using desc_of::desc_of;
        primitive_desc(const engine& on, desc_ref src, desc_ref weights, desc_ref bias, desc_ref dst,
                       attr_ref attr = default_attr(), bool allow_empty = false) {
            create(allow_empty, dnnl_matmul_primitive_desc_create, on, src, weights, bias, dst, attr);
        }
        primitive_desc(const engine& on, desc_ref src, desc_ref weights, desc_ref dst,
                       attr_ref attr = default_attr(), bool allow_empty = false)
            : primitive_desc(on, src, weights, absent(), dst, attr, allow_empty) {}
    };
};

struct inner_product_forward : detail::primitive_of<inner_product_forward> {
    using primitive_of::primitive_of;

    struct primitive_desc : detail::forward_desc<kind::inner_product> {
        using desc_of::desc_of;
        primitive_desc(const engine& on, prop_kind propagation, desc_ref src, desc_ref weights, desc_ref bias,
                       desc_ref dst, attr_ref attr = default_attr(), bool allow_empty = false) {
            create(allow_empty, dnnl_inner_product_forward_primitive_desc_create, on, propagation, src,
                   weights, bias, dst, attr);
        }
        primitive_desc(const engine& on, prop_kind propagation, desc_ref src, desc_ref weights, desc_ref dst,
                       attr_ref attr = default_attr(), bool allow_empty = false)
            : primitive_desc(on, propagation, src, weights, absent(), dst, attr, allow_empty) {}
    };
};

struct inner_product_backward_data : detail::primitive_of<inner_product_backward_data> {
    using primitive_of::primitive_of;

    struct primitive_desc : detail::backward_desc<kind::inner_product> {
        using desc_of::desc_of;
        primitive_desc(const engine& on, desc_ref diff_src, desc_ref weights, desc_ref diff_dst,
                       const inner_product_forward::primitive_desc& hint, attr_ref attr = default_attr(),
                       bool allow_empty = false) {
            create(allow_empty, dnnl_inner_product_backward_data_primitive_desc_create, on, diff_src, weights,
                   diff_dst, hint, attr);
        }
    };
};

struct inner_product_backward_weights : detail::primitive_of<inner_product_backward_weights> {
    using primitive_of::primitive_of;

    struct primitive_desc : detail::desc_of<kind::inner_product, prop_kind::backward_weights> {
        using desc_of::desc_of;
        primitive_desc(const engine& on, desc_ref src, desc_ref diff_weights, desc_ref diff_bias,
                       desc_ref diff_dst, const inner_product_forward::primitive_desc& hint,
                       attr_ref attr = default_attr(), bool allow_empty = false) {
            create(allow_empty, dnnl_inner_product_backward_weights_primitive_desc_create, on, src,
                   diff_weights, diff_bias, diff_dst, hint, attr);
        }
        primitive_desc(const engine& on, desc_ref src, desc_ref diff_weights, desc_ref diff_dst,
                       const inner_product_forward::primitive_desc& hint, attr_ref attr = default_attr(),
                       bool allow_empty = false)
            : primitive_desc(on, src, diff_weights, absent(), diff_dst, hint, attr, allow_empty) {}
    };
};

} // namespace dnnl

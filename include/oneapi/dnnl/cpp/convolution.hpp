// Convolution and deconvolution, which take the same parameters and so share one template per pass.
// A bias and dilations are optional.
#pragma once

#include "oneapi/dnnl/cpp/primitive_desc.hpp"

namespace dnnl {
namespace detail {

template <primitive::kind which>
struct windowed_forward : primitive_of<windowed_forward<which>> {
    using primitive_of<windowed_forward>::primitive_of;

    struct primitive_desc : forward_desc<which> {
        using forward_desc<which>::forward_desc;
        primitive_desc(const engine& on, prop_kind propagation, algorithm method, desc_ref src,
                       desc_ref weights, desc_ref bias, desc_ref dst, dims_ref strides, dims_ref dilations,
                       dims_ref padding_left, dims_ref padding_right, attr_ref attr = default_attr(),
                       bool allow_empty = false) {
            this->require_spatial(src, strides, dilations, padding_left, padding_right);
            this->create(allow_empty,
                         which == primitive::kind::convolution
                             ? dnnl_convolution_forward_primitive_desc_create
                             : dnnl_deconvolution_forward_primitive_desc_create,
                         on, propagation, method, src, weights, bias, dst, strides, dilations, padding_left,
                         padding_right, attr);
        }
        primitive_desc(const engine& on, prop_kind propagation, algorithm method, desc_ref src,
                       desc_ref weights, desc_ref dst, dims_ref strides, dims_ref dilations,
                       dims_ref padding_left, dims_ref padding_right, attr_ref attr = default_attr(),
                       bool allow_empty = false)
            : primitive_desc(on, propagation, method, src, weights, absent(), dst, strides, dilations,
                             padding_left, padding_right, attr, allow_empty) {}
        primitive_desc(const engine& on, prop_kind propagation, algorithm method, desc_ref src,
                       desc_ref weights, desc_ref bias, desc_ref dst, dims_ref strides, dims_ref padding_left,
                       dims_ref padding_right, attr_ref attr = default_attr(), bool allow_empty = false)
            : primitive_desc(on, propagation, method, src, weights, bias, dst, strides,
                             memory::dims(strides.size()), padding_left, padding_right, attr, allow_empty) {}
        primitive_desc(const engine& on, prop_kind propagation, algorithm method, desc_ref src,
                       desc_ref weights, desc_ref dst, dims_ref strides, dims_ref padding_left,
                       dims_ref padding_right, attr_ref attr = default_attr(), bool allow_empty = false)
            : primitive_desc(on, propagation, method, src, weights, dst, strides,
                             memory::dims(strides.size()), padding_left, padding_right, attr, allow_empty) {}
    };
};

template <primitive::kind which>
using windowed_hint = const typename windowed_forward<which>::primitive_desc&;

template <primitive::kind which>
struct windowed_backward_data : primitive_of<windowed_backward_data<which>> {
    using primitive_of<windowed_backward_data>::primitive_of;

    struct primitive_desc : backward_desc<which> {
        using backward_desc<which>::backward_desc;
        primitive_desc(const engine& on, algorithm method, desc_ref diff_src, desc_ref weights,
                       desc_ref diff_dst, dims_ref strides, dims_ref dilations, dims_ref padding_left,
                       dims_ref padding_right, windowed_hint<which> hint, attr_ref attr = default_attr(),
                       bool allow_empty = false) {
            this->require_spatial(diff_src, strides, dilations, padding_left, padding_right);
            this->create(allow_empty,
                         which == primitive::kind::convolution
                             ? dnnl_convolution_backward_data_primitive_desc_create
                             : dnnl_deconvolution_backward_data_primitive_desc_create,
                         on, method, diff_src, weights, diff_dst, strides, dilations, padding_left,
                         padding_right, hint, attr);
        }
        primitive_desc(const engine& on, algorithm method, desc_ref diff_src, desc_ref weights,
                       desc_ref diff_dst, dims_ref strides, dims_ref padding_left, dims_ref padding_right,
                       windowed_hint<which> hint, attr_ref attr = default_attr(), bool allow_empty = false)
            : primitive_desc(on, method, diff_src, weights, diff_dst, strides, memory::dims(strides.size()),
                             padding_left, padding_right, hint, attr, allow_empty) {}
    };
};

template <primitive::kind which>
struct windowed_backward_weights : primitive_of<windowed_backward_weights<which>> {
    using primitive_of<windowed_backward_weights>::primitive_of;

    struct primitive_desc : desc_of<which, prop_kind::backward_weights> {
        using desc_of<which, prop_kind::backward_weights>::desc_of;
        primitive_desc(const engine& on, algorithm method, desc_ref src, desc_ref diff_weights,
                       desc_ref diff_bias, desc_ref diff_dst, dims_ref strides, dims_ref dilations,
                       dims_ref padding_left, dims_ref padding_right, windowed_hint<which> hint,
                       attr_ref attr = default_attr(), bool allow_empty = false) {
            this->require_spatial(src, strides, dilations, padding_left, padding_right);
            this->create(allow_empty,
                         which == primitive::kind::convolution
                             ? dnnl_convolution_backward_weights_primitive_desc_create
                             : dnnl_deconvolution_backward_weights_primitive_desc_create,
                         on, method, src, diff_weights, diff_bias, diff_dst, strides, dilations, padding_left,
                         padding_right, hint, attr);
        }
        primitive_desc(const engine& on, algorithm method, desc_ref src, desc_ref diff_weights,
                       desc_ref diff_dst, dims_ref strides, dims_ref dilations, dims_ref padding_left,
                       dims_ref padding_right, windowed_hint<which> hint, attr_ref attr = default_attr(),
                       bool allow_empty = false)
            : primitive_desc(on, method, src, diff_weights, absent(), diff_dst, strides, dilations,
                             padding_left, padding_right, hint, attr, allow_empty) {}
        primitive_desc(const engine& on, algorithm method, desc_ref src, desc_ref diff_weights,
                       desc_ref diff_bias, desc_ref diff_dst, dims_ref strides, dims_ref padding_left,
                       dims_ref padding_right, windowed_hint<which> hint, attr_ref attr = default_attr(),
                       bool allow_empty = false)
            : primitive_desc(on, method, src, diff_weights, diff_bias, diff_dst, strides,
                             memory::dims(strides.size()), padding_left, padding_right, hint, attr,
                             allow_empty) {}
        primitive_desc(const engine& on, algorithm method, desc_ref src, desc_ref diff_weights,
                       desc_ref diff_dst, dims_ref strides, dims_ref padding_left, dims_ref padding_right,
                       windowed_hint<which> hint, attr_ref attr = default_attr(), bool allow_empty = false)
            : primitive_desc(on, method, src, diff_weights, diff_dst, strides, memory::dims(strides.size()),
                             padding_left, padding_right, hint, attr, allow_empty) {}
    };
};

} // namespace detail

struct convolution_forward : detail::windowed_forward<primitive::kind::convolution> {
    using windowed_forward::windowed_forward;
};
struct convolution_backward_data : detail::windowed_backward_data<primitive::kind::convolution> {
    using windowed_backward_data::windowed_backward_data;
};
struct convolution_backward_weights : detail::windowed_backward_weights<primitive::kind::convolution> {
    using windowed_backward_weights::windowed_backward_weights;
};

struct deconvolution_forward : detail::windowed_forward<primitive::kind::deconvolution> {
    using windowed_forward::windowed_forward;
};
struct deconvolution_backward_data : detail::windowed_backward_data<primitive::kind::deconvolution> {
    using windowed_backward_data::windowed_backward_data;
};
struct deconvolution_backward_weights : detail::windowed_backward_weights<primitive::kind::deconvolution> {
    using windowed_backward_weights::windowed_backward_weights;
};

} // namespace dnnl

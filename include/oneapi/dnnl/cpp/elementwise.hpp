// Operations that work element by element: eltwise, binary, PReLU and sum.
#pragma once

#include "oneapi/dnnl/cpp/primitive_desc.hpp"

namespace dnnl {

struct eltwise_forward : detail::primitive_of<eltwise_forward> {
    using primitive_of::primitive_of;

    struct primitive_desc : detail::forward_desc<kind::eltwise> {
        using desc_of::desc_of;
        primitive_desc(const engine& on, prop_kind propagation, algorithm method, desc_ref src, desc_ref dst,
                       float alpha, float beta, attr_ref attr = default_attr(), bool allow_empty = false) {
            create(allow_empty, dnnl_eltwise_forward_primitive_desc_create, on, propagation, method, src, dst,
                   alpha, beta, attr);
        }
        primitive_desc(const engine& on, prop_kind propagation, algorithm method, desc_ref src, desc_ref dst,
                       float alpha, attr_ref attr = default_attr(), bool allow_empty = false)
            : primitive_desc(on, propagation, method, src, dst, alpha, 0.F, attr, allow_empty) {}
        primitive_desc(const engine& on, prop_kind propagation, algorithm method, desc_ref src, desc_ref dst,
                       attr_ref attr = default_attr(), bool allow_empty = false)
            : primitive_desc(on, propagation, method, src, dst, 0.F, attr, allow_empty) {}
    };
};

struct eltwise_backward : detail::primitive_of<eltwise_backward> {
    using primitive_of::primitive_of;

    struct primitive_desc : detail::backward_desc<kind::eltwise> {
        using desc_of::desc_of;
        primitive_desc(const engine& on, algorithm method, desc_ref diff_src, desc_ref diff_dst,
                       desc_ref data, float alpha, float beta, const eltwise_forward::primitive_desc& hint,
                       attr_ref attr = default_attr(), bool allow_empty = false) {
            create(allow_empty, dnnl_eltwise_backward_primitive_desc_create, on, method, diff_src, diff_dst,
                   data, alpha, beta, hint, attr);
        }
        primitive_desc(const engine& on, algorithm method, desc_ref diff_src, desc_ref diff_dst,
                       desc_ref data, float alpha, const eltwise_forward::primitive_desc& hint,
                       attr_ref attr = default_attr(), bool allow_empty = false)
            : primitive_desc(on, method, diff_src, diff_dst, data, alpha, 0.F, hint, attr, allow_empty) {}
        primitive_desc(const engine& on, algorithm method, desc_ref diff_src, desc_ref diff_dst,
                       desc_ref data, const eltwise_forward::primitive_desc& hint,
                       attr_ref attr = default_attr(), bool allow_empty = false)
            : primitive_desc(on, method, diff_src, diff_dst, data, 0.F, hint, attr, allow_empty) {}
    };
};

struct binary : detail::primitive_of<binary> {
    using primitive_of::primitive_of;

    struct primitive_desc : detail::desc_of<kind::binary> {
        using desc_of::desc_of;
        primitive_desc(const engine& on, algorithm method, desc_ref src0, desc_ref src1, desc_ref dst,
                       attr_ref attr = default_attr(), bool allow_empty = false) {
            create(allow_empty, dnnl_binary_primitive_desc_create, on, method, src0, src1, dst, attr);
        }
        primitive_desc(const engine& on, algorithm method, desc_ref src0, desc_ref src1, desc_ref src2,
                       desc_ref dst, attr_ref attr = default_attr(), bool allow_empty = false) {
            create(allow_empty, dnnl_binary_primitive_desc_create_v2, on, method, src0, src1, src2, dst,
                   attr);
        }

        memory::desc src0_desc() const { return src_desc(0); }
        memory::desc src1_desc() const { return src_desc(1); }
        memory::desc src2_desc() const { return src_desc(2); }
    };
};

struct prelu_forward : detail::primitive_of<prelu_forward> {
    using primitive_of::primitive_of;

    struct primitive_desc : detail::forward_desc<kind::prelu> {
        using desc_of::desc_of;
        primitive_desc(const engine& on, prop_kind propagation, desc_ref src, desc_ref weights, desc_ref dst,
                       attr_ref attr = default_attr(), bool allow_empty = false) {
            create(allow_empty, dnnl_prelu_forward_primitive_desc_create, on, propagation, src, weights, dst,
                   attr);
        }
    };
};

struct prelu_backward : detail::primitive_of<prelu_backward> {
    using primitive_of::primitive_of;

    struct primitive_desc : detail::backward_desc<kind::prelu> {
        using desc_of::desc_of;
        primitive_desc(const engine& on, desc_ref src, desc_ref weights, desc_ref diff_src,
                       desc_ref diff_weights, desc_ref diff_dst, const prelu_forward::primitive_desc& hint,
                       attr_ref attr = default_attr(), bool allow_empty = false) {
            create(allow_empty, dnnl_prelu_backward_primitive_desc_create, on, src, weights, diff_src,
                   diff_weights, diff_dst, hint, attr);
        }
    };
};

struct sum : detail::primitive_of<sum> {
    using primitive_of::primitive_of;

    struct primitive_desc : detail::desc_of<kind::sum> {
        using desc_of::desc_of;
        primitive_desc(const engine& on, desc_ref dst, const std::vector<float>& scales,
                       const std::vector<memory::desc>& sources, attr_ref attr = default_attr(),
                       bool allow_empty = false) {
            detail::require(scales.size() == sources.size(), "a sum needs one scale per source");
            create(allow_empty, dnnl_sum_primitive_desc_create, on, dst, sources.size(), scales,
                   convert_to_c(sources), attr);
        }
        primitive_desc(const engine& on, const std::vector<float>& scales,
                       const std::vector<memory::desc>& sources, attr_ref attr = default_attr(),
                       bool allow_empty = false)
            : primitive_desc(on, absent(), scales, sources, attr, allow_empty) {}
    };
};

} // namespace dnnl

// Operations that move data: reorder, concat and shuffle.
#pragma once

#include "oneapi/dnnl/cpp/primitive_desc.hpp"

namespace dnnl {

struct reorder : detail::primitive_of<reorder> {
    using primitive_of::primitive_of;

    struct primitive_desc : detail::desc_of<kind::reorder> {
        using desc_of::desc_of;
        primitive_desc(const engine& src_engine, desc_ref src, const engine& dst_engine, desc_ref dst,
                       attr_ref attr = default_attr(), bool allow_empty = false) {
            create(allow_empty, dnnl_reorder_primitive_desc_create, src, src_engine, dst, dst_engine, attr);
        }
        primitive_desc(const memory& src, const memory& dst, attr_ref attr = default_attr(),
                       bool allow_empty = false)
            : primitive_desc(src.get_engine(), src.get_desc(), dst.get_engine(), dst.get_desc(), attr,
                             allow_empty) {}

        engine get_src_engine() const { return query_engine(query::reorder_src_engine); }
        engine get_dst_engine() const { return query_engine(query::reorder_dst_engine); }
    };

    reorder() = default;
    reorder(const memory& src, const memory& dst, const primitive_attr& attr = primitive_attr())
        : reorder(primitive_desc(src, dst, attr)) {}

    using primitive::execute;
    void execute(const stream& on, const memory& src, const memory& dst) const {
        const dnnl_exec_arg_t args[] = {{DNNL_ARG_FROM, src.get(true)}, {DNNL_ARG_TO, dst.get(true)}};
        run(on, 2, args);
    }
};

struct concat : detail::primitive_of<concat> {
    using primitive_of::primitive_of;

    struct primitive_desc : detail::desc_of<kind::concat> {
        using desc_of::desc_of;
        primitive_desc(const engine& on, desc_ref dst, int axis, const std::vector<memory::desc>& sources,
                       attr_ref attr = default_attr(), bool allow_empty = false) {
            create(allow_empty, dnnl_concat_primitive_desc_create, on, dst, sources.size(), axis,
                   convert_to_c(sources), attr);
        }
        primitive_desc(const engine& on, int axis, const std::vector<memory::desc>& sources,
                       attr_ref attr = default_attr(), bool allow_empty = false)
            : primitive_desc(on, absent(), axis, sources, attr, allow_empty) {}
    };
};

struct shuffle_forward : detail::primitive_of<shuffle_forward> {
    using primitive_of::primitive_of;

    struct primitive_desc : detail::forward_desc<kind::shuffle> {
        using desc_of::desc_of;
        primitive_desc(const engine& on, prop_kind propagation, desc_ref src, desc_ref dst, int axis,
                       memory::dim group_size, attr_ref attr = default_attr(), bool allow_empty = false) {
            create(allow_empty, dnnl_shuffle_forward_primitive_desc_create, on, propagation, src, dst, axis,
                   group_size, attr);
        }
    };
};

struct shuffle_backward : detail::primitive_of<shuffle_backward> {
    using primitive_of::primitive_of;

    struct primitive_desc : detail::backward_desc<kind::shuffle> {
        using desc_of::desc_of;
        primitive_desc(const engine& on, desc_ref diff_src, desc_ref diff_dst, int axis,
                       memory::dim group_size, const shuffle_forward::primitive_desc& hint,
                       attr_ref attr = default_attr(), bool allow_empty = false) {
            create(allow_empty, dnnl_shuffle_backward_primitive_desc_create, on, diff_src, diff_dst, axis,
                   group_size, hint, attr);
        }
    };
};

} // namespace dnnl

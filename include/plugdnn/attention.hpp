// Scaled dot-product attention as one primitive. `plugdnn/problem.h` defines it, and names its arguments.
#pragma once

#include <plugdnn/attention.h>

#include <oneapi/dnnl/dnnl.hpp>

namespace plugdnn {

// What the forward and the backward pass share.
struct attention_desc {
    dnnl::memory::desc queries, keys, values, dst;
    dnnl::memory::desc mask{}, scale{}, lengths{}, statistics{}; // Optional.
    unsigned flags = 0;                                          // plugdnn_attention_...
    float soft_cap = 0;
    dnnl::memory::dim window = 0;

    // Valid for as long as this is.
    plugdnn_attention_desc to_c() const {
        return {sizeof(plugdnn_attention_desc),
                queries.get(),
                keys.get(),
                values.get(),
                dst.get(),
                mask.get(true),
                scale.get(true),
                lengths.get(true),
                statistics.get(true),
                flags,
                soft_cap,
                window};
    }
};

inline constexpr auto attention_kind = dnnl::primitive::kind(plugdnn_attention);

struct attention_forward : dnnl::detail::primitive_of<attention_forward> {
    using primitive_of::primitive_of;

    struct primitive_desc : dnnl::detail::forward_desc<attention_kind> {
        using desc_of::desc_of;
        primitive_desc(const dnnl::engine& on, dnnl::prop_kind propagation, const attention_desc& attention,
                       attr_ref attr = default_attr(), bool allow_empty = false) {
            const plugdnn_attention_desc plain = attention.to_c();
            create(allow_empty, plugdnn_attention_forward_primitive_desc_create, on, propagation, &plain,
                   attr);
        }
    };
};

struct attention_backward : dnnl::detail::primitive_of<attention_backward> {
    using primitive_of::primitive_of;

    struct primitive_desc : dnnl::detail::backward_desc<attention_kind> {
        using desc_of::desc_of;
        primitive_desc(const dnnl::engine& on, const attention_desc& attention, desc_ref diff_queries,
                       desc_ref diff_keys, desc_ref diff_values, desc_ref diff_dst,
                       attr_ref attr = default_attr(), bool allow_empty = false) {
            const plugdnn_attention_desc plain = attention.to_c();
            create(allow_empty, plugdnn_attention_backward_primitive_desc_create, on, &plain, diff_queries,
                   diff_keys, diff_values, diff_dst, attr);
        }
    };
};

} // namespace plugdnn

// The sizes of an attention problem, and the keys that each query may see.
#pragma once

#include <cmath>
#include <plugdnn/sdk/parallel.hpp>

namespace plugdnn {

struct Attention {
    int leading_rank;      // The axes before a matrix's two.
    Dim heads, key_heads;  // Over all leading axes: the matrices of queries, and of keys.
    Dim queries, keys;     // In one head.
    Dim depth, value_size; // Of a query or key, and of a value.
    bool is_causal, is_bottom_right, zeroes_empty_rows;
    Dim window;
    float soft_cap;

    explicit Attention(ProblemView problem)
        : leading_rank(problem[PLUGDNN_ARG_QUERIES].rank - 2),
          heads(volume(shape_of(problem[PLUGDNN_ARG_QUERIES]).first(leading_rank))),
          key_heads(volume(shape_of(problem[PLUGDNN_ARG_KEYS]).first(leading_rank))),
          queries(problem[PLUGDNN_ARG_QUERIES].dims[leading_rank]),
          keys(problem[PLUGDNN_ARG_KEYS].dims[leading_rank]),
          depth(problem[PLUGDNN_ARG_KEYS].dims[leading_rank + 1]),
          value_size(problem[PLUGDNN_ARG_VALUES].dims[leading_rank + 1]),
          is_causal(problem.has_flag(plugdnn_attention_causal)),
          is_bottom_right(problem.has_flag(plugdnn_attention_bottom_right)),
          zeroes_empty_rows(problem.has_flag(plugdnn_attention_zero_empty_rows)),
          window(std::min(problem.parameters().local_size, queries + keys)),
          soft_cap(problem.parameters().alpha) {}

    // The heads of queries that share one of keys.
    Dim group() const { return heads / std::max<Dim>(key_heads, 1); }
    double default_scale() const { return 1 / std::sqrt(double(std::max<Dim>(depth, 1))); }
    // The number of keys of a sequence whose entry in PLUGDNN_ARG_LENGTHS is `stated`.
    Dim length(Dim stated) const { return std::clamp<Dim>(stated, 0, keys); }

    // The keys that the flags and the window leave to a query. Neither end ever falls as `query` grows.
    Range visible_keys(Dim query, Dim length) const {
        const Dim diagonal = query + (is_bottom_right ? length - queries : 0);
        const Dim begin = window ? diagonal - window + 1 : 0;
        const Dim end = is_causal ? diagonal + 1 : window ? diagonal + window : length;
        return {std::clamp<Dim>(begin, 0, length), std::clamp<Dim>(end, 0, length)};
    }

    // Roughly, and at full length.
    double mean_visible_keys() const {
        const auto seen = [&](Dim query) { return double(visible_keys(query, keys).size()); };
        return (seen(0) + 2 * seen(queries / 2) + seen(queries - 1)) / 4;
    }
    // Of the forward pass.
    double flops() const {
        return 2 * double(heads * queries) * mean_visible_keys() * double(depth + value_size);
    }
};

} // namespace plugdnn

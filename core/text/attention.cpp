#include "text/attention.hpp"

#include "text/names.hpp"

namespace plugdnn::core {
namespace {

std::vector<Dims> read_named_sizes(Options& options) {
    require(options.has("s") && options.has("d"), "the sizes need s and d, as in b1h12q512s512d64");
    const Dim batch = options.take_size("b", 1), heads = options.take_size("h", 1);
    const Dim key_heads = options.take_size("kv", heads);
    const Dim keys = options.take_size("s", 0), depth = options.take_size("d", 0);
    return {{batch, heads, options.take_size("q", keys), depth},
            {batch, key_heads, keys, depth},
            {batch, key_heads, keys, options.take_size("dv", depth)}};
}

Dims with_matrix(Dims shape, Dim rows, Dim columns) {
    shape[shape.size() - 2] = rows;
    shape.back() = columns;
    return shape;
}

// The axes along which a mask varies.
int read_mask_axes(std::string_view text, int rank) {
    const int batch = int(rank > 2), queries = 1 << (rank - 2), keys = 2 * queries;
    const Named<int> kinds[] = {
        {batch | keys, "pad"}, {batch | queries | keys, "shared"}, {2 * keys - 1, "full"}};
    if (const int* axes = find_named(kinds, text)) return *axes;
    return int(read_integer(text, "a mask that is not pad, shared or full", 0));
}

} // namespace

std::vector<Operand> attention_operands(const Problem& problem) {
    using enum Listed;
    std::vector<Operand> operands{{"query", PLUGDNN_ARG_QUERIES},
                                  {"key", PLUGDNN_ARG_KEYS},
                                  {"val", PLUGDNN_ARG_VALUES},
                                  {"dst", DNNL_ARG_DST}};
    if (problem.is_backward())
        for (const Operand& primal : std::vector(operands))
            operands.push_back({"diff_" + primal.name, gradient_of(primal.id)});
    operands.insert(operands.end(), {{"msk", PLUGDNN_ARG_MASK, if_present},
                                     {"scale", DNNL_ARG_SCALE, if_present},
                                     {"lengths", PLUGDNN_ARG_LENGTHS, if_present},
                                     {"stats", PLUGDNN_ARG_STATISTICS, if_present}});
    return operands;
}

void read_attention_shapes(std::vector<Dims> list, Options& options, Shapes& shapes) {
    if (list.empty()) list = read_named_sizes(options);
    const Dims &queries = list[0], &keys = list[1], &values = list.back();
    require(queries.size() >= 2, "a matrix needs two dimensions");
    const size_t rows = queries.size() - 2;
    shapes.set(PLUGDNN_ARG_QUERIES, queries);
    shapes.set(PLUGDNN_ARG_KEYS, keys);
    shapes.set(PLUGDNN_ARG_VALUES, values);
    shapes.set(DNNL_ARG_DST, with_matrix(queries, queries[rows], values.back()));
    shapes.set(PLUGDNN_ARG_MASK, with_matrix(queries, queries[rows], keys[rows]));
    shapes.set(PLUGDNN_ARG_STATISTICS, with_matrix(queries, queries[rows], 1));
    shapes.set(PLUGDNN_ARG_LENGTHS, with_matrix(keys, 1, 1));
    shapes.set(DNNL_ARG_SCALE, {1});
}

std::string attention_shapes_text(const Problem& problem) {
    const Shape queries = shape_of(problem[PLUGDNN_ARG_QUERIES]), keys = shape_of(problem[PLUGDNN_ARG_KEYS]);
    const Shape values = shape_of(problem[PLUGDNN_ARG_VALUES]);
    if (queries.size() != 4 || queries[0] != keys[0]) return join(queries, ":", keys, ":", values);
    return join("b", queries[0], "h", queries[1], keys[1] == queries[1] ? "" : join("kv", keys[1]), "q",
                queries[2], "s", keys[2], "d", keys[3], values[3] == keys[3] ? "" : join("dv", values[3]));
}

Layout optional_attention_layout(Options& options, const Problem& problem, int id) {
    const auto if_wanted = [&](const char* key, bool usually, const Layout& layout) {
        return read_bool(options.take(key).value_or(usually ? "true" : "false"), key) ? layout : Layout{};
    };
    const Tensor& queries = problem[PLUGDNN_ARG_QUERIES];
    switch (id) {
        case DNNL_ARG_SCALE: return if_wanted("with-scale", false, {dnnl_f32});
        case PLUGDNN_ARG_LENGTHS: return if_wanted("with-lengths", false, {.type = dnnl_s32, .mask = 1});
        case PLUGDNN_ARG_STATISTICS:
            return if_wanted("with-stats", problem.propagation != dnnl_forward_inference, {dnnl_f32});
        default: break;
    }
    const auto axes = options.take("mask"), type = options.take("mask-dt");
    if (!axes && !type) return {};
    return {.type = type ? type_named(*type) : queries.type,
            .mask = read_mask_axes(axes.value_or("full"), queries.rank)};
}

} // namespace plugdnn::core

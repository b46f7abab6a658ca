#include "base/argument_name.hpp"

#include <plugdnn/sdk/problem.hpp>

#include "base/error.hpp"

namespace plugdnn::core {
namespace {

std::string_view attention_name(int id) {
    switch (id) {
        case PLUGDNN_ARG_QUERIES: return "queries";
        case PLUGDNN_ARG_KEYS: return "keys";
        case PLUGDNN_ARG_VALUES: return "values";
        case PLUGDNN_ARG_MASK: return "mask";
        case PLUGDNN_ARG_LENGTHS: return "lengths";
        case PLUGDNN_ARG_STATISTICS: return "statistics";
        default: return {};
    }
}

std::string_view primal_name(dnnl_primitive_kind_t kind, int id) {
    if (kind == plugdnn_attention && !attention_name(id).empty()) return attention_name(id);
    const bool recurrent = kind == dnnl_rnn;
    switch (id) {
        case DNNL_ARG_SRC_0: return recurrent ? "src_layer" : "src";
        case DNNL_ARG_SRC_1: return recurrent ? "src_iter" : "src_1";
        case DNNL_ARG_SRC_2: return recurrent ? "src_iter_c" : "src_2";
        case DNNL_ARG_SRC_3: return "attention";
        case DNNL_ARG_DST_0: return recurrent ? "dst_layer" : "dst";
        case DNNL_ARG_DST_1: return "dst_iter";
        case DNNL_ARG_DST_2: return "dst_iter_c";
        case DNNL_ARG_WEIGHTS_0: return recurrent ? "weights_layer" : "weights";
        case DNNL_ARG_WEIGHTS_1: return "weights_iter";
        case DNNL_ARG_WEIGHTS_2: return "weights_peephole";
        case DNNL_ARG_WEIGHTS_3: return "weights_projection";
        case DNNL_ARG_BIAS: return "bias";
        case DNNL_ARG_MEAN: return "mean";
        case DNNL_ARG_VARIANCE: return "variance";
        case DNNL_ARG_SCALE: return "scale";
        case DNNL_ARG_SHIFT: return "shift";
        case DNNL_ARG_ATTR_DROPOUT_MASK: return "dropout mask";
        case DNNL_ARG_ATTR_DROPOUT_PROBABILITY: return "dropout probability";
        case DNNL_ARG_ATTR_DROPOUT_SEED: return "dropout seed";
        case DNNL_ARG_ATTR_DROPOUT_OFFSET: return "dropout offset";
        case DNNL_ARG_ATTR_ROUNDING_SEED: return "rounding seed";
        case DNNL_ARG_WORKSPACE: return "workspace";
        case DNNL_ARG_SCRATCHPAD: return "scratchpad";
        default: return {};
    }
}

} // namespace

std::string argument_name(dnnl_primitive_kind_t kind, int id) {
    constexpr int post_op_base = DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE;
    if (id >= post_op_base)
        return join(argument_name(kind, id % post_op_base), " of post-op ", id / post_op_base - 1);
    for (const auto& [flag, prefix] : {std::pair{DNNL_ARG_ATTR_SCALES, "scales of "},
                                       {DNNL_ARG_ATTR_ZERO_POINTS, "zero points of "},
                                       {DNNL_ARG_ATTR_POST_OP_DW, "depthwise "}})
        if (id > 0 && (id & flag)) return prefix + argument_name(kind, id & ~flag);
    if (id >= DNNL_ARG_MULTIPLE_SRC && id < DNNL_ARG_MULTIPLE_DST)
        return join("source ", id - DNNL_ARG_MULTIPLE_SRC);
    const std::string_view name = primal_name(kind, primal_of(id));
    return name.empty() ? join("argument ", id) : join(primal_of(id) == id ? "" : "diff_", name);
}

} // namespace plugdnn::core

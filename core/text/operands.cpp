#include "text/operands.hpp"

#include <plugdnn/sdk/lowering/recurrent.hpp>

#include "problem/rules.hpp"
#include "text/attention.hpp"

namespace plugdnn::core {
namespace {

using Operands = std::vector<Operand>;
using enum Listed;

Operands weighted_operands(const Problem& problem) {
    const bool learns = problem.propagation == dnnl_backward_weights;
    return {{"src", source_id(problem)},
            {"wei", learns ? DNNL_ARG_DIFF_WEIGHTS : DNNL_ARG_WEIGHTS},
            {"bia", learns ? DNNL_ARG_DIFF_BIAS : DNNL_ARG_BIAS, or_undef},
            {"src_fused", depthwise_input_id, if_present},
            {"wei_fused", DNNL_ARG_ATTR_POST_OP_DW | DNNL_ARG_WEIGHTS, as_remark},
            {"bia_fused", DNNL_ARG_ATTR_POST_OP_DW | DNNL_ARG_BIAS, as_remark},
            {"dst", destination_id(problem)}};
}

// Primitives whose lines give one layout for the data, and one for its gradients.
Operands data_operands(const Problem& problem) {
    const bool from_result = problem.kind == dnnl_eltwise && problem.is_backward() &&
                             differentiates_from_result(problem.algorithm);
    const bool has_weights = problem.kind == dnnl_prelu;
    Operands operands{{"data", from_result ? DNNL_ARG_DST : DNNL_ARG_SRC}};
    if (has_weights) operands.push_back({"wei", DNNL_ARG_WEIGHTS});
    if (!problem.is_backward()) {
        operands.push_back({"dst", DNNL_ARG_DST, if_unlike, DNNL_ARG_SRC});
        return operands;
    }
    operands.push_back({"diff", DNNL_ARG_DIFF_SRC});
    if (has_weights) operands.push_back({"diff_wei", DNNL_ARG_DIFF_WEIGHTS});
    operands.push_back({"diff_dst", DNNL_ARG_DIFF_DST, if_unlike, DNNL_ARG_DIFF_SRC});
    return operands;
}

Operands normalization_operands(const Problem& problem) {
    const bool by_layer = problem.kind == dnnl_layer_normalization;
    Operands operands{{"src", DNNL_ARG_SRC}, {"dst", destination_id(problem), always, DNNL_ARG_SRC}};
    if (by_layer) {
        operands.push_back({"stats", DNNL_ARG_VARIANCE, or_undef});
        operands.push_back({"scale", DNNL_ARG_SCALE, if_present});
        operands.push_back({"shift", DNNL_ARG_SHIFT, if_present});
    }
    if (!problem.is_backward()) return operands;
    operands.push_back({"diff_src", DNNL_ARG_DIFF_SRC});
    if (by_layer) {
        operands.push_back({"diff_scale", DNNL_ARG_DIFF_SCALE, if_present});
        operands.push_back({"diff_shift", DNNL_ARG_DIFF_SHIFT, if_present});
    }
    return operands;
}

Operands recurrent_operands(const Problem& problem) {
    Operands operands{{"src_layer", DNNL_ARG_SRC_LAYER},
                      {"src_iter", DNNL_ARG_SRC_ITER, if_present},
                      {"wei_layer", DNNL_ARG_WEIGHTS_LAYER},
                      {"wei_iter", DNNL_ARG_WEIGHTS_ITER},
                      {"wei_peephole", DNNL_ARG_WEIGHTS_PEEPHOLE, if_present},
                      {"wei_proj", DNNL_ARG_WEIGHTS_PROJECTION, if_present},
                      {"bias", DNNL_ARG_BIAS, if_present},
                      {"dst_layer", DNNL_ARG_DST_LAYER},
                      {"dst_iter", DNNL_ARG_DST_ITER, if_present}};
    if (problem.algorithm == dnnl_vanilla_lstm) {
        operands.push_back({"src_iter_c", DNNL_ARG_SRC_ITER_C, if_unlike, DNNL_ARG_SRC_ITER});
        operands.push_back({"dst_iter_c", DNNL_ARG_DST_ITER_C, if_unlike, DNNL_ARG_DST_ITER});
    }
    if (has_attention(problem.algorithm))
        operands.push_back({"attention", DNNL_ARG_AUGRU_ATTENTION, if_unlike, DNNL_ARG_SRC_LAYER});
    if (!problem.is_backward()) return operands;
    for (const auto& [name, id, listed, like] : Operands(operands))
        operands.push_back({"diff_" + name, gradient_of(id), listed, like ? gradient_of(like) : like});
    return operands;
}

Operands many_operands(int first_id, size_t count) {
    require(count <= DNNL_ARG_MULTIPLE_DST - DNNL_ARG_MULTIPLE_SRC, count, " sources are too many");
    Operands operands;
    for (size_t source = 0; source < count; ++source) operands.push_back({"src", first_id + int(source)});
    operands.push_back({"dst", DNNL_ARG_DST});
    return operands;
}

} // namespace

std::vector<Operand> operands_of(const Problem& problem, size_t source_count) {
    const int source = source_id(problem);
    const int destination = destination_id(problem);
    if (problem.kind == plugdnn_attention) return attention_operands(problem);
    if (problem.kind == plugdnn_brgemm) {
        return {{"src", source},
                {"wei", DNNL_ARG_WEIGHTS},
                {"offsets", DNNL_ARG_SRC_1},
                {"acc", DNNL_ARG_SRC_2, if_present},
                {"dst", destination}};
    }
    switch (problem.kind) {
        case dnnl_convolution:
        case dnnl_deconvolution:
        case dnnl_inner_product: return weighted_operands(problem);
        case dnnl_eltwise:
        case dnnl_lrn:
        case dnnl_prelu:
        case dnnl_batch_normalization: return data_operands(problem);
        case dnnl_layer_normalization:
        case dnnl_group_normalization: return normalization_operands(problem);
        case dnnl_rnn: return recurrent_operands(problem);
        case dnnl_concat:
        case dnnl_sum: return many_operands(DNNL_ARG_MULTIPLE_SRC, source_count);
        case dnnl_binary:
            return many_operands(DNNL_ARG_SRC_0, problem.algorithm == dnnl_binary_select ? 3 : 2);
        case dnnl_matmul:
            return {{"src", source},
                    {"wei", DNNL_ARG_WEIGHTS},
                    {"bia", DNNL_ARG_BIAS, if_present},
                    {"dst", destination}};
        case dnnl_shuffle: return {{"data", source}, {"dst", destination, if_unlike, source}};
        case dnnl_softmax:
            if (!problem.is_backward()) return {{"src", source}, {"dst", destination, always, source}};
            return {{"src", source},
                    {"dst", DNNL_ARG_DST, always, source},
                    {"diff_dst", destination, always, source}};
        default: return {{"src", source}, {"dst", destination}, {"ws", DNNL_ARG_WORKSPACE, as_remark}};
    }
}

Layout implied_layout(const Problem& problem, Layout model) {
    if (problem.kind != dnnl_rnn) return model;
    // A cell state or an attention has a shape of its own, and is never quantized.
    return {.type = is_integer(model.type) ? dnnl_f32 : model.type, .tag = model.tag};
}

size_t source_count_of(const Problem& problem) {
    size_t count = 0;
    while (problem.has(DNNL_ARG_MULTIPLE_SRC + int(count))) ++count;
    return count;
}

} // namespace plugdnn::core

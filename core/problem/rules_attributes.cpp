// Turns attributes into arguments with full tensors, so that no plugin has to read a mask.
#include "descriptors/encodings.hpp"
#include "problem/rules.hpp"

namespace plugdnn::core {
namespace {

// The shape of `tensor` with one element along each axis that the mask leaves out.
Tensor masked(const Tensor& tensor, int mask, DataType type) {
    Index shape{};
    for (int axis = 0; axis < tensor.rank; ++axis) shape[axis] = mask >> axis & 1 ? tensor.dims[axis] : 1;
    return any_tensor({shape.data(), size_t(tensor.rank)}, type);
}

bool takes_quantization(const Problem& problem, int argument) {
    if (problem.kind == plugdnn_attention) return is_one_of(argument, PLUGDNN_ARG_KEYS, PLUGDNN_ARG_VALUES);
    if (argument >= DNNL_ARG_MULTIPLE_SRC && argument < DNNL_ARG_MULTIPLE_DST)
        return problem.kind == dnnl_concat;
    if (argument == DNNL_ARG_SRC_1) return problem.kind == dnnl_binary;
    return is_one_of(argument & ~DNNL_ARG_ATTR_POST_OP_DW, DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST);
}

void check_dynamic_scales(const Problem& problem, const Quantization& entry) {
    const Tensor& result = problem[DNNL_ARG_DST];
    require_support(problem.kind == dnnl_matmul && entry.id == scales_of(DNNL_ARG_DST),
                    "only the dst of a matmul takes dynamic scales");
    require_support(is_float8(result.type) || is_float4(result.type),
                    "dynamic scales need a dst of f8 or f4");
    require_support(
        entry.type == (entry.mode == dnnl_quantization_mode_dynamic_mx ? dnnl_e8m0 : dnnl_f8_e4m3),
        "dynamic_mx scales must be e8m0, and dynamic_fp scales f8_e4m3");
    const int all_axes = (1 << result.rank) - 1;
    require_support((entry.mask & all_axes) == all_axes && entry.groups[0] == 1,
                    "dynamic scales must vary along every axis, in groups along the last alone");
    require_support(!(attribute_features(problem) & plugdnn_feature_sum),
                    "dynamic scales take no sum post-op");
    for (const Quantization& other : problem.attributes.quantization)
        require_support(other.id != zero_points_of(DNNL_ARG_DST), "dynamic scales take no zero points");
}

void add_quantization(Problem& problem, const Quantization& entry) {
    const int argument = entry.id & ~(DNNL_ARG_ATTR_SCALES | DNNL_ARG_ATTR_ZERO_POINTS);
    // With a fused depthwise step, "dst" is the first convolution's and "depthwise dst" the final one.
    const bool fused = problem.has(depthwise_input_id);
    const Tensor& tensor =
        problem[fused && argument == (DNNL_ARG_ATTR_POST_OP_DW | DNNL_ARG_DST) ? DNNL_ARG_DST : argument];
    if (tensor.rank == 0 || !takes_quantization(problem, argument))
        fail(dnnl_unimplemented, "this primitive takes no ", argument_name(problem.kind, entry.id));
    if (entry.is_dynamic()) check_dynamic_scales(problem, entry);
    Tensor values = masked(tensor, entry.mask, entry.type);
    for (int place = 0; place < 2; ++place) {
        const int axis = tensor.rank - 2 + place;
        const Dim group = entry.groups[place];
        if (axis < 0 || !(entry.mask >> axis & 1)) continue;
        if (tensor.dims[axis] % group != 0) {
            fail(dnnl_invalid_arguments, "the ", argument_name(problem.kind, entry.id), " come in groups of ",
                 group, ", which do not divide ", tensor.dims[axis]);
        }
        values.dims[axis] /= group;
    }
    problem.set(entry.id, make_desc(row_major(values)));
}

void add_depthwise(Problem& problem, const PostOpEntry& entry) {
    const Desc input = problem.find(DNNL_ARG_DST);
    const Tensor& in = input->tensor;
    require_support(in.rank == 4 && !problem.has(depthwise_input_id),
                    "only one depthwise post-op, after a 2-D convolution, is supported");
    const Dim channels = in.dims[1];
    const Dim kernel = entry.step.kernel;
    const Tensor out = any_tensor(std::array{in.dims[0], channels, ceil_div(in.dims[2], entry.step.stride),
                                             ceil_div(in.dims[3], entry.step.stride)},
                                  entry.depthwise_result);
    problem.set(depthwise_input_id, input);
    problem.set(DNNL_ARG_DST, make_desc(is_blocked(in) ? with_layout_of(out, in) : out));
    problem.set(
        DNNL_ARG_ATTR_POST_OP_DW | DNNL_ARG_WEIGHTS,
        desc_with_tag(std::array<Dim, 5>{channels, 1, 1, kernel, kernel}, entry.depthwise_weights, "any"));
    if (entry.depthwise_bias != dnnl_data_type_undef)
        problem.set(DNNL_ARG_ATTR_POST_OP_DW | DNNL_ARG_BIAS,
                    make_desc(row_major({channels}, entry.depthwise_bias)));
}

void add_post_op(Problem& problem, size_t index, const PostOpEntry& entry) {
    const Tensor& result = problem[DNNL_ARG_DST];
    const auto add_operand = [&](int argument, const Desc& desc) {
        if (!desc) return;
        const int id = post_op_argument(index, argument);
        problem.set(id, as_broadcast_operand(desc, result.rank));
        if (is_grouped(result) && entry.step.kind == dnnl_binary)
            return expect_grouped_operand(problem, id, desc->tensor.format == dnnl_format_kind_host_scalar);
        expect_broadcast(problem, id, shape_of(result));
    };
    add_operand(DNNL_ARG_SRC_1, entry.operand);
    add_operand(DNNL_ARG_SRC_2, entry.condition);
    const PostOp& step = entry.step;
    if (step.kind == dnnl_prelu) {
        const Tensor slopes = masked(result, entry.prelu_mask, dnnl_f32);
        add_operand(DNNL_ARG_WEIGHTS, make_desc(channels_last(slopes)));
    } else if (step.kind == dnnl_sum && step.type != dnnl_data_type_undef) {
        require(bit_width(step.type) == bit_width(result.type),
                "a sum post-op's type must be as wide as that of dst");
    } else if (step.kind == dnnl_convolution) {
        add_depthwise(problem, entry);
    }
}

// A reorder quantizes an RNN's tensors with the RNN's own attributes. These are the scales for its weights.
const RnnScales* rnn_scales_of_reorder(const Problem& problem) {
    const Tensor& result = problem[DNNL_ARG_DST];
    if (result.type != dnnl_s8 || (result.rank != 5 && result.rank != 4)) return nullptr;
    const RnnScales& scales =
        result.rank == 5 ? problem.attributes.rnn_weights_scales : problem.attributes.rnn_projection_scales;
    return scales.values.empty() ? nullptr : &scales;
}

bool quantizes_rnn_tensor(const Problem& problem) {
    if (problem.kind != dnnl_reorder || !problem.attributes.quantization.empty()) return false;
    if (is_integer(problem[DNNL_ARG_SRC].type) || !is_one_of(problem[DNNL_ARG_DST].type, dnnl_s8, dnnl_u8))
        return false;
    return rnn_scales_of_reorder(problem) || problem.attributes.rnn_data_scale != 1 ||
           problem.attributes.rnn_data_shift != 0;
}

void add_rnn_quantization(Problem& problem) {
    const Tensor& result = problem[DNNL_ARG_DST];
    const RnnScales* weights = rnn_scales_of_reorder(problem);
    const Tensor scales = row_major(masked(result, weights ? weights->mask : 0, dnnl_f32));
    if (weights) {
        require(volume(scales) == Dim(weights->values.size()), "there are ", weights->values.size(),
                " RNN scales where their mask needs ", volume(scales));
    } else {
        problem.set(zero_points_of(DNNL_ARG_DST), make_desc(scales));
    }
    problem.set(scales_of(DNNL_ARG_SRC), make_desc(scales));
}

} // namespace

uint32_t attribute_features(const Problem& problem) {
    uint32_t features = random_features(problem);
    for (const PostOpEntry& entry : problem.attributes.post_ops.entries) {
        switch (entry.step.kind) {
            case dnnl_sum: features |= plugdnn_feature_sum; break;
            case dnnl_eltwise: features |= plugdnn_feature_eltwise; break;
            case dnnl_binary: features |= plugdnn_feature_binary; break;
            case dnnl_prelu: features |= plugdnn_feature_prelu; break;
            default: features |= plugdnn_feature_depthwise;
        }
    }
    for (const Quantization& entry : problem.attributes.quantization)
        features |= entry.id & DNNL_ARG_ATTR_SCALES ? plugdnn_feature_scales : plugdnn_feature_zero_points;
    if (quantizes_rnn_tensor(problem))
        features |=
            rnn_scales_of_reorder(problem) ? uint32_t{plugdnn_feature_scales} : features::quantization;
    if (problem.kind == dnnl_rnn && problem[DNNL_ARG_WEIGHTS_LAYER].type == dnnl_s8)
        features |= plugdnn_feature_rnn_quantization;
    return features;
}

void add_attribute_arguments(Problem& problem) {
    auto& arguments = problem.arguments;
    while (!arguments.empty() && arguments.back().id >= DNNL_ARG_ATTR_SCALES) arguments.pop_back();
    add_random_arguments(problem);
    const auto& post_ops = problem.attributes.post_ops.entries;
    for (size_t index = 0; index < post_ops.size(); ++index) add_post_op(problem, index, post_ops[index]);
    for (const Quantization& entry : problem.attributes.quantization) add_quantization(problem, entry);
    if (quantizes_rnn_tensor(problem)) add_rnn_quantization(problem);
}

const void* constant_argument(const Problem& problem, int id) {
    if (id < DNNL_ARG_ATTR_SCALES || !quantizes_rnn_tensor(problem)) return nullptr;
    if (id == zero_points_of(DNNL_ARG_DST)) return &problem.attributes.rnn_data_shift;
    const RnnScales* weights = rnn_scales_of_reorder(problem);
    return weights ? weights->values.data() : &problem.attributes.rnn_data_scale;
}

} // namespace plugdnn::core

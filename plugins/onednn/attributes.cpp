#include "attributes.hpp"

#include "layouts.hpp"

namespace plugdnn::onednn {
namespace {

constexpr const char* take_attribute = "take an attribute";
constexpr int depthwise = DNNL_ARG_ATTR_POST_OP_DW;

// The axes along which a tensor's values vary.
int mask_of(const Tensor& values) {
    int mask = 0;
    for (int axis = 0; axis < values.rank; ++axis) mask |= int(values.dims[axis] > 1) << axis;
    return mask;
}

void set_quantization(dnnl_primitive_attr_t attributes, ProblemView problem, int id) {
    const int argument = id & ~(DNNL_ARG_ATTR_SCALES | DNNL_ARG_ATTR_ZERO_POINTS);
    const Tensor& values = problem[id];
    const Tensor& served = problem[argument];
    int mask = mask_of(values);
    // oneDNN counts the groups and the channels of grouped weights as one axis.
    const bool is_grouped =
        (argument & ~depthwise) == DNNL_ARG_WEIGHTS && served.rank > problem[DNNL_ARG_SRC].rank;
    if (is_grouped && mask != 0) mask |= 3;

    dnnl_dims_t groups{1, 1};
    for (int place = 0; place < 2; ++place)
        if (const int axis = served.rank - 2 + place; axis >= 0 && values.dims[axis] > 1)
            groups[place] = served.dims[axis] / values.dims[axis];
    const int group_count = groups[0] * groups[1] > 1 ? 2 : 0;
    if (group_count > 0) mask |= 3 << (served.rank - 2);

    const auto set = id & DNNL_ARG_ATTR_SCALES ? ONEDNN(dnnl_primitive_attr_set_scales)
                                               : ONEDNN(dnnl_primitive_attr_set_zero_points);
    check(set(attributes, argument, mask, group_count, groups, values.type), take_attribute);
}

dnnl_status_t append_post_op(dnnl_post_ops_t list, ProblemView problem, size_t index) {
    const PostOp& step = problem.post_ops()[index];
    const auto operand = [&](int id) -> const Tensor& { return problem[post_op_argument(index, id)]; };
    switch (step.kind) {
        case dnnl_sum: {
            const DataType type = step.type == problem[DNNL_ARG_DST].type ? dnnl_data_type_undef : step.type;
            return ONEDNN(dnnl_post_ops_append_sum)(list, step.scale, step.zero_point, type);
        }
        case dnnl_eltwise:
            return ONEDNN(dnnl_post_ops_append_eltwise)(list, step.algorithm, step.alpha, step.beta);
        case dnnl_prelu: return ONEDNN(dnnl_post_ops_append_prelu)(list, mask_of(operand(DNNL_ARG_WEIGHTS)));
        case dnnl_binary:
            return ONEDNN(dnnl_post_ops_append_binary_v2)(list, step.algorithm,
                                                          to_desc(operand(DNNL_ARG_SRC_1)).get(),
                                                          to_desc(operand(DNNL_ARG_SRC_2)).get());
        default:
            return ONEDNN(dnnl_post_ops_append_dw)(
                list, problem[depthwise | DNNL_ARG_WEIGHTS].type, problem[depthwise | DNNL_ARG_BIAS].type,
                problem[DNNL_ARG_DST].type, step.kernel, step.stride, step.padding);
    }
}

void set_rnn_quantization(dnnl_primitive_attr_t attributes, ProblemView problem) {
    constexpr int gates_and_channels = 3 << 3, projected_channels = 1 << 3;
    const auto set = [&](auto function, plugdnn_rnn_scales scales, int mask) {
        check(function(attributes, scales.count, scales.count > 1 ? mask : 0, scales.values), take_attribute);
    };
    check(ONEDNN(dnnl_primitive_attr_set_rnn_data_qparams)(attributes, problem->rnn_data_scale,
                                                           problem->rnn_data_shift),
          take_attribute);
    set(ONEDNN(dnnl_primitive_attr_set_rnn_weights_qparams), problem->rnn_weights_scales, gates_and_channels);
    if (problem.has(DNNL_ARG_WEIGHTS_PROJECTION))
        set(ONEDNN(dnnl_primitive_attr_set_rnn_weights_projection_qparams), problem->rnn_projection_scales,
            projected_channels);
}

} // namespace

Owned<dnnl_primitive_attr> attributes_of(ProblemView problem) {
    Owned<dnnl_primitive_attr> owned = create(take_attribute, ONEDNN(dnnl_primitive_attr_create));
    dnnl_primitive_attr_t attributes = owned.get();
    check(ONEDNN(dnnl_primitive_attr_set_scratchpad_mode)(attributes, dnnl_scratchpad_mode_user),
          take_attribute);
    check(ONEDNN(dnnl_primitive_attr_set_fpmath_mode_v2)(attributes, problem->fpmath_mode,
                                                         problem->fpmath_on_integers),
          take_attribute);
    check(ONEDNN(dnnl_primitive_attr_set_accumulation_mode)(attributes, problem->accumulation_mode),
          take_attribute);
    check(ONEDNN(dnnl_primitive_attr_set_deterministic)(attributes, problem->deterministic), take_attribute);
    for (const Argument& argument : problem.arguments())
        if (is_quantization(argument.id)) set_quantization(attributes, problem, argument.id);
    if (problem.has_feature(plugdnn_feature_rnn_quantization)) set_rnn_quantization(attributes, problem);

    const Owned<dnnl_post_ops> post_ops = create(take_attribute, ONEDNN(dnnl_post_ops_create));
    for (size_t index = 0; index < problem.post_ops().size(); ++index)
        check(append_post_op(post_ops.get(), problem, index), take_attribute);
    check(ONEDNN(dnnl_primitive_attr_set_post_ops)(attributes, post_ops.get()), take_attribute);
    return owned;
}

} // namespace plugdnn::onednn

// Reductions, softmax and the normalizations.
#include "graph/ops/lowerings.hpp"

namespace plugdnn::core::graph::lower {
namespace {

using A = Attribute;

int softmax_axis(const Site& site) {
    return site.axis(site[0]->rank(), site.algorithm == dnnl_softmax_log ? -1 : 1);
}

Value* as_vector(Value* value, DataType type) {
    return value ? cast(reshape(value, {volume(value->dims)}), type) : nullptr;
}

Node normalization(const Site& site, dnnl_primitive_kind_t kind, dnnl_prop_kind_t propagation, Value* source,
                   Value* scale, Value* shift) {
    Node node{
        .kind = kind, .propagation = propagation, .parameters = {.epsilon = site.real(A::epsilon, 1e-5F)}};
    if (scale) node.parameters.flags |= dnnl_use_scale;
    if (shift) node.parameters.flags |= dnnl_use_shift;
    // Layer normalization alone takes these in a narrow type.
    const bool as_given = kind == dnnl_layer_normalization && scale && !is_backward(propagation) &&
                          !is_integer(scale->type) && (!shift || shift->type == scale->type);
    const DataType type = as_given ? scale->type : dnnl_f32;
    return node.with(DNNL_ARG_SRC, source)
        .with(DNNL_ARG_SCALE, as_vector(scale, type))
        .with(DNNL_ARG_SHIFT, as_vector(shift, type));
}

// The results of a forward pass: the data, and in training the mean and variance.
void add_forward(Site& site, Node node, const Dims& statistics) {
    const Result results[]{{DNNL_ARG_DST, node.source()->dims, site.type()},
                           {DNNL_ARG_MEAN, statistics, dnnl_f32},
                           {DNNL_ARG_VARIANCE, statistics, dnnl_f32}};
    const size_t count = node.propagation == dnnl_forward_training ? 3 : 1;
    for (const Operand& output : site.flow.add(std::move(node), {results, count}).outputs)
        site.results.push_back(output.value);
}

dnnl_prop_kind_t forward_pass(const Site& site) {
    return site.op.outputs.size() > 1 ? dnnl_forward_training : dnnl_forward_inference;
}

// The inputs are the source, the gradient, the mean, the variance and the scale. Gradients of the scale and
// shift are found if the op has outputs for them.
void add_backward(Site& site, dnnl_primitive_kind_t kind, Value* source, Value* gradient, Value* scale,
                  const Dims& statistics, Dim channels) {
    const bool learns = site.op.outputs.size() > 1;
    if (learns && !scale) scale = broadcast(scalar(site.flow, 1), {channels});
    Node node =
        normalization(site, kind, learns ? dnnl_backward : dnnl_backward_data, source, scale, nullptr);
    if (learns) node.parameters.flags |= dnnl_use_shift;
    node.with(DNNL_ARG_DIFF_DST, gradient)
        .with(DNNL_ARG_MEAN, cast(reshape(site[2], statistics), dnnl_f32))
        .with(DNNL_ARG_VARIANCE, cast(reshape(site[3], statistics), dnnl_f32));
    const Result results[]{{DNNL_ARG_DIFF_SRC, source->dims, site.type()},
                           {DNNL_ARG_DIFF_SCALE, {channels}, dnnl_f32},
                           {DNNL_ARG_DIFF_SHIFT, {channels}, dnnl_f32}};
    for (const Operand& output : site.flow.add(std::move(node), {results, learns ? 3U : 1U}).outputs)
        site.results.push_back(output.value);
}

// The source of a layer normalization as the primitive sees it: its normalized axes are one.
struct Rows {
    explicit Rows(const Site& site) {
        const Dims& dims = site[0]->dims;
        const int first = checked_axis(site.integer(A::begin_norm_axis, -1), dims.rank());
        leading = dims.part(0, first);
        normalized = dims.part(first, dims.rank());
        // Nothing lies between a product and its normalization if both have the same rows.
        const Node& producer = *site[0]->producer;
        const bool joins = producer.action == Action::reshape && producer.source()->rank() == 2 &&
                           producer.source()->dims[1] == volume(normalized);
        statistics = joins ? Dims{volume(leading)} : leading.stored();
    }

    Value* of(Value* data) const { return reshape(data, Dims(statistics).append(Dims{volume(normalized)})); }

    Dims leading, normalized, statistics;
};

Value* if_affine(const Site& site, size_t input) {
    return site.flag(A::use_affine, true) ? site[input] : nullptr;
}

} // namespace

void reduction(Site& site) {
    Dims kept = site[0]->dims, remaining;
    unsigned reduced = 0;
    for (const Dim axis : site.integers(A::axes)) reduced |= 1U << checked_axis(axis, kept.rank());
    for (int axis = 0; axis < kept.rank(); ++axis) {
        if (reduced >> axis & 1) kept[axis] = 1;
        if (!(reduced >> axis & 1) || site.flag(A::keep_dims)) remaining.push_back(kept[axis]);
    }
    const float p = site.op.kind == Kind::reduce_l1 ? 1 : site.op.kind == Kind::reduce_l2 ? 2 : 0;
    site.results = {reduced ? reshape(reduce(site[0], site.algorithm, kept, site.type(), p), remaining)
                            : site[0]};
}

void bias_add_backward(Site& site) {
    const int axis = site.channel_axis(site[0]);
    const Dim channels = site[0]->dims[axis];
    site.results = {reshape(reduce(site[0], dnnl_reduction_sum,
                                   Dims::filled(site[0]->rank(), 1).with(axis, channels), site.type()),
                            {channels})};
}

void softmax(Site& site) {
    const int axis = softmax_axis(site);
    Node node{.action = Action::softmax,
              .algorithm = site.algorithm,
              .parameters = {.axis = axis},
              .inputs = {{DNNL_ARG_SRC, site[0]}}};
    if (site.choice(A::mode, {"none", "inf_as_zero"}))
        node.parameters.flags = plugdnn_attention_zero_empty_rows;
    const Result results[]{{DNNL_ARG_DST, site[0]->dims, site.type()},
                           {PLUGDNN_ARG_STATISTICS, site[0]->dims.with(axis, 1), dnnl_f32}};
    for (const Operand& output : site.flow.add(std::move(node), {results, site.op.outputs.size()}).outputs)
        site.results.push_back(output.value);
}

void softmax_backward(Site& site) {
    Node node{.kind = dnnl_softmax,
              .propagation = dnnl_backward_data,
              .algorithm = site.algorithm,
              .parameters = {.axis = softmax_axis(site)},
              .inputs = {{DNNL_ARG_DIFF_DST, site[0]}, {DNNL_ARG_DST, site[1]}}};
    site.results = {site.flow.add(std::move(node), site[0]->dims, site.type())};
}

void batch_norm_inference(Site& site) {
    Node node = normalization(site, dnnl_batch_normalization, dnnl_forward_inference,
                              site.from_format(site[0]), site[1], site[2]);
    node.parameters.flags |= dnnl_use_global_stats;
    node.with(DNNL_ARG_MEAN, as_vector(site[3], dnnl_f32))
        .with(DNNL_ARG_VARIANCE, as_vector(site[4], dnnl_f32));
    for (const auto& [id, value] : node.inputs)
        require(id == DNNL_ARG_SRC || value->dims[0] == node.source()->dims[1], value->dims[0],
                " values do not fit ", node.source()->dims[1], " channels");
    add_forward(site, std::move(node), {});
    site.results[0] = site.to_format(site.results[0]);
}

void batch_norm_training(Site& site) {
    Value* source = site.from_format(site[0]);
    add_forward(
        site, normalization(site, dnnl_batch_normalization, dnnl_forward_training, source, site[3], site[4]),
        {source->dims[1]});
    const float momentum = site.real(A::momentum, 0.5F);
    const auto running = [&](size_t which) {
        return binary(dnnl_binary_add, eltwise(site[which], dnnl_eltwise_linear, dnnl_f32, momentum),
                      eltwise(site.results[which], dnnl_eltwise_linear, dnnl_f32, 1 - momentum), dnnl_f32);
    };
    site.results = {site.to_format(site.results[0]), running(1), running(2), site.results[1],
                    site.results[2]};
}

void batch_norm_backward(Site& site) {
    Value* source = site.from_format(site[0]);
    const Dim channels = source->dims[1];
    add_backward(site, dnnl_batch_normalization, source, site.from_format(site[1]), site[4], {channels},
                 channels);
    site.results[0] = site.to_format(site.results[0]);
}

void layer_norm(Site& site) {
    const Rows rows(site);
    add_forward(site,
                normalization(site, dnnl_layer_normalization, forward_pass(site), rows.of(site[0]),
                              if_affine(site, 1), if_affine(site, 2)),
                rows.statistics);
    for (Value*& result : site.results)
        result = reshape(result, &result == site.results.data() ? site[0]->dims : rows.leading);
}

void layer_norm_backward(Site& site) {
    const Rows rows(site);
    Value* scale = if_affine(site, 4);
    add_backward(site, dnnl_layer_normalization, rows.of(site[0]), rows.of(site[1]), scale, rows.statistics,
                 volume(rows.normalized));
    for (Value*& result : site.results)
        result = reshape(result, &result == site.results.data() ? site[0]->dims
                                 : scale                        ? scale->dims
                                                                : rows.normalized);
}

void rms_norm(Site& site) {
    const Rows rows(site);
    const int rank = site[0]->rank();
    const bool scales_rows = site[1] && with_rank(site[1], rank)->dims ==
                                            Dims::filled(rows.leading.rank(), 1).append(rows.normalized);
    Node node = normalization(site, dnnl_layer_normalization, dnnl_forward_inference, rows.of(site[0]),
                              scales_rows ? site[1] : nullptr, nullptr);
    node.parameters.flags |= dnnl_rms_norm;
    add_forward(site, std::move(node), {});
    Value*& result = site.results[0];
    result = reshape(result, site[0]->dims);
    if (site[1] && !scales_rows)
        result = binary(dnnl_binary_mul, result, broadcast(site[1], result->dims), site.type());
}

void group_norm(Site& site) {
    Node node = normalization(site, dnnl_group_normalization, forward_pass(site), site.from_format(site[0]),
                              if_affine(site, 1), if_affine(site, 2));
    const Dim groups = node.parameters.group_size = site.integer(A::groups);
    add_forward(site, std::move(node), {site[0]->dims[0], groups});
    site.results[0] = site.to_format(site.results[0]);
}

} // namespace plugdnn::core::graph::lower

// The ops that work on each element alone.
#include "descriptors/attributes.hpp"
#include "graph/ops/lowerings.hpp"

namespace plugdnn::core::graph::lower {
namespace {

using A = Attribute;

struct Function {
    dnnl_alg_kind_t algorithm;
    float alpha = 0, beta = 0;
};

Function function_of(const Site& site) {
    switch (site.algorithm) {
        case dnnl_eltwise_clip_v2: return {site.algorithm, site.real(A::min), site.real(A::max)};
        case dnnl_eltwise_hardswish: return {site.algorithm, 1.F / 6, 0.5F};
        case dnnl_eltwise_pow: return {site.algorithm, 1, site.real(A::beta, -1)};
        case dnnl_eltwise_soft_relu: return {site.algorithm, site.real(A::beta, 1)};
        case dnnl_eltwise_gelu_erf:
            return {site.choice(A::mode, {"gelu_erf", "gelu_tanh"}) ? dnnl_eltwise_gelu_tanh
                                                                    : site.algorithm};
        default: return {site.algorithm, site.real(A::alpha), site.real(A::beta)};
    }
}

// The algorithm that takes the derivative from the result, or the same if there is none.
dnnl_alg_kind_t from_result(dnnl_alg_kind_t algorithm) {
    switch (algorithm) {
        case dnnl_eltwise_relu: return dnnl_eltwise_relu_use_dst_for_bwd;
        case dnnl_eltwise_tanh: return dnnl_eltwise_tanh_use_dst_for_bwd;
        case dnnl_eltwise_elu: return dnnl_eltwise_elu_use_dst_for_bwd;
        case dnnl_eltwise_sqrt: return dnnl_eltwise_sqrt_use_dst_for_bwd;
        case dnnl_eltwise_logistic: return dnnl_eltwise_logistic_use_dst_for_bwd;
        case dnnl_eltwise_clip_v2: return dnnl_eltwise_clip_v2_use_dst_for_bwd;
        default: return algorithm;
    }
}

void check_broadcast(const Site& site) {
    if (site.choice(A::auto_broadcast, {"numpy", "none"}) == 0) return;
    for (const Value* input : site.inputs)
        require(input->dims == site[0]->dims, "shapes ", site[0]->dims, " and ", input->dims,
                " differ, and `auto_broadcast` is none");
}

Value* slopes_of(const Site& site) {
    const bool by_channel =
        site[1]->rank() == 1 && site[0]->rank() > 1 && site.flag(A::per_channel_broadcast, true);
    return by_channel ? along_axis(site[1], site.channel_axis(site[0]), site[0]->rank())
                      : with_rank(site[1], site[0]->rank());
}

// Scales or zero points with the rank of the data.
Value* spread(const Site& site, Value* values) {
    if (!values) return nullptr;
    const Dims& dims = site[0]->dims;
    const Dim count = volume(values->dims);
    enum { per_tensor, per_channel, per_group };
    const size_t grain = site.choice(A::qtype, {"per_tensor", "per_channel", "per_group"});
    if (count == 1) return reshape(values, Dims::filled(dims.rank(), 1));
    require(grain != per_tensor, "`qtype` is per_tensor, but there are ", count, " scales or zero points");
    if (grain == per_group) {
        const auto divides = [](Dim size, Dim groups) { return groups > 0 && size % groups == 0; };
        require(std::ranges::equal(dims, values->dims, divides), "groups of shape ", values->dims,
                " do not divide ", dims);
        return values;
    }
    int axis = site.axis(dims.rank(), 1);
    // oneDNN reads the scales of a filter by output channel whatever the axis, and its tutorial relies on
    // that.
    if (dims[axis] == 1 && dims.back() == count) axis = dims.rank() - 1;
    require(dims[axis] == count, count, " scales or zero points do not fit axis ", axis, " of ", dims);
    return along_axis(values, axis, dims.rank());
}

// The op's input, with its scales and zero points from further inputs or from attributes.
Quantized quantization_of(const Site& site) {
    if (site[1]) return {site[0], spread(site, site[1]), spread(site, site[2])};
    const auto listed = [&](const auto& values, DataType type) {
        return spread(site, literal(site.flow, {values.begin(), values.end()}, {Dim(values.size())}, type));
    };
    const std::vector<Dim> zero_points = site.integers(A::zps);
    const bool shifts = std::ranges::any_of(zero_points, [](Dim point) { return point != 0; });
    return {site[0], listed(site.reals(A::scales), dnnl_f32),
            shifts ? listed(zero_points, dnnl_s32) : nullptr};
}

} // namespace

void activation(Site& site) {
    const auto [algorithm, alpha, beta] = function_of(site);
    site.results = {eltwise(site[0], algorithm, site.type(), alpha, beta)};
}

void dropout(Site& site) {
    const auto number = [&](size_t index) {
        require(volume(site[index]->dims) == 1,
                "the seed, the offset and the probability have one element each");
        return reshape(site[index], {1});
    };
    require(is_one_of(site[1]->type, dnnl_s32, dnnl_s64) && site[2]->type == dnnl_s64,
            "the seed and the offset must be s64");
    Value* source = with_rank(site[0], std::max(site[0]->rank(), 1));
    Node node{.kind = dnnl_eltwise,
              .propagation = dnnl_forward_training,
              .algorithm = dnnl_eltwise_linear,
              .parameters = {.alpha = 1}};
    node.with(DNNL_ARG_SRC, source)
        .with(DNNL_ARG_ATTR_DROPOUT_SEED, number(1))
        .with(DNNL_ARG_ATTR_DROPOUT_OFFSET, number(2));
    node.with(DNNL_ARG_ATTR_DROPOUT_PROBABILITY, cast(number(3), dnnl_f32));
    const Result results[] = {{DNNL_ARG_DST, source->dims, site.type()},
                              {DNNL_ARG_ATTR_DROPOUT_MASK, source->dims, dnnl_u8}};
    for (const Operand& output : site.flow.add(std::move(node), {results, site.op.outputs.size()}).outputs)
        site.results.push_back(reshape(output.value, site[0]->dims));
}

void activation_backward(Site& site) {
    auto [algorithm, alpha, beta] = function_of(site);
    if (site.flag(A::use_dst, true)) algorithm = from_result(algorithm);
    Node node{.kind = dnnl_eltwise,
              .propagation = dnnl_backward_data,
              .algorithm = algorithm,
              .parameters = {.alpha = alpha, .beta = beta}};
    node.with(differentiates_from_result(algorithm) ? DNNL_ARG_DST : DNNL_ARG_SRC, site[0])
        .with(DNNL_ARG_DIFF_DST, site[1]);
    site.results = {site.flow.add(std::move(node), site[0]->dims, site.type())};
}

void any_eltwise(Site& site) {
    const Dim algorithm = site.integer(A::algorithm);
    if (algorithm < dnnl_eltwise_relu || algorithm > dnnl_eltwise_hardswish)
        fail(dnnl_invalid_graph_op, "algorithm ", algorithm, " is not an eltwise one");
    site.results = {
        eltwise(site[0], dnnl_alg_kind_t(algorithm), site.type(), site.real(A::alpha), site.real(A::beta))};
}

void arithmetic(Site& site) {
    check_broadcast(site);
    site.results = {
        binary(site.algorithm, site[0], site[1], site.algorithm == dnnl_binary_ge ? dnnl_u8 : site.type())};
}

void squared_difference(Site& site) {
    check_broadcast(site);
    site.results = {
        eltwise(binary(dnnl_binary_sub, site[0], site[1], dnnl_f32), dnnl_eltwise_square, site.type())};
}

void selection(Site& site) {
    check_broadcast(site);
    const bool declared = site.op.outputs.front().data_type != dnnl_data_type_undef;
    site.results = {select(site[0], site[1], site[2], declared ? site.type() : site[1]->type)};
}

void type_cast(Site& site) {
    const bool tests = site.op.outputs.front().data_type == dnnl_boolean;
    site.results = {tests ? binary(dnnl_binary_ne, site[0], scalar(site.flow, 0), dnnl_u8)
                          : cast(site[0], site.type())};
}

void bias_add(Site& site) {
    Value* bias = along_axis(site[1], site.channel_axis(site[0]), site[0]->rank());
    site.results = {binary(dnnl_binary_add, site[0], broadcast(bias, site[0]->dims), site.type())};
}

void prelu(Site& site) {
    Node node{.kind = dnnl_prelu, .propagation = dnnl_forward_inference};
    node.with(DNNL_ARG_SRC, site[0]).with(DNNL_ARG_WEIGHTS, broadcast(slopes_of(site), site[0]->dims));
    site.results = {elementwise(std::move(node), site.type())};
}

void prelu_backward(Site& site) {
    Value* slopes = slopes_of(site);
    Node node{.kind = dnnl_prelu, .propagation = dnnl_backward};
    node.with(DNNL_ARG_SRC, site[0]).with(DNNL_ARG_WEIGHTS, slopes).with(DNNL_ARG_DIFF_DST, site[2]);
    const Result results[]{{DNNL_ARG_DIFF_SRC, site[0]->dims, site.type()},
                           {DNNL_ARG_DIFF_WEIGHTS, slopes->dims, site.type(1)}};
    const auto& gradients = site.flow.add(std::move(node), results).outputs;
    site.results = {gradients[0].value, reshape(gradients[1].value, site[1]->dims)};
}

void quantization(Site& site) {
    const auto [data, scales, zero_points] = quantization_of(site);
    site.results = {quantize(data, scales, zero_points, site.type())};
}

void dequantization(Site& site) {
    const bool declared = site.op.outputs.front().data_type != dnnl_data_type_undef;
    site.results = {dequantize(quantization_of(site), declared ? site.type() : dnnl_f32)};
}

// Each half of the result is `first half * a + second half * b`. With the halves on an axis of their own,
// that is two passes, and all layers share the small tables of a and b.
void rotary(Site& site) {
    const Dims& dims = site[0]->dims;
    const int last = dims.rank() - 1;
    require(last >= 0 && dims[last] % 2 == 0, "shape ", dims, " has no halves");
    const auto halves = [&](Value* whole) {
        require(broadcast_dims(dims, whole->dims) == dims, "shape ", whole->dims, " does not broadcast to ",
                dims);
        Value* own = whole == site[0] ? whole : with_rank(without_broadcast(whole), dims.rank());
        Value* split = reshape(broadcast(own, own->dims.with(last, dims[last])),
                               own->dims.spliced(last, {2, dims[last] / 2}));
        return std::pair{slice(split, last, 0, 1), slice(split, last, 1, 1)};
    };
    const auto joined = [&](Value* low, Value* high) {
        const Dims both = broadcast_dims(low->dims, high->dims);
        return concat(std::array{broadcast(cast(low, dnnl_f32), both), broadcast(cast(high, dnnl_f32), both)},
                      last);
    };
    const auto [low, high] = halves(site[0]);
    const auto [cos_low, cos_high] = halves(site[1]);
    const auto [sin_low, sin_high] = halves(site[2]);
    Value* of_low = binary(dnnl_binary_mul, low, joined(cos_low, sin_high), dnnl_f32);
    Value* of_high = binary(dnnl_binary_mul, high,
                            joined(eltwise(sin_low, dnnl_eltwise_linear, dnnl_f32, -1), cos_high), dnnl_f32);
    site.results = {reshape(binary(dnnl_binary_add, of_low, of_high, site.type()), dims)};
}

} // namespace plugdnn::core::graph::lower

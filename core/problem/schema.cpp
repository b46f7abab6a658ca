#include "problem/schema.hpp"

#include <plugdnn/randomness.h>

#include <bit>

#include "problem/rules.hpp"
#include "problem/runtime_dims.hpp"

namespace plugdnn::core {
namespace {

constexpr uint32_t post_ops = features::post_ops;
constexpr uint32_t scaled = post_ops | plugdnn_feature_scales;
constexpr uint32_t quantized = post_ops | features::quantization;
constexpr uint32_t product = quantized | plugdnn_feature_stochastic_rounding;
constexpr unsigned normalizing = has_epsilon | has_flags;

// clang-format off
constexpr std::array<Schema, 22> table{{
    {dnnl_reorder, "reorder", "reorder", Passes::none, 0, plugdnn_feature_sum | features::quantization, complete_reorder},
    {dnnl_shuffle, "shuffle", "shuffle", Passes::data, has_axis | has_group_size, features::none, complete_shuffle},
    {dnnl_concat, "concat", "concat", Passes::none, has_axis, plugdnn_feature_scales, complete_concat},
    {dnnl_sum, "sum", "sum", Passes::none, 0, features::none, complete_sum},
    {dnnl_convolution, "convolution", "conv", Passes::data_and_weights, has_algorithm | has_window,
     product | plugdnn_feature_depthwise, complete_convolution},
    {dnnl_deconvolution, "deconvolution", "deconv", Passes::data_and_weights, has_algorithm | has_window,
     product, complete_convolution},
    {dnnl_eltwise, "eltwise", "eltwise", Passes::data, has_algorithm | has_alpha_beta,
     post_ops | plugdnn_feature_dropout, complete_eltwise},
    {dnnl_lrn, "lrn", "lrn", Passes::data, has_algorithm | has_alpha_beta | has_local_size_and_k,
     features::none, complete_lrn},
    {dnnl_batch_normalization, "batch_normalization", "bnorm", Passes::data_or_joint, normalizing,
     plugdnn_feature_eltwise, complete_batch_normalization},
    {dnnl_inner_product, "inner_product", "ip", Passes::data_and_weights, 0, product, complete_inner_product},
    {dnnl_rnn, "rnn", "rnn", Passes::joint, has_cell | has_alpha_beta | has_flags,
     plugdnn_feature_rnn_quantization, complete_rnn},
    {dnnl_binary, "binary", "binary", Passes::none, has_algorithm, scaled, complete_binary},
    {dnnl_matmul, "matmul", "matmul", Passes::none, 0, product | plugdnn_feature_dropout, complete_matmul},
    {dnnl_resampling, "resampling", "resampling", Passes::data, has_algorithm | has_factors,
     post_ops, complete_resampling},
    {dnnl_pooling, "pooling", "pool", Passes::data, has_algorithm | has_window | has_kernel, post_ops, complete_pooling},
    {dnnl_reduction, "reduction", "reduction", Passes::none, has_algorithm | has_p | has_epsilon,
     post_ops, complete_reduction},
    {dnnl_prelu, "prelu", "prelu", Passes::joint, 0, features::none, complete_prelu},
    {dnnl_softmax, "softmax", "softmax", Passes::data, has_algorithm | has_axis,
     scaled | plugdnn_feature_dropout, complete_softmax},
    {dnnl_layer_normalization, "layer_normalization", "lnorm", Passes::data_or_joint, normalizing,
     scaled, complete_layer_normalization},
    {dnnl_group_normalization, "group_normalization", "gnorm", Passes::data_or_joint, normalizing | has_group_size,
     scaled, complete_group_normalization},
    {plugdnn_brgemm, "brgemm", "brgemm", Passes::none, 0, scaled, complete_brgemm},
    {plugdnn_attention, "attention", "sdpa", Passes::joint, has_flags | has_window_and_cap, features::quantization,
     complete_attention},
}};
// clang-format on

bool has_pass(Passes passes, dnnl_prop_kind_t propagation) {
    switch (propagation) {
        case dnnl_prop_kind_undef: return passes == Passes::none;
        case dnnl_forward_training:
        case dnnl_forward_inference: return passes != Passes::none;
        case dnnl_backward_data:
            return is_one_of(passes, Passes::data, Passes::data_and_weights, Passes::data_or_joint);
        case dnnl_backward_weights: return passes == Passes::data_and_weights;
        case dnnl_backward: return is_one_of(passes, Passes::joint, Passes::data_or_joint);
        default: return false;
    }
}

bool takes_type(const Problem& problem, int id, DataType type) {
    const bool is_product =
        is_one_of(problem.kind, dnnl_matmul, dnnl_inner_product) && !problem.is_backward();
    const bool is_data = is_one_of(primal_of(id), DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST);
    switch (type) {
        case dnnl_s64:
            return (problem.kind == plugdnn_brgemm && id == DNNL_ARG_SRC_1) ||
                   is_one_of(id, DNNL_ARG_ATTR_DROPOUT_SEED, DNNL_ARG_ATTR_DROPOUT_OFFSET);
        case dnnl_f4_e2m1:
        case dnnl_f4_e3m0:
            return is_data && (is_product || is_one_of(problem.kind, dnnl_reorder, dnnl_convolution));
        case dnnl_e8m0: return problem.kind == dnnl_reorder || (is_product && id / DNNL_ARG_ATTR_SCALES == 1);
        default: return true;
    }
}

void check_tensor(const Problem& problem, int id, const Tensor& tensor) {
    const auto name = [&] { return argument_name(problem.kind, id); };
    if (!takes_type(problem, id, tensor.type))
        fail(dnnl_unimplemented, "the data type of ", name(), " is not supported");
    if (tensor.format == dnnl_format_kind_host_scalar)
        fail(dnnl_unimplemented, name(), " cannot be a host scalar");
    if (!is_blocked(tensor) || !(access_of(problem, id) & plugdnn_write) || volume(tensor) == 0) return;
    for (int axis = 0; axis < tensor.rank; ++axis)
        if (tensor.strides[axis] == 0 && tile_count(tensor, axis) > 1)
            fail(dnnl_invalid_arguments, name(), " is an output, so its strides cannot be zero");
}

void complete_concrete(const Schema& schema, Problem& problem) {
    require(has_pass(schema.passes, problem.propagation), "propagation kind ", int(problem.propagation),
            " is not valid here");
    check_encodings(problem);
    schema.complete(problem);
    const uint32_t allowed =
        schema.features & (problem.is_backward() ? uint32_t{plugdnn_feature_stochastic_rounding} : ~0U);
    if (const uint32_t refused = attribute_features(problem) & ~allowed)
        fail(dnnl_unimplemented, "this primitive does not take ", feature_name(refused));
    add_attribute_arguments(problem);
    check_encodings(problem); // Now with the operands of attributes.
    for (const auto& [id, desc] : problem.arguments) check_tensor(problem, id, desc->tensor);
}

} // namespace

std::span<const Schema> schemas() { return table; }

const Schema& schema_of(dnnl_primitive_kind_t kind) {
    for (const Schema& schema : table)
        if (schema.kind == kind) return schema;
    fail(dnnl_invalid_arguments, "primitive kind ", int(kind), " is not valid");
}

const Schema* find_schema(std::string_view name) {
    for (const Schema& schema : table)
        if (schema.name == name || schema.short_name == name) return &schema;
    return nullptr;
}

const char* feature_name(uint32_t features) {
    constexpr std::array names{"a sum post-op",
                               "an eltwise post-op",
                               "a binary post-op",
                               "a PReLU post-op",
                               "a depthwise post-op",
                               "scales",
                               "zero points",
                               "quantized RNN weights",
                               "opaque layouts",
                               "empty tensors",
                               "f4 or e8m0",
                               "dynamic scales",
                               "dropout",
                               "stochastic rounding",
                               "CSR or COO",
                               "packed tensors",
                               "grouped tensors"};
    return names.at(std::countr_zero(features));
}

Problem complete(Problem request) {
    const Schema& schema = schema_of(request.kind);
    try {
        if (!request.has_runtime_values()) {
            complete_concrete(schema, request);
            return request;
        }
        Problem example = with_example_dims(request);
        complete_concrete(schema, example);
        return with_runtime_dims_of(std::move(example), request);
    } catch (const Error& error) {
        fail(error.status(), schema.name, ": ", error.what());
    }
}

} // namespace plugdnn::core

#include "graph/ops/table.hpp"

#include "graph/ops/lowerings.hpp"

namespace plugdnn::core::graph {
namespace {

struct Count {
    size_t least;
    size_t most = least;
};
constexpr size_t many = SIZE_MAX;

struct Rule {
    Kind kind;
    Count inputs, outputs;
    void (*lower)(Site&); // Null if there is no lowering.
    dnnl_alg_kind_t algorithm = dnnl_alg_kind_undef;
    std::array<Attribute, 5> needed{};
    // The input from which on an op is given its shape as data. It is then unsupported, as in oneDNN.
    size_t shape_input = many;
};

using A = Attribute;
constexpr auto none = dnnl_alg_kind_undef;
constexpr std::array<A, 5> filter{A::strides, A::pads_begin, A::pads_end, A::dilations};
constexpr std::array<A, 5> window{A::strides, A::pads_begin, A::pads_end, A::kernel};
constexpr std::array<A, 5> mean_window{A::strides, A::pads_begin, A::pads_end, A::kernel, A::exclude_pad};

// clang-format off
constexpr Rule rules[]{
    {Kind::abs, {1}, {1}, lower::activation, dnnl_eltwise_abs},
    {Kind::clamp, {1}, {1}, lower::activation, dnnl_eltwise_clip_v2, {A::min, A::max}},
    {Kind::elu, {1}, {1}, lower::activation, dnnl_eltwise_elu, {A::alpha}},
    {Kind::exp, {1}, {1}, lower::activation, dnnl_eltwise_exp},
    {Kind::gelu, {1}, {1}, lower::activation, dnnl_eltwise_gelu_erf},
    {Kind::hard_sigmoid, {1}, {1}, lower::activation, dnnl_eltwise_hardsigmoid, {A::alpha, A::beta}},
    {Kind::hard_swish, {1}, {1}, lower::activation, dnnl_eltwise_hardswish},
    {Kind::leaky_relu, {1}, {1}, lower::activation, dnnl_eltwise_relu, {A::alpha}},
    {Kind::log, {1}, {1}, lower::activation, dnnl_eltwise_log},
    {Kind::mish, {1}, {1}, lower::activation, dnnl_eltwise_mish},
    {Kind::pow, {1}, {1}, lower::activation, dnnl_eltwise_pow, {A::beta}},
    {Kind::reciprocal, {1}, {1}, lower::activation, dnnl_eltwise_pow},
    {Kind::relu, {1}, {1}, lower::activation, dnnl_eltwise_relu},
    {Kind::round, {1}, {1}, lower::activation, dnnl_eltwise_round},
    {Kind::sigmoid, {1}, {1}, lower::activation, dnnl_eltwise_logistic},
    {Kind::softplus, {1}, {1}, lower::activation, dnnl_eltwise_soft_relu},
    {Kind::sqrt, {1}, {1}, lower::activation, dnnl_eltwise_sqrt},
    {Kind::square, {1}, {1}, lower::activation, dnnl_eltwise_square},
    {Kind::tanh, {1}, {1}, lower::activation, dnnl_eltwise_tanh},
    {Kind::eltwise, {1}, {1}, lower::any_eltwise, none, {A::algorithm}},

    {Kind::abs_backward, {2}, {1}, lower::activation_backward, dnnl_eltwise_abs},
    {Kind::clamp_backward, {2}, {1}, lower::activation_backward, dnnl_eltwise_clip_v2, {A::min, A::max}},
    {Kind::elu_backward, {2}, {1}, lower::activation_backward, dnnl_eltwise_elu, {A::alpha}},
    {Kind::gelu_backward, {2}, {1}, lower::activation_backward, dnnl_eltwise_gelu_erf},
    {Kind::hard_sigmoid_backward, {2}, {1}, lower::activation_backward, dnnl_eltwise_hardsigmoid, {A::alpha, A::beta}},
    {Kind::hard_swish_backward, {2}, {1}, lower::activation_backward, dnnl_eltwise_hardswish},
    {Kind::mish_backward, {2}, {1}, lower::activation_backward, dnnl_eltwise_mish},
    {Kind::relu_backward, {2}, {1}, lower::activation_backward, dnnl_eltwise_relu},
    {Kind::sigmoid_backward, {2}, {1}, lower::activation_backward, dnnl_eltwise_logistic},
    {Kind::softplus_backward, {2}, {1}, lower::activation_backward, dnnl_eltwise_soft_relu},
    {Kind::sqrt_backward, {2}, {1}, lower::activation_backward, dnnl_eltwise_sqrt},
    {Kind::tanh_backward, {2}, {1}, lower::activation_backward, dnnl_eltwise_tanh},

    {Kind::add, {2}, {1}, lower::arithmetic, dnnl_binary_add},
    {Kind::subtract, {2}, {1}, lower::arithmetic, dnnl_binary_sub},
    {Kind::multiply, {2}, {1}, lower::arithmetic, dnnl_binary_mul},
    {Kind::divide, {2}, {1}, lower::arithmetic, dnnl_binary_div},
    {Kind::maximum, {2}, {1}, lower::arithmetic, dnnl_binary_max},
    {Kind::minimum, {2}, {1}, lower::arithmetic, dnnl_binary_min},
    {Kind::greater_equal, {2}, {1}, lower::arithmetic, dnnl_binary_ge},
    {Kind::squared_difference, {2}, {1}, lower::squared_difference},
    {Kind::select, {3}, {1}, lower::selection},
    {Kind::bias_add, {2}, {1}, lower::bias_add},
    {Kind::bias_add_backward, {1}, {1}, lower::bias_add_backward},
    {Kind::prelu, {2}, {1}, lower::prelu},
    {Kind::prelu_backward, {3}, {2}, lower::prelu_backward},
    {Kind::rotary, {3}, {1}, lower::rotary},

    {Kind::type_cast, {1}, {1}, lower::type_cast},
    {Kind::quantize, {1}, {1}, lower::quantization, none, {A::scales}},
    {Kind::dequantize, {1}, {1}, lower::dequantization, none, {A::scales}},
    {Kind::dynamic_quantize, {2, 3}, {1}, lower::quantization},
    {Kind::dynamic_dequantize, {2, 3}, {1}, lower::dequantization},

    {Kind::constant, {0}, {1}, lower::constant},
    {Kind::gen_index, {1}, {1}, lower::gen_index, none, {A::axis}},
    {Kind::reorder, {1}, {1}, lower::identity},
    {Kind::static_reshape, {1}, {1}, lower::static_reshape, none, {A::shape}},
    {Kind::static_transpose, {1}, {1}, lower::static_transpose, none, {A::order}},
    {Kind::slice, {1}, {1}, lower::slicing, none, {A::axis, A::integers}},
    {Kind::broadcast, {1}, {1}, lower::broadcasting, none, {A::shape}},
    {Kind::concat, {1, many}, {1}, lower::concatenation, none, {A::axis}},
    {Kind::gather, {2}, {1}, lower::gathering},
    {Kind::scatter, {3}, {1}, lower::scattering},

    {Kind::reduce_l1, {1, 2}, {1}, lower::reduction, dnnl_reduction_norm_lp_sum, {}, 1},
    {Kind::reduce_l2, {1, 2}, {1}, lower::reduction, dnnl_reduction_norm_lp_sum, {}, 1},
    {Kind::reduce_max, {1, 2}, {1}, lower::reduction, dnnl_reduction_max, {}, 1},
    {Kind::reduce_mean, {1, 2}, {1}, lower::reduction, dnnl_reduction_mean, {}, 1},
    {Kind::reduce_min, {1, 2}, {1}, lower::reduction, dnnl_reduction_min, {}, 1},
    {Kind::reduce_prod, {1, 2}, {1}, lower::reduction, dnnl_reduction_mul, {}, 1},
    {Kind::reduce_sum, {1, 2}, {1}, lower::reduction, dnnl_reduction_sum, {}, 1},
    {Kind::softmax, {1}, {1, 2}, lower::softmax, dnnl_softmax_accurate},
    {Kind::log_softmax, {1}, {1}, lower::softmax, dnnl_softmax_log},
    {Kind::softmax_backward, {2}, {1}, lower::softmax_backward, dnnl_softmax_accurate},
    {Kind::log_softmax_backward, {2}, {1}, lower::softmax_backward, dnnl_softmax_log},
    {Kind::batch_norm_inference, {5}, {1}, lower::batch_norm_inference, none, {A::epsilon}},
    {Kind::batch_norm_forward_training, {3, 5}, {5}, lower::batch_norm_training, none, {A::epsilon}},
    {Kind::batch_norm_backward, {4, 5}, {1, 3}, lower::batch_norm_backward, none, {A::epsilon}},
    {Kind::layer_norm, {1, 3}, {1, 3}, lower::layer_norm},
    {Kind::layer_norm_backward, {4, 6}, {1, 3}, lower::layer_norm_backward},
    {Kind::rms_norm, {1, 2}, {1}, lower::rms_norm},
    {Kind::group_norm, {1, 3}, {1, 3}, lower::group_norm, none, {A::groups}},

    {Kind::matmul, {2, 3}, {1}, lower::matmul},
    {Kind::attention, {3, 5}, {1, 2}, lower::attention},
    {Kind::attention_backward, {6, 8}, {3}, lower::attention_backward},
    {Kind::convolution, {2, 3}, {1}, lower::convolution, dnnl_convolution_direct, filter},
    {Kind::conv_transpose, {2, 3}, {1}, lower::convolution, dnnl_deconvolution_direct, filter},
    {Kind::convolution_backward_data, {2, 3}, {1}, lower::convolution_backward_data, dnnl_convolution_direct, filter, 2},
    {Kind::conv_transpose_backward_data, {2}, {1}, lower::convolution_backward_data, dnnl_deconvolution_direct, filter},
    {Kind::convolution_backward_weights, {2, 3}, {1}, lower::convolution_backward_weights, dnnl_convolution_direct, filter, 2},
    {Kind::conv_transpose_backward_weights, {2, 3}, {1}, lower::convolution_backward_weights, dnnl_deconvolution_direct, filter, 2},
    {Kind::avg_pool, {1}, {1}, lower::pooling, dnnl_pooling_avg_include_padding, mean_window},
    {Kind::max_pool, {1}, {1}, lower::pooling, dnnl_pooling_max, window},
    {Kind::avg_pool_backward, {1, 2}, {1}, lower::pooling_backward, dnnl_pooling_avg_include_padding, mean_window, 1},
    {Kind::max_pool_backward, {2}, {1}, lower::pooling_backward, dnnl_pooling_max, window},
    {Kind::interpolate, {1, 2}, {1}, lower::interpolation, none, {A::mode}, 1},
    {Kind::interpolate_backward, {2, 3}, {1}, lower::interpolation_backward, none, {A::mode}, 2},

    {Kind::end, {1}, {0}, [](Site&) {}},
    {Kind::dropout, {4}, {1, 2}, lower::dropout},
    {Kind::wildcard, {0, many}, {0, many}, nullptr},
};
// clang-format on

const Rule& rule_of(const Op& op) { return *std::ranges::find(rules, op.kind, &Rule::kind); }

void check_count(const Op& op, size_t count, Count allowed, const char* noun) {
    if (count < allowed.least)
        fail(dnnl_invalid_graph_op, op.title(), " is missing an ", noun, ": it has ", count, " and needs ",
             allowed.least);
    if (count > allowed.most)
        fail(dnnl_invalid_graph_op, op.title(), " has ", count, " ", noun, "s, and takes at most ",
             allowed.most);
}

bool only_moves_data(const Op& op) {
    return is_one_of(op.kind, Kind::end, Kind::reorder, Kind::static_reshape, Kind::static_transpose,
                     Kind::slice, Kind::broadcast, Kind::gather, Kind::scatter, Kind::constant);
}

} // namespace

void check_op(const Op& op) {
    const Rule& rule = rule_of(op);
    check_count(op, op.inputs.size(), rule.inputs, "input");
    check_count(op, op.outputs.size(), rule.outputs, "output");
    for (const Attribute attribute : rule.needed)
        if (attribute != Attribute{} && !op.attributes.contains(attribute))
            fail(dnnl_invalid_graph_op, op.title(), " needs the attribute `", name_of(attribute), "`");
}

std::string refusal_of(const Op& op) {
    const Rule& rule = rule_of(op);
    if (!rule.lower) return join(op.title(), " is left to the application");
    if (op.inputs.size() > rule.shape_input) return join(op.title(), " is given its shape or axes as data");
    if (const auto* mode = op.find<std::string>(A::coordinate_transformation_mode);
        mode && *mode != "half_pixel")
        return join(op.title(), " places its samples by ", *mode, ", not half_pixel");
    if (op.kind == Kind::dropout) return {}; // Its s64 inputs are seeds.
    const auto is_s64 = [](const LogicalTensor& tensor) { return tensor.data_type == dnnl_s64; };
    if (!only_moves_data(op) &&
        (std::ranges::any_of(op.inputs, is_s64) || std::ranges::any_of(op.outputs, is_s64)))
        return join(op.title(), " computes with s64");
    return {};
}

boost::container::small_vector<Value*, 6> lower_op(Flow& flow, const Op& op, std::span<Value* const> inputs,
                                                   std::span<const Dim> parameters) {
    const Rule& rule = rule_of(op);
    Site site{flow, op, rule.algorithm, parameters, {inputs.begin(), inputs.end()}};
    rule.lower(site);
    if (site.results.size() < op.outputs.size())
        fail(dnnl_invalid_graph_op, "with these attributes it has ", site.results.size(), " outputs, not ",
             op.outputs.size());
    site.results.resize(op.outputs.size());
    for (size_t index = 0; index < site.results.size(); ++index)
        if (op.outputs[index].data_type != dnnl_data_type_undef)
            site.results[index] = cast(site.results[index], site.type(index));
    return site.results;
}

} // namespace plugdnn::core::graph

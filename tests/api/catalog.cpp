#include "catalog.hpp"

using namespace dnnl;

namespace {

using List = std::vector<primitive_desc>;

constexpr auto training = prop_kind::forward_training;
constexpr auto inference = prop_kind::forward_inference;

template <class Operation, class... Arguments>
auto add(List& list, const Arguments&... arguments) {
    typename Operation::primitive_desc desc(cpu(), arguments...);
    list.push_back(desc);
    return desc;
}

Desc image() { return plain({2, 6, 9, 7}); }

template <class Forward, class BackwardData, class BackwardWeights>
void add_windowed(List& list, algorithm method, const Desc& src, const Desc& weights, const Desc& dst) {
    const Dims strides{2, 1}, dilations{0, 1}, left{1, 2}, right{0, 1};
    const Desc bias = plain({dst.get_dims()[1]});
    const auto hint =
        add<Forward>(list, training, method, src, weights, bias, dst, strides, dilations, left, right);
    add<BackwardData>(list, method, src, weights, dst, strides, dilations, left, right, hint);
    add<BackwardWeights>(list, method, src, weights, bias, dst, strides, dilations, left, right, hint);
}

void add_convolutions(List& list) {
    constexpr auto direct = algorithm::convolution_direct;
    add_windowed<convolution_forward, convolution_backward_data, convolution_backward_weights>(
        list, direct, image(), any({2, 2, 3, 3, 2}), any({2, 4, 4, 8}));
    add_windowed<deconvolution_forward, deconvolution_backward_data, deconvolution_backward_weights>(
        list, algorithm::deconvolution_direct, plain({2, 4, 4, 8}), any({6, 4, 3, 2}), image());
    add<convolution_forward>(list, inference, algorithm::convolution_auto, any({1, 3, 10}),
                             plain({1, 5, 3, 3}), any({1, 5, 4}), Dims{2}, Dims{0}, Dims{0});
    add<convolution_forward>(list, inference, direct, Desc({1, 3, 4, 5, 6}, Type::f32, Tag::nCdhw8c),
                             any({5, 3, 1, 2, 3}), any({1, 5, 4, 4, 4}), Dims{1, 1, 1}, Dims{0, 0, 0},
                             Dims{0, 0, 0});

    post_ops depthwise;
    depthwise.append_dw(Type::f32, Type::f32, Type::f32, 3, 2, 1);
    primitive_attr fused;
    fused.set_post_ops(depthwise);
    add<convolution_forward>(list, inference, direct, any({1, 16, 8, 8}), any({16, 16, 1, 1}),
                             any({1, 16, 8, 8}), Dims{1, 1}, Dims{0, 0}, Dims{0, 0}, fused);
}

void add_products(List& list) {
    const Desc weights = any({5, 6, 9, 7}), dst = plain({2, 5}), bias = plain({5});
    const auto hint = add<inner_product_forward>(list, training, image(), weights, bias, dst);
    add<inner_product_backward_data>(list, image(), weights, dst, hint);
    add<inner_product_backward_weights>(list, image(), weights, bias, dst, hint);

    add<matmul>(list, Desc({3, 4, 5}, Type::f32, Dims{40, 8, 1}), Desc({1, 5, 6}, Type::f32, Tag::acb),
                plain({1, 1, 6}), any({3, 4, 6}));
    constexpr memory::dim later = DNNL_RUNTIME_DIM_VAL;
    add<matmul>(list, Desc({later, 5}, Type::f32, Dims{5, 1}), plain({5, 6}),
                Desc({later, 6}, Type::f32, Dims{later, 1}));
}

void add_attributes(List& list) {
    post_ops steps;
    steps.append_sum(0.5F, 3, Type::s8);
    steps.append_eltwise(algorithm::eltwise_linear, 0.1F, -2);
    steps.append_binary(algorithm::binary_mul, plain({1, 8}));
    steps.append_binary(algorithm::binary_add, Desc({4, 8}, Type::s8, Tag::ba));
    steps.append_prelu(2);
    primitive_attr quantized;
    quantized.set_post_ops(steps);
    quantized.set_host_scale(DNNL_ARG_SRC);
    quantized.set_scales_mask(DNNL_ARG_WEIGHTS, 2);
    quantized.set_zero_points_mask(DNNL_ARG_DST, 0);
    add<matmul>(list, plain({4, 64}, Type::u8), plain({64, 8}, Type::s8), plain({4, 8}, Type::u8), quantized);

    primitive_attr compressed;
    compressed.set_fpmath_mode(fpmath_mode::bf16, true);
    compressed.set_accumulation_mode(accumulation_mode::relaxed);
    compressed.set_deterministic(true);
    compressed.set_scales(DNNL_ARG_WEIGHTS, 3, {32, 1}, Type::bf16);
    compressed.set_zero_points(DNNL_ARG_WEIGHTS, 3, {32, 1}, Type::u8);
    add<matmul>(list, plain({4, 64}), plain({64, 8}, Type::u4), plain({4, 8}), compressed);

    post_ops choice;
    choice.append_binary(algorithm::binary_select, plain({1, 6, 1, 1}), plain({2, 6, 9, 7}, Type::s8));
    primitive_attr selected;
    selected.set_post_ops(choice);
    selected.set_scales_mask(DNNL_ARG_SRC_1, 0);
    add<binary>(list, algorithm::binary_max, image(), image(), image(), selected);
}

void add_elementwise(List& list) {
    for (const algorithm method : {algorithm::eltwise_elu, algorithm::eltwise_elu_use_dst_for_bwd}) {
        const auto hint = add<eltwise_forward>(list, training, method, image(), any({2, 6, 9, 7}), 0.3F);
        add<eltwise_backward>(list, method, image(), image(), image(), 0.3F, hint);
    }
    add<binary>(list, algorithm::binary_sub, image(), plain({1, 6, 1, 7}), any({2, 6, 9, 7}));
    add<binary>(list, algorithm::binary_select, image(), image(), plain({2, 6, 9, 7}, Type::s8), image());
    const Desc slopes = plain({1, 6, 1, 1});
    const auto hint = add<prelu_forward>(list, training, image(), slopes, image());
    add<prelu_backward>(list, image(), slopes, image(), slopes, image(), hint);
    add<sum>(list, std::vector{1.F, -0.25F}, std::vector{image(), image()});
}

void add_normalizations(List& list) {
    using enum normalization_flags;
    const auto affine = use_scale | use_shift;
    const auto batch =
        add<batch_normalization_forward>(list, training, image(), image(), 1e-3F, affine | fuse_norm_relu);
    add<batch_normalization_backward>(list, prop_kind::backward, image(), image(), image(), 1e-3F,
                                      affine | fuse_norm_relu, batch);
    add<batch_normalization_forward>(list, inference, plain({4, 3}), plain({4, 3}), 1e-5F, use_global_stats);
    const auto group = add<group_normalization_forward>(list, training, image(), image(), 3, 1e-4F, affine);
    add<group_normalization_backward>(list, prop_kind::backward_data, image(), image(), image(), 3, 1e-4F,
                                      affine, group);

    const Desc rows = plain({3, 4, 5}), statistics({3, 4}, Type::f32, Tag::ba);
    const auto layer =
        add<layer_normalization_forward>(list, training, rows, rows, statistics, 1e-6F, affine);
    add<layer_normalization_backward>(list, prop_kind::backward, rows, rows, rows, statistics, 1e-6F, affine,
                                      layer);
    add<layer_normalization_forward>(list, inference, rows, rows, Type::bf16, 1e-5F, use_scale | rms_norm);

    const auto softmax = add<softmax_forward>(list, training, algorithm::softmax_log, image(), image(), 2);
    add<softmax_backward>(list, algorithm::softmax_log, image(), image(), image(), 2, softmax);
    add<reduction>(list, algorithm::reduction_norm_lp_sum, image(), any({2, 1, 9, 1}), 3.F, 0.5F);
}

void add_windows(List& list) {
    const Dims strides{2, 2}, kernel{3, 2}, dilations{0, 1}, left{1, 0}, right{2, 1};
    const Desc pooled = plain({2, 6, 5, 3});
    const auto pooling = add<pooling_forward>(list, training, algorithm::pooling_max, image(), pooled,
                                              strides, kernel, dilations, left, right);
    add<pooling_backward>(list, algorithm::pooling_max, image(), pooled, strides, kernel, dilations, left,
                          right, pooling);

    constexpr auto across = algorithm::lrn_across_channels;
    const auto lrn = add<lrn_forward>(list, training, across, image(), image(), 3, 0.01F, 0.7F, 2.F);
    add<lrn_backward>(list, across, image(), image(), image(), 3, 0.01F, 0.7F, 2.F, lrn);

    const auto resampling = add<resampling_forward>(list, training, algorithm::resampling_linear,
                                                    std::vector{2.F, 1.5F}, image());
    add<resampling_backward>(list, algorithm::resampling_linear, image(), resampling.dst_desc(), resampling);
}

void add_movement(List& list) {
    const Desc part = plain({4, 8, 9, 7}).submemory_desc({2, 6, 9, 7}, {1, 2, 0, 0});
    list.push_back(reorder::primitive_desc(cpu(), part, cpu(), Desc({2, 6, 9, 7}, Type::s8, Tag::nChw16c)));
    add<concat>(list, 1, std::vector{image(), plain({2, 1, 9, 7})});
    const auto hint = add<shuffle_forward>(list, training, image(), image(), 1, 3);
    add<shuffle_backward>(list, image(), image(), 1, 3, hint);
}

// Two layers in both directions, over 3 steps of 2 samples with 4 channels.
struct Recurrent {
    Recurrent(memory::dim gates, memory::dim biases)
        : weights(any({2, 2, 4, gates, 4})), bias(plain({2, 2, biases, 4})) {}

    rnn_direction direction = rnn_direction::bidirectional_sum;
    Desc layer = plain({3, 2, 4}), state = plain({2, 2, 2, 4}), weights, bias;
};

template <class Forward, class Backward>
void add_gru(List& list, memory::dim biases) {
    const auto [direction, layer, state, weights, bias] = Recurrent(3, biases);
    const auto hint =
        add<Forward>(list, training, direction, layer, state, weights, weights, bias, layer, Desc());
    add<Backward>(list, prop_kind::backward, direction, layer, state, weights, weights, bias, layer, Desc(),
                  layer, state, weights, weights, bias, layer, Desc(), hint);
}

template <class Forward, class Backward>
void add_augru(List& list, memory::dim biases) {
    constexpr auto direction = rnn_direction::unidirectional_left2right;
    const Desc layer = plain({3, 2, 4}), state = plain({1, 1, 2, 4}), attention = plain({3, 2, 1});
    const Desc weights = any({1, 1, 4, 3, 4}), bias = plain({1, 1, biases, 4});
    const auto hint = add<Forward>(list, training, direction, layer, state, attention, weights, weights, bias,
                                   layer, state);
    add<Backward>(list, prop_kind::backward, direction, layer, state, attention, weights, weights, bias,
                  layer, state, layer, state, attention, weights, weights, bias, layer, state, hint);
}

void add_vanilla_rnn(List& list) {
    constexpr auto relu = algorithm::eltwise_relu;
    const auto [direction, layer, state, weights, bias] = Recurrent(1, 1);
    const auto hint = add<vanilla_rnn_forward>(list, training, relu, direction, layer, state, weights,
                                               weights, bias, layer, state, 0.2F);
    add<vanilla_rnn_backward>(list, prop_kind::backward, relu, direction, layer, state, weights, weights,
                              bias, layer, state, layer, state, weights, weights, bias, layer, state, 0.2F,
                              hint);
}

// Peepholes, and a projection from 6 channels to 4.
void add_lstm(List& list) {
    constexpr auto direction = rnn_direction::bidirectional_concat;
    const Desc src = plain({3, 2, 5}), dst = plain({3, 2, 8}), state = plain({1, 2, 2, 4}),
               cell = plain({1, 2, 2, 6});
    const Desc layer_weights = any({1, 2, 5, 4, 6}), state_weights = any({1, 2, 4, 4, 6});
    const Desc peephole = plain({1, 2, 3, 6}), projection = any({1, 2, 6, 4}), bias = plain({1, 2, 4, 6});
    const auto hint = add<lstm_forward>(list, training, direction, src, state, cell, layer_weights,
                                        state_weights, peephole, projection, bias, dst, state, cell);
    add<lstm_backward>(list, prop_kind::backward, direction, src, state, cell, layer_weights, state_weights,
                       peephole, projection, bias, dst, state, cell, src, state, cell, layer_weights,
                       state_weights, peephole, projection, bias, dst, state, cell, hint);

    primitive_attr quantized;
    quantized.set_rnn_data_qparams(64, 128);
    quantized.set_rnn_weights_qparams(0, {31.5F});
    const Desc bytes = plain({3, 2, 4}, Type::u8), weights = any({1, 1, 4, 4, 4}, Type::s8);
    add<lstm_forward>(list, inference, rnn_direction::unidirectional_left2right, bytes, Desc(), Desc(),
                      weights, weights, plain({1, 1, 4, 4}), bytes, Desc(), Desc(), quantized);
}

void add_recurrent(List& list) {
    add_vanilla_rnn(list);
    add_lstm(list);
    add_gru<gru_forward, gru_backward>(list, 3);
    add_gru<lbr_gru_forward, lbr_gru_backward>(list, 4);
    add_augru<augru_forward, augru_backward>(list, 3);
    add_augru<lbr_augru_forward, lbr_augru_backward>(list, 4);
}

} // namespace

const engine& cpu() {
    static const engine instance(engine::kind::cpu, 0);
    return instance;
}

const std::vector<primitive_desc>& catalog() {
    static const List all = [] {
        List list;
        for (const auto family : {add_convolutions, add_products, add_attributes, add_elementwise,
                                  add_normalizations, add_windows, add_movement, add_recurrent})
            family(list);
        return list;
    }();
    return all;
}

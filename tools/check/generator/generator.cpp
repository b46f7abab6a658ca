#include "check/generator/generator.hpp"

#include "check/generator/layer.hpp"
#include "check/generator/primitives.hpp"

namespace plugdnn::check {
namespace {

// The most that a problem may have, over all of its tensors.
constexpr double small_elements = 20e3;
constexpr double medium_elements = 150e3;
constexpr double large_elements = 2e6;
constexpr double flops_per_element = 300;

harness::Random random_for(const Primitive& primitive, uint64_t seed, int number) {
    return {seed, uint64_t(primitive.kind) << 32 | number};
}

// Some primitives never come near a large budget, so the lower bound sinks with each try.
bool fills(const Budget& cost, const Budget& budget, int tries) {
    const double share = 1.0 / (16 + tries / 16.0);
    return cost.is_within(budget) && !cost.is_within({share * budget.elements, share * budget.flops});
}

} // namespace

std::span<const Primitive> generated_primitives() {
    static constexpr Primitive primitives[] = {
        {plugdnn_attention, "attention", "sdpa", draw_attention, draw_attention_layer},
        {dnnl_batch_normalization, "batch_normalization", "bnorm", draw_batch_normalization,
         draw_batch_normalization_layer},
        {dnnl_binary, "binary", "binary", draw_binary, draw_binary_layer},
        {plugdnn_brgemm, "brgemm", "brgemm", draw_brgemm},
        {dnnl_concat, "concat", "concat", draw_concat, draw_concat_layer},
        {dnnl_convolution, "convolution", "conv", draw_convolution, draw_convolution_layer},
        {dnnl_deconvolution, "deconvolution", "deconv", draw_deconvolution, draw_deconvolution_layer},
        {dnnl_eltwise, "eltwise", "eltwise", draw_eltwise, draw_eltwise_layer},
        {dnnl_group_normalization, "group_normalization", "gnorm", draw_group_normalization,
         draw_group_normalization_layer},
        {dnnl_inner_product, "inner_product", "ip", draw_inner_product, draw_inner_product_layer},
        {dnnl_layer_normalization, "layer_normalization", "lnorm", draw_layer_normalization,
         draw_layer_normalization_layer},
        {dnnl_lrn, "lrn", "lrn", draw_lrn, draw_lrn_layer},
        {dnnl_matmul, "matmul", "matmul", draw_matmul, draw_matmul_layer},
        {dnnl_pooling, "pooling", "pool", draw_pooling, draw_pooling_layer},
        {dnnl_prelu, "prelu", "prelu", draw_prelu, draw_prelu_layer},
        {dnnl_reduction, "reduction", "reduction", draw_reduction, draw_reduction_layer},
        {dnnl_reorder, "reorder", "reorder", draw_reorder, draw_reorder_layer},
        {dnnl_resampling, "resampling", "resampling", draw_resampling, draw_resampling_layer},
        {dnnl_rnn, "rnn", "rnn", draw_rnn, draw_rnn_layer},
        {dnnl_shuffle, "shuffle", "shuffle", draw_shuffle, draw_shuffle_layer},
        {dnnl_softmax, "softmax", "softmax", draw_softmax, draw_softmax_layer},
        {dnnl_sum, "sum", "sum", draw_sum, draw_sum_layer},
    };
    return primitives;
}

std::string generate_problem(const Primitive& primitive, uint64_t seed, int number, bool is_long) {
    // Most are small. Every so often one may be large enough to be cut into blocks and shared among threads.
    const bool is_large = is_long && number % 16 == 0;
    double elements = number % 8 == 0 ? medium_elements : small_elements;
    if (is_large) elements = large_elements;
    harness::Random random = random_for(primitive, seed, number);
    while (true) {
        Draft draft(random, is_large ? Sizes::large : Sizes::small);
        primitive.draw(draft);
        if (draft.cost().is_within({elements, flops_per_element * elements}))
            return draft.line(primitive.name);
    }
}

std::string generate_stretched_problem(const Primitive& primitive, uint64_t seed, int number,
                                       const Budget& budget) {
    harness::Random random = random_for(primitive, seed, number);
    for (int tries = 0;; ++tries) {
        Draft draft(random, Sizes::stretched);
        primitive.draw(draft);
        if (fills(draft.cost(), budget, tries)) return draft.line(primitive.name);
    }
}

std::string generate_layer(const Primitive& primitive, uint64_t seed, int number, const Budget& budget) {
    harness::Random random = random_for(primitive, seed, number);
    for (int tries = 0;; ++tries) {
        Layer layer(random);
        primitive.draw_layer(layer);
        if (fills(layer.cost(), budget, tries)) return layer.line(primitive.short_name);
    }
}

} // namespace plugdnn::check

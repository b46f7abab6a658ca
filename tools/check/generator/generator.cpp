#include "check/generator/generator.hpp"

#include "check/generator/primitives.hpp"

namespace plugdnn::check {
namespace {

// The most that a problem may have, over all of its tensors.
constexpr double small_elements = 20e3;
constexpr double medium_elements = 150e3;
constexpr double large_elements = 2e6;
constexpr double flops_per_element = 300;

} // namespace

std::span<const Primitive> generated_primitives() {
    static constexpr Primitive primitives[] = {
        {dnnl_batch_normalization, "batch_normalization", "bnorm", draw_batch_normalization},
        {dnnl_binary, "binary", "binary", draw_binary},
        {plugdnn_brgemm, "brgemm", "brgemm", draw_brgemm},
        {dnnl_concat, "concat", "concat", draw_concat},
        {dnnl_convolution, "convolution", "conv", draw_convolution},
        {dnnl_deconvolution, "deconvolution", "deconv", draw_deconvolution},
        {dnnl_eltwise, "eltwise", "eltwise", draw_eltwise},
        {dnnl_group_normalization, "group_normalization", "gnorm", draw_group_normalization},
        {dnnl_inner_product, "inner_product", "ip", draw_inner_product},
        {dnnl_layer_normalization, "layer_normalization", "lnorm", draw_layer_normalization},
        {dnnl_lrn, "lrn", "lrn", draw_lrn},
        {dnnl_matmul, "matmul", "matmul", draw_matmul},
        {dnnl_pooling, "pooling", "pool", draw_pooling},
        {dnnl_prelu, "prelu", "prelu", draw_prelu},
        {dnnl_reduction, "reduction", "reduction", draw_reduction},
        {dnnl_reorder, "reorder", "reorder", draw_reorder},
        {dnnl_resampling, "resampling", "resampling", draw_resampling},
        {dnnl_rnn, "rnn", "rnn", draw_rnn},
        {dnnl_shuffle, "shuffle", "shuffle", draw_shuffle},
        {dnnl_softmax, "softmax", "softmax", draw_softmax},
        {dnnl_sum, "sum", "sum", draw_sum},
    };
    return primitives;
}

std::string generate_problem(const Primitive& primitive, uint64_t seed, int number, bool is_long) {
    // Most are small. Every so often one may be large enough to be cut into blocks and shared among threads.
    const bool is_large = is_long && number % 16 == 0;
    double elements = number % 8 == 0 ? medium_elements : small_elements;
    if (is_large) elements = large_elements;
    harness::Random random(seed, uint64_t(primitive.kind) << 32 | number);
    while (true) {
        Draft draft(random, is_large);
        primitive.draw(draft);
        if (draft.fits(elements, flops_per_element * elements)) return draft.line(primitive.name);
    }
}

} // namespace plugdnn::check

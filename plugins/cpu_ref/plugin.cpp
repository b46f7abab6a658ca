// cpu_ref: every primitive, for every type, layout and attribute, computed in double precision.
#include <plugdnn/sdk.hpp>
#include <plugdnn/sdk/encodings.hpp>
#include <plugdnn/sdk/lowering/attention.hpp>
#include <plugdnn/sdk/lowering/convolution.hpp>
#include <plugdnn/sdk/lowering/matrix_product.hpp>
#include <plugdnn/sdk/lowering/recurrent.hpp>
#include <plugdnn/sdk/random.hpp>

#include "primitives/primitives.hpp"

namespace plugdnn::reference {
namespace {

using Compute = void (*)(const Execution&);

constexpr std::array<std::pair<dnnl_primitive_kind_t, Compute>, 22> primitives{{
    {dnnl_batch_normalization, compute_normalization},
    {dnnl_binary, compute_binary},
    {dnnl_concat, compute_concat},
    {dnnl_convolution, compute_convolution},
    {dnnl_deconvolution, compute_convolution},
    {dnnl_eltwise, compute_eltwise},
    {dnnl_group_normalization, compute_normalization},
    {dnnl_inner_product, compute_inner_product},
    {dnnl_layer_normalization, compute_normalization},
    {dnnl_lrn, compute_lrn},
    {dnnl_matmul, compute_matmul},
    {dnnl_pooling, compute_pooling},
    {dnnl_prelu, compute_prelu},
    {dnnl_reduction, compute_reduction},
    {dnnl_reorder, compute_reorder},
    {dnnl_resampling, compute_resampling},
    {dnnl_rnn, compute_rnn},
    {dnnl_shuffle, compute_shuffle},
    {dnnl_softmax, compute_softmax},
    {dnnl_sum, compute_sum},
    {plugdnn_attention, compute_attention},
    {plugdnn_brgemm, compute_brgemm},
}};

constexpr uint32_t all_features = features::post_ops | features::quantization | features::randomness |
                                  plugdnn_feature_depthwise | plugdnn_feature_rnn_quantization |
                                  plugdnn_feature_empty_tensors | plugdnn_feature_mx_types |
                                  plugdnn_feature_dynamic_scales | features::encodings;

class Naive : public Kernel {
public:
    explicit Naive(Compute compute) : compute_(compute) {}
    void execute(const Execution& execution) const override {
        const ProblemView problem = execution.problem();
        if (!problem.has_feature(features::encodings)) return compute_(execution);
        if (problem.has_feature(plugdnn_feature_grouped)) return compute_grouped_matmul(execution);
        if (problem.kind() == dnnl_matmul && problem.has_feature(plugdnn_feature_sparse))
            return compute_sparse_matmul(execution);
        compute_decoded(execution, compute_);
    }

private:
    Compute compute_;
};

// Rank zero where the backward pass needs nothing kept.
Tensor workspace_of(ProblemView problem) {
    const Shape result = shape_of(problem[DNNL_ARG_DST]);
    if (problem.algorithm() == dnnl_pooling_max) {
        const Dim places = volume(shape_of(problem[DNNL_ARG_SRC]).subspan(2));
        return row_major(result, places <= INT32_MAX ? dnnl_s32 : dnnl_f64);
    }
    if (problem.kind() == dnnl_rnn) return row_major({1}, dnnl_u8); // Unused, but programs expect one.
    const bool fuses_relu = problem.kind() == dnnl_batch_normalization &&
                            problem.has_flag(dnnl_fuse_norm_relu | dnnl_fuse_norm_add_relu);
    return fuses_relu ? row_major(result, dnnl_u8) : no_tensor;
}

double flops_of(ProblemView problem) {
    const dnnl_primitive_kind_t kind = problem.kind();
    if (is_one_of(kind, dnnl_convolution, dnnl_deconvolution)) return Convolution(problem).flops();
    if (kind == dnnl_matmul && problem.has_feature(plugdnn_feature_sparse)) {
        constexpr double slowness = 4; // of sums that are not in tiles
        const Tensor &source = problem[DNNL_ARG_SRC], &weights = problem[DNNL_ARG_WEIGHTS];
        return 2 * slowness *
               (is_sparse(source) ? double(nonzeros_of(source)) * double(weights.dims[1])
                                  : double(nonzeros_of(weights)) * double(source.dims[0]));
    }
    if (problem.has_feature(plugdnn_feature_grouped))
        return 2 * double(volume(problem[DNNL_ARG_SRC])) * double(shape_of(problem[DNNL_ARG_DST]).back());
    if (is_one_of(kind, dnnl_matmul, dnnl_inner_product)) return MatrixProduct(problem).flops();
    if (kind == plugdnn_attention) return Attention(problem).flops() * (problem.is_backward() ? 3 : 1);
    return kind == dnnl_rnn ? Recurrence(problem).flops() * (problem.is_backward() ? 4 : 1) : 0;
}

double estimate(ProblemView problem, int threads) {
    constexpr double per_call = 1e-6, per_element = 4e-9, per_flop = 1.5e-10;
    double elements = 0;
    for (const Argument& argument : problem.arguments())
        elements +=
            double(is_sparse(*argument.tensor) ? nonzeros_of(*argument.tensor) : volume(*argument.tensor));
    return per_call + (elements * per_element + flops_of(problem) * per_flop) / threads;
}

Outcome plan(const Planner& planner, Compute compute) {
    const ProblemView problem = planner.problem();
    planner.choose_default_layouts();
    if (problem.is_training())
        if (const Tensor workspace = workspace_of(problem); workspace.rank > 0)
            planner.keep_workspace(workspace, 1);
    planner.book_scratch(byte_span(intermediate_of(problem)) + byte_span(unscaled_result_of(problem)) +
                         encoding_scratch_bytes(problem));
    planner.estimate_seconds(estimate(problem, planner.threads()));
    return std::make_unique<Naive>(compute);
}

} // namespace
} // namespace plugdnn::reference

PLUGDNN_PLUGIN(plugin) {
    using namespace plugdnn::reference;
    for (const auto& [kind, compute] : primitives)
        plugin.add(kind, "naive", all_features,
                   [compute = compute](const plugdnn::Planner& planner) { return plan(planner, compute); });
}

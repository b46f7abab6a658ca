// The ranked list of cpu_jit. Each implementation is listed once for each instruction set, widest first.

#include <plugdnn/sdk/plugin.hpp>

#include "attention/attention.hpp"
#include "compose/randomness.hpp"
#include "compose/scratch_limit.hpp"
#include "convolution/primitives.hpp"
#include "empty.hpp"
#include "exactness.hpp"
#include "math/rounding.hpp"
#include "matmul/matmul.hpp"
#include "reorder/primitives.hpp"
#include "rnn/rnn.hpp"
#include "sparse/primitives.hpp"
#include "stream/primitives.hpp"
#include "vector/amx.hpp"
#include "vector/code.hpp"
#include "window/window.hpp"

namespace plugdnn::jit {
namespace {

class RankedList {
public:
    using Plan = Outcome (*)(const Planner&, const Machine&);

    explicit RankedList(PluginBuilder& plugin) : plugin_(plugin), machines_(host_machines(host().max_isa)) {
        if (machines_.empty())
            throw Error(dnnl_unimplemented, "it needs AVX2, which ONEDNN_MAX_CPU_ISA rules out");
        // Where generated code is forbidden, fail now, so that the next plugin gets the work.
        find_or_generate(machines_.front(), nullptr, {}, [] {});
        if (machines_.front().amx) plugin.on_release_of_hardware_context(release_amx);
    }

    void add(std::initializer_list<dnnl_primitive_kind_t> kinds, const std::string& name, uint32_t features,
             Plan plan) {
        for (const dnnl_primitive_kind_t kind : kinds) {
            for (const Machine& machine : machines_) {
                plugin_.add(kind, name + ":" + machine.name, features,
                            [=](const Planner& planner) -> Outcome {
                                const NearestRounding nearest; // A plan is kept for callers in any mode.
                                return with_safe_rounding(
                                    planner, plan(planner, machine.with_cores(planner.threads())));
                            });
            }
        }
    }

    void add_empty(std::initializer_list<dnnl_primitive_kind_t> kinds) {
        for (const dnnl_primitive_kind_t kind : kinds)
            plugin_.add(kind, "empty",
                        features::post_ops | features::quantization | features::randomness |
                            plugdnn_feature_empty_tensors | plugdnn_feature_mx_types,
                        plan_empty);
    }

private:
    PluginBuilder& plugin_;
    std::vector<Machine> machines_;
};

void list_implementations(RankedList list) {
    // Matrix products
    list.add(
        {dnnl_matmul, dnnl_inner_product}, "brgemm",
        product_features | features::randomness | plugdnn_feature_empty_tensors | plugdnn_feature_mx_types,
        as_product<exact<plan_matmul>>);
    list.add({dnnl_matmul}, "dynamic_scales",
             product_features | plugdnn_feature_mx_types | plugdnn_feature_dynamic_scales,
             within_scratch_limit<plan_dynamically_scaled>);
    list.add({plugdnn_brgemm}, "brgemm", product_features, plan_ukernel);
    list.add({dnnl_matmul}, "sparse", features::post_ops | plugdnn_feature_sparse, plan_sparse_matmul);
    list.add({dnnl_matmul}, "packed", product_features | plugdnn_feature_packed,
             made_of<plan_packed_matmul, exact<plan_matmul>>);
    list.add({dnnl_matmul}, "grouped", product_features | plugdnn_feature_mx_types | plugdnn_feature_grouped,
             made_of<plan_grouped_matmul, exact<plan_matmul>>);

    // Convolutions
    list.add({dnnl_convolution}, "winograd", features::post_ops | plugdnn_feature_opaque_layouts,
             within_scratch_limit<plan_winograd>);
    list.add({dnnl_convolution, dnnl_deconvolution}, "depthwise", product_features | features::randomness,
             as_product<exact<plan_depthwise>>);
    list.add({dnnl_convolution, dnnl_deconvolution}, "direct",
             product_features | features::randomness | plugdnn_feature_mx_types,
             as_product<exact<plan_direct_convolution>>);
    list.add({dnnl_convolution}, "chain", product_features | plugdnn_feature_depthwise,
             within_scratch_limit<exact<plan_convolution_chain>>);

    // Attention
    list.add({plugdnn_attention}, "flash", features::quantization, attention::plan);

    // Recurrent networks
    list.add({dnnl_rnn}, "recurrent", plugdnn_feature_rnn_quantization, plan_rnn);

    // Element-wise operations, normalizations and reductions
    list.add({dnnl_eltwise}, "stream", features::post_ops | features::randomness,
             with_randomness<stream::plan_elementwise>);
    list.add({dnnl_binary}, "stream", stream::post_ops_and_scales, stream::plan_elementwise);
    list.add({dnnl_prelu}, "stream", features::post_ops, stream::plan_elementwise);
    list.add({dnnl_sum}, "stream", features::none, stream::plan_elementwise);
    list.add({dnnl_reduction}, "stream", features::post_ops, stream::plan_reduction);
    list.add({dnnl_softmax}, "stream", stream::post_ops_and_scales | features::randomness,
             with_randomness<stream::plan_softmax>);
    list.add({dnnl_batch_normalization, dnnl_layer_normalization, dnnl_group_normalization}, "stream",
             stream::post_ops_and_scales, stream::plan_normalization);

    // Windows
    list.add({dnnl_pooling}, "window", features::post_ops, plan_pooling);
    list.add({dnnl_resampling}, "window", features::post_ops, plan_resampling);
    list.add({dnnl_lrn}, "window", features::none, plan_lrn);

    // Copies
    list.add({dnnl_reorder}, "copy", features::quantization | plugdnn_feature_sum | plugdnn_feature_mx_types,
             plan_reorder);
    list.add({dnnl_reorder}, "weights_transform", plugdnn_feature_opaque_layouts, plan_winograd_reorder);
    list.add({dnnl_reorder}, "sparse",
             features::quantization | plugdnn_feature_sum | plugdnn_feature_sparse | plugdnn_feature_packed,
             plan_encoding_reorder);
    list.add({dnnl_concat}, "copy", uint32_t{plugdnn_feature_scales} | plugdnn_feature_empty_tensors,
             plan_concat);
    list.add({dnnl_shuffle}, "copy", features::none, plan_shuffle);

    list.add_empty({dnnl_eltwise, dnnl_binary, dnnl_prelu, dnnl_sum, dnnl_reduction, dnnl_softmax,
                    dnnl_batch_normalization, dnnl_layer_normalization, dnnl_group_normalization,
                    dnnl_pooling, dnnl_resampling, dnnl_lrn, dnnl_reorder, dnnl_shuffle, dnnl_convolution,
                    dnnl_deconvolution, plugdnn_attention});
}

} // namespace
} // namespace plugdnn::jit

PLUGDNN_PLUGIN(plugin) { plugdnn::jit::list_implementations(plugdnn::jit::RankedList(plugin)); }

#include "graph/passes/passes.hpp"

namespace plugdnn::core::graph {

void optimize(Flow& flow, const Optimization& options) {
    if (flow.allows(plugdnn_graph_pass_formulas)) find_formulas(flow);
    if (flow.allows(plugdnn_graph_pass_attention)) {
        find_attention(flow, options.may_assume);
        find_attention_backward(flow, options.may_assume);
    }
    expand_softmax(flow);
    if (flow.allows(plugdnn_graph_pass_quantization)) fold_quantization(flow);
    if (flow.allows(plugdnn_graph_pass_views)) skip_unread_rows(flow);
    if (flow.allows(plugdnn_graph_pass_folding)) fold_into_products(flow);
    if (flow.allows(plugdnn_graph_pass_post_ops)) fuse_post_ops(flow);
    // Products that got post-ops of their own stay apart.
    if (flow.allows(plugdnn_graph_pass_merging)) merge_products(flow);
    if (options.weights != dnnl_data_type_undef) quantize_weights(flow, options.weights);
}

} // namespace plugdnn::core::graph

// A plugin with private data: a weights layout for matmul, and a workspace for max pooling.
#include <plugdnn/sdk.hpp>
#include <plugdnn/sdk/nested.hpp>

namespace {

using namespace plugdnn;

constexpr int workspace_format = 42;

class Steps : public Kernel {
public:
    explicit Steps(std::function<void(const Execution&)> steps) : steps_(std::move(steps)) {}
    void execute(const Execution& execution) const override { steps_(execution); }

private:
    std::function<void(const Execution&)> steps_;
};

Outcome idle() {
    return std::make_unique<Steps>([](const Execution&) {});
}

// The private layout is column-major, which a nested reorder can make and read.
Tensor revealed(const Tensor& tensor) { return is_opaque(tensor) ? *with_tag(tensor, "ba") : tensor; }

Outcome plan_reorder(const Planner& planner) {
    const ProblemView problem = planner.problem();
    auto nested = NestedReorder::plan(planner, revealed(problem[DNNL_ARG_FROM]),
                                      revealed(problem[DNNL_ARG_TO]), "cpu_ref");
    if (!nested) return planner.decline("no nested reorder");
    return std::make_unique<Steps>(
        [reorder = std::make_shared<NestedReorder>(std::move(*nested))](const Execution& execution) {
            (*reorder)(execution, execution.data(DNNL_ARG_FROM), execution.data(DNNL_ARG_TO));
        });
}

Outcome plan_matmul(const Planner& planner) {
    const Tensor& weights = planner.problem()[DNNL_ARG_WEIGHTS];
    planner.choose_layout(DNNL_ARG_WEIGHTS,
                          with_opaque_layout(weights, bytes_of(weights.type, volume(weights)), {1}));
    planner.choose_default_layouts();
    return std::make_unique<Steps>(
        [](const Execution&) { throw std::runtime_error("the accelerator is on fire"); });
}

Outcome plan_pooling(const Planner& planner) {
    if (planner.problem().is_backward() && planner.problem()->workspace_format != workspace_format)
        return planner.decline("a foreign workspace");
    if (planner.problem().is_training()) planner.keep_workspace(row_major({7}, dnnl_u8), workspace_format);
    planner.choose_default_layouts();
    return idle();
}

} // namespace

PLUGDNN_PLUGIN(plugin) {
    plugin.add(dnnl_reorder, "pack", plugdnn_feature_opaque_layouts, plan_reorder);
    plugin.add(dnnl_matmul, "forgetful", features::none, [](const Planner&) { return idle(); });
    plugin.add(dnnl_matmul, "packed", plugdnn_feature_opaque_layouts, plan_matmul);
    plugin.add(dnnl_pooling, "window", features::none, plan_pooling);
}

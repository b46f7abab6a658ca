#include "empty.hpp"

#include <plugdnn/sdk/values.hpp>

namespace plugdnn::jit {
namespace {

class ClearOutputs final : public Kernel {
    void execute(const Execution& execution) const override {
        for (const Argument& argument : execution.problem().arguments()) {
            const Tensor& tensor = *argument.tensor;
            if (!(argument.access & plugdnn_write) || volume(tensor) == 0) continue;
            Index index{};
            do {
                store_value(execution.data(argument.id), tensor.type, offset_of(tensor, index), 0);
            } while (advance(index, shape_of(tensor)));
        }
    }
};

} // namespace

Outcome plan_empty(const Planner& planner) {
    const ProblemView problem = planner.problem();
    const Tensor& result = problem[problem.primal_or_gradient(DNNL_ARG_DST)];
    if (volume(result) > 0) return planner.decline("it takes only empty results");
    planner.choose_default_layouts();
    // Programs expect one wherever the problem would have one with elements.
    const bool has_workspace = problem.algorithm() == dnnl_pooling_max ||
                               (problem.kind() == dnnl_batch_normalization &&
                                problem.has_flag(dnnl_fuse_norm_relu | dnnl_fuse_norm_add_relu));
    if (has_workspace && problem.is_training())
        planner.keep_workspace(row_major(shape_of(result), dnnl_u8), 0);
    return std::make_unique<ClearOutputs>();
}

} // namespace plugdnn::jit

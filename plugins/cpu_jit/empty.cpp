#include "empty.hpp"

#include <cmath>
#include <plugdnn/sdk/lowering/attention.hpp>
#include <plugdnn/sdk/values.hpp>

namespace plugdnn::jit {
namespace {

bool has_no_keys(ProblemView problem) {
    return problem.kind() == plugdnn_attention && Attention(problem).keys == 0;
}

// What an output that does have elements is filled with.
double empty_sum(ProblemView problem, int id) {
    if (!has_no_keys(problem) || problem.is_backward()) return 0;
    if (id == PLUGDNN_ARG_STATISTICS) return -HUGE_VAL;
    return Attention(problem).zeroes_empty_rows ? 0 : NAN;
}

class FillOutputs final : public Kernel {
    void execute(const Execution& execution) const override {
        for (const Argument& argument : execution.problem().arguments()) {
            const Tensor& tensor = *argument.tensor;
            if (!(argument.access & plugdnn_write) || volume(tensor) == 0) continue;
            const double value = empty_sum(execution.problem(), argument.id);
            Index index{};
            do {
                store_value(execution.data(argument.id), tensor.type, offset_of(tensor, index), value);
            } while (advance(index, shape_of(tensor)));
        }
    }
};

} // namespace

Outcome plan_empty(const Planner& planner) {
    const ProblemView problem = planner.problem();
    const Tensor& result = problem[problem.primal_or_gradient(DNNL_ARG_DST)];
    if (volume(result) > 0 && !has_no_keys(problem)) return planner.decline("it takes only empty results");
    planner.choose_default_layouts();
    // Programs expect one wherever the problem would have one with elements.
    const bool has_workspace = problem.algorithm() == dnnl_pooling_max ||
                               (problem.kind() == dnnl_batch_normalization &&
                                problem.has_flag(dnnl_fuse_norm_relu | dnnl_fuse_norm_add_relu));
    if (has_workspace && problem.is_training())
        planner.keep_workspace(row_major(shape_of(result), dnnl_u8), 0);
    return std::make_unique<FillOutputs>();
}

} // namespace plugdnn::jit

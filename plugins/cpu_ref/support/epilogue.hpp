// The way of a result into memory: stored = post_ops(dropout(result)) / scale + zero point.
#pragma once

#include <vector>

#include "support/loops.hpp"

namespace plugdnn::reference {

class Epilogue {
public:
    // Into argument `id`, after all of the problem's post-ops.
    explicit Epilogue(const Execution& execution, int id = DNNL_ARG_DST);
    // Into `target`, after some of the post-ops.
    Epilogue(const Execution& execution, const Operand& target, Range post_ops);

    // For one group of a grouped matmul, whose operands may have a value for each.
    Epilogue of_group(const Execution& execution, Dim group) const;

    const View& target() const { return target_.values; }
    // Uses `values` as its working space.
    void store(const Run& run, double* values) const;

private:
    struct Step {
        PostOp post_op;
        View operand;
        View condition;

        void apply(const Run& run, double* values) const;
    };

    Operand target_;
    std::optional<Dropout> dropout_;
    View dropout_mask_;
    std::vector<Step> steps_;
};

// values = values `algorithm` operand. Only a select reads the condition.
void apply_binary(dnnl_alg_kind_t algorithm, const Run& run, double* values, const Values& operand,
                  const View& condition);

// Computes all of an output in parallel, as `values_of(run)`.
template <class Function>
void compute_runs(const Execution& execution, const Epilogue& output, const Function& values_of) {
    for_each_run(execution, output.target(),
                 [&](const Run& run) { output.store(run, values_of(run).begin()); });
}

// The same, as `value_at(index)`.
template <class Function>
void compute_elements(const Execution& execution, const Epilogue& output, const Function& value_at) {
    compute_runs(execution, output, [&](const Run& run) {
        Values values(run.size);
        for (Dim i = 0; i < run.size; ++i) values[i] = value_at(run[i]);
        return values;
    });
}

} // namespace plugdnn::reference

// Eltwise, binary, PReLU and sum: each element of the result comes from the same element of the inputs.
#include <plugdnn/sdk/functions.hpp>

#include "primitives/primitives.hpp"
#include "support/epilogue.hpp"

namespace plugdnn::reference {
namespace {

void prelu_backward(const Execution& execution, const View& source, const View& weights) {
    const View gradient(execution, DNNL_ARG_DIFF_DST);
    // The weights come first, because the source's gradient may overwrite `gradient`.
    sum_into(execution, View(execution, DNNL_ARG_DIFF_WEIGHTS), source, [&](const Run& run) {
        Values terms = gradient.load(run);
        const Values x = source.load(run);
        for (Dim i = 0; i < run.size; ++i) terms[i] = x[i] > 0 ? 0 : terms[i] * x[i];
        return terms;
    });
    compute_runs(execution, Epilogue(execution, DNNL_ARG_DIFF_SRC), [&](const Run& run) {
        Values values = gradient.load(run);
        const Values x = source.load(run);
        const Values weight = weights.load(run);
        for (Dim i = 0; i < run.size; ++i) values[i] *= x[i] > 0 ? 1 : weight[i];
        return values;
    });
}

} // namespace

void compute_eltwise(const Execution& execution) {
    const ProblemView problem = execution.problem();
    const Activation activation{problem.algorithm(), problem.parameters().alpha, problem.parameters().beta};
    const View data(execution, problem.has(DNNL_ARG_SRC) ? DNNL_ARG_SRC : DNNL_ARG_DST);
    if (!problem.is_backward()) {
        return compute_runs(execution, Epilogue(execution), [&](const Run& run) {
            Values values = data.load(run);
            for (double& value : values) value = activation(value);
            return values;
        });
    }
    const View gradient(execution, DNNL_ARG_DIFF_DST);
    compute_runs(execution, Epilogue(execution, DNNL_ARG_DIFF_SRC), [&](const Run& run) {
        Values values = gradient.load(run);
        const Values x = data.load(run);
        for (Dim i = 0; i < run.size; ++i) values[i] *= activation.slope(x[i]);
        return values;
    });
}

void compute_binary(const Execution& execution) {
    const Operand first(execution, DNNL_ARG_SRC_0);
    const Operand second(execution, DNNL_ARG_SRC_1);
    const View condition(execution, DNNL_ARG_SRC_2);
    compute_runs(execution, Epilogue(execution), [&](const Run& run) {
        Values values = first.load(run);
        apply_binary(execution.problem().algorithm(), run, values.begin(), second.load(run), condition);
        return values;
    });
}

void compute_prelu(const Execution& execution) {
    const View source(execution, DNNL_ARG_SRC);
    const View weights(execution, DNNL_ARG_WEIGHTS);
    if (execution.problem().is_backward()) return prelu_backward(execution, source, weights);
    compute_runs(execution, Epilogue(execution), [&](const Run& run) {
        Values values = source.load(run);
        const Values weight = weights.load(run);
        for (Dim i = 0; i < run.size; ++i) values[i] = prelu(values[i], weight[i]);
        return values;
    });
}

void compute_sum(const Execution& execution) {
    const ProblemView problem = execution.problem();
    std::vector<View> sources;
    for (int number = 0, count = problem.source_count(); number < count; ++number)
        sources.emplace_back(execution, DNNL_ARG_MULTIPLE_SRC + number);
    compute_runs(execution, Epilogue(execution), [&](const Run& run) {
        Values sums(run.size, 0);
        for (size_t number = 0; number < sources.size(); ++number) {
            const Values terms = sources[number].load(run);
            for (Dim i = 0; i < run.size; ++i) sums[i] += problem->sum_scales[number] * terms[i];
        }
        return sums;
    });
}

} // namespace plugdnn::reference

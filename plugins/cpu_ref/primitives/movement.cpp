// Reorder, concat and shuffle: the same values in other places.
#include "primitives/primitives.hpp"
#include "rnn/quantization.hpp"
#include "support/epilogue.hpp"

namespace plugdnn::reference {
namespace {

// A reorder with an RNN's attributes makes that RNN's integer weights or data.
void quantize_for_rnn(const Execution& execution) {
    const ProblemView problem = execution.problem();
    const View source(execution, DNNL_ARG_FROM);
    const Tensor& target = problem[DNNL_ARG_TO];
    const plugdnn_rnn_scales given =
        target.rank == 5 ? problem->rnn_weights_scales : problem->rnn_projection_scales;
    const bool is_weights = target.rank >= 4 && target.type == dnnl_s8 && given.count > 0;
    const View scales =
        is_weights ? weight_scales(given, target) : View(no_tensor, nullptr).or_else(problem->rnn_data_scale);
    const double shift = is_weights ? 0 : problem->rnn_data_shift;
    compute_runs(execution, Epilogue(execution), [&](const Run& run) {
        Values values = source.load(run);
        const Values scale = scales.load(run);
        for (Dim i = 0; i < run.size; ++i) values[i] = scale[i] * values[i] + shift;
        return values;
    });
}

} // namespace

void compute_reorder(const Execution& execution) {
    const ProblemView problem = execution.problem();
    if (problem.has_feature(plugdnn_feature_rnn_quantization) && is_integer(problem[DNNL_ARG_TO].type) &&
        !is_integer(problem[DNNL_ARG_FROM].type))
        return quantize_for_rnn(execution);
    const Operand source(execution, DNNL_ARG_FROM);
    compute_runs(execution, Epilogue(execution), [&](const Run& run) { return source.load(run); });
}

void compute_concat(const Execution& execution) {
    const int axis = execution.problem().parameters().axis;
    const Epilogue output(execution);
    Dim filled = 0;
    for (int number = 0, count = execution.problem().source_count(); number < count; ++number) {
        const Operand source(execution, DNNL_ARG_MULTIPLE_SRC + number);
        for_each_run(execution, source.values, [&](const Run& run) {
            Run target = run;
            target.start[axis] += filled;
            output.store(target, source.load(run).begin());
        });
        filled += source.values.shape()[axis];
    }
}

// The axis, read as a matrix with rows of `group_size`, is transposed. The gradient goes the other way.
void compute_shuffle(const Execution& execution) {
    const ProblemView problem = execution.problem();
    const bool is_backward = problem.is_backward();
    const View source(execution, is_backward ? DNNL_ARG_DIFF_DST : DNNL_ARG_SRC);
    const int axis = problem.parameters().axis;
    Dim columns = problem.parameters().group_size;
    Dim rows = source.shape()[axis] / columns;
    if (is_backward) std::swap(rows, columns);
    compute_elements(execution, Epilogue(execution, is_backward ? DNNL_ARG_DIFF_SRC : DNNL_ARG_DST),
                     [&](Index index) {
                         index[axis] = index[axis] % rows * columns + index[axis] / rows;
                         return source[index];
                     });
}

} // namespace plugdnn::reference

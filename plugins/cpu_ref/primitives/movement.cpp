// Reorder, concat and shuffle: the same values in other places.
#include "primitives/primitives.hpp"
#include "support/epilogue.hpp"

namespace plugdnn::reference {

void compute_reorder(const Execution& execution) {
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

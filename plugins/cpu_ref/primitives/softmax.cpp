#include <plugdnn/sdk/functions.hpp>

#include "primitives/primitives.hpp"
#include "support/epilogue.hpp"

namespace plugdnn::reference {
namespace {

void for_each_line(const Execution& execution, const View& data, Body<Box> body) {
    const int axis = execution.problem().parameters().axis;
    Index size = unit_size();
    size[axis] = data.shape()[axis];
    for_each_box(execution, data.shape(), size, body);
}

void forward(const Execution& execution, bool is_log) {
    const Operand operand(execution, DNNL_ARG_SRC);
    const View& source = operand.values;
    const Epilogue output(execution);
    for_each_line(execution, source, [&](const Box& line) {
        double largest = -HUGE_VAL;
        for_each_run(line, source, [&](const Run& run) {
            for (const double x : source.load(run)) largest = maximum(largest, x);
        });
        double total = 0;
        for_each_run(line, source, [&](const Run& run) {
            for (const double x : source.load(run)) total += std::exp(x - largest);
        });
        const double log_total = std::log(total);
        for_each_run(line, source, [&](const Run& run) {
            Values values = source.load(run);
            const Values scale = operand.scales.load(run); // oneDNN applies it to the result.
            for (Dim i = 0; i < run.size; ++i) {
                const double x = values[i] - largest;
                values[i] = scale[i] * (is_log ? x - log_total : std::exp(x) / total);
            }
            output.store(run, values.begin());
        });
    });
}

void backward(const Execution& execution, bool is_log) {
    const View result(execution, DNNL_ARG_DST);
    const View gradient(execution, DNNL_ARG_DIFF_DST);
    const View output(execution, DNNL_ARG_DIFF_SRC);
    for_each_line(execution, result, [&](const Box& line) {
        double total = 0;
        for_each_run(line, result, [&](const Run& run) {
            const Values y = result.load(run);
            const Values dy = gradient.load(run);
            for (Dim i = 0; i < run.size; ++i) total += is_log ? dy[i] : dy[i] * y[i];
        });
        for_each_run(line, result, [&](const Run& run) {
            const Values y = result.load(run);
            Values dy = gradient.load(run);
            for (Dim i = 0; i < run.size; ++i)
                dy[i] = is_log ? dy[i] - std::exp(y[i]) * total : y[i] * (dy[i] - total);
            output.store(run, dy.data());
        });
    });
}

} // namespace

void compute_softmax(const Execution& execution) {
    const ProblemView problem = execution.problem();
    (problem.is_backward() ? backward : forward)(execution, problem.algorithm() == dnnl_softmax_log);
}

} // namespace plugdnn::reference

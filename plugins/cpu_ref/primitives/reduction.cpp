#include <plugdnn/sdk/functions.hpp>

#include "primitives/primitives.hpp"
#include "support/epilogue.hpp"

namespace plugdnn::reference {
namespace {

struct Reduction {
    dnnl_alg_kind_t algorithm;
    double p;
    double epsilon;

    double initial() const {
        if (algorithm == dnnl_reduction_max) return -HUGE_VAL;
        if (algorithm == dnnl_reduction_min) return HUGE_VAL;
        return algorithm == dnnl_reduction_mul ? 1 : 0;
    }

    double include(double partial, double x) const {
        switch (algorithm) {
            case dnnl_reduction_max: return maximum(partial, x);
            case dnnl_reduction_min: return minimum(partial, x);
            case dnnl_reduction_mul: return partial * x;
            case dnnl_reduction_sum:
            case dnnl_reduction_mean: return partial + x;
            default: return partial + std::pow(std::abs(x), p);
        }
    }

    double finish(double total, Dim count) const {
        switch (algorithm) {
            case dnnl_reduction_mean: return total / double(count);
            case dnnl_reduction_norm_lp_max: return std::pow(maximum(total, epsilon), 1 / p);
            case dnnl_reduction_norm_lp_sum: return std::pow(total + epsilon, 1 / p);
            case dnnl_reduction_norm_lp_power_p_max: return maximum(total, epsilon);
            case dnnl_reduction_norm_lp_power_p_sum: return total + epsilon;
            default: return total;
        }
    }
};

} // namespace

void compute_reduction(const Execution& execution) {
    const ProblemView problem = execution.problem();
    const Reduction reduction{problem.algorithm(), problem.parameters().p, problem.parameters().epsilon};
    const View source(execution, DNNL_ARG_SRC);
    const Epilogue output(execution);
    for_each_box(execution, source.shape(), size_served_by(output.target(), source.shape()),
                 [&](const Box& box) {
                     double value = reduction.initial();
                     for_each_run(box, source, [&](const Run& run) {
                         for (const double x : source.load(run)) value = reduction.include(value, x);
                     });
                     value = reduction.finish(value, box.count());
                     output.store({box.start, 0, 1}, &value);
                 });
}

} // namespace plugdnn::reference

// Resampling. Along each spatial axis an output is a weighted sum of one or two inputs, and the weight
// of an element is the product of those of its positions. The backward pass is the transpose.
#include "primitives/primitives.hpp"
#include "support/epilogue.hpp"

namespace plugdnn::reference {
namespace {

struct ResampledAxis {
    Dim in;
    Dim out;
    bool is_nearest;

    // Where the middle of an output falls, if input i covers [i, i + 1).
    double centre(Dim output) const { return (double(output) + 0.5) * double(in) / double(out); }
    // The same, if input i is the point i, and the first and last continue outwards.
    double point(Dim output) const { return std::clamp(centre(output) - 0.5, 0.0, double(in - 1)); }

    double weight(Dim output, Dim input) const {
        if (is_nearest) return Dim(centre(output)) == input;
        return std::max(1 - std::abs(point(output) - double(input)), 0.0);
    }

    // Both ranges include every position with a weight.
    Range inputs_near(Dim output) const {
        const auto first = Dim(point(output));
        return {first, std::min(first + 2, in)};
    }
    Range outputs_near(Dim input) const {
        const double ratio = double(out) / double(in);
        return {std::max<Dim>(Dim(double(input - 1) * ratio) - 1, 0),
                std::min(Dim(double(input + 2) * ratio) + 1, out)};
    }
};

class Resampling {
public:
    explicit Resampling(const Execution& execution)
        : is_backward_(execution.problem().is_backward()),
          values_(execution, is_backward_ ? DNNL_ARG_DIFF_DST : DNNL_ARG_SRC) {
        const ProblemView problem = execution.problem();
        const Tensor& source = problem[problem.primal_or_gradient(DNNL_ARG_SRC)];
        const Tensor& result = problem[problem.primal_or_gradient(DNNL_ARG_DST)];
        for (int axis = 2; axis < source.rank; ++axis)
            axes_[axis] = {source.dims[axis], result.dims[axis],
                           problem.algorithm() == dnnl_resampling_nearest};
    }

    // The weighted sum for an element of the tensor being written, over the axes from `axis` on.
    double gather(Index index, int axis = 2) const {
        if (axis == values_.tensor().rank) return values_[index];
        const ResampledAxis& rule = axes_[axis];
        const Dim own = index[axis];
        const Range others = is_backward_ ? rule.outputs_near(own) : rule.inputs_near(own);
        double sum = 0;
        for (Dim& other = index[axis] = others.begin; other < others.end; ++other) {
            const double weight = is_backward_ ? rule.weight(other, own) : rule.weight(own, other);
            if (weight > 0) sum += weight * gather(index, axis + 1);
        }
        return sum;
    }

private:
    bool is_backward_;
    View values_;
    std::array<ResampledAxis, 2 + PLUGDNN_MAX_SPATIAL_RANK> axes_{};
};

} // namespace

void compute_resampling(const Execution& execution) {
    const Resampling resampling(execution);
    const Epilogue output(execution, execution.problem().is_backward() ? DNNL_ARG_DIFF_SRC : DNNL_ARG_DST);
    compute_elements(execution, output, [&](const Index& index) { return resampling.gather(index); });
}

} // namespace plugdnn::reference

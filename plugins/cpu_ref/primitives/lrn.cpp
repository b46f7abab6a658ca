// Local response normalization: y = x * (k + alpha * the mean of x^2 over a neighbourhood) ^ -beta.
#include "primitives/primitives.hpp"
#include "support/epilogue.hpp"

namespace plugdnn::reference {
namespace {

class LocalResponse {
public:
    explicit LocalResponse(const Execution& execution)
        : parameters_(execution.problem().parameters()),
          source_(execution, DNNL_ARG_SRC),
          gradient_(execution, DNNL_ARG_DIFF_DST),
          axes_(execution.problem().algorithm() == dnnl_lrn_across_channels
                    ? Range{1, 2}
                    : Range{2, source_.tensor().rank}),
          weight_(parameters_.alpha / std::pow(double(parameters_.local_size), double(axes_.size()))) {}

    double forward(const Index& index) const {
        return source_[index] * std::pow(base(index), -parameters_.beta);
    }

    double backward(const Index& index) const {
        const double beta = parameters_.beta;
        const double through_neighbours = sum_around(index, axes_.begin, [&](const Index& other) {
            return gradient_[other] * source_[other] * std::pow(base(other), -beta - 1);
        });
        return gradient_[index] * std::pow(base(index), -beta) -
               2 * weight_ * beta * source_[index] * through_neighbours;
    }

private:
    // A neighbourhood reaches equally far each way, so an even size covers one position less.
    template <class Term>
    double sum_around(Index index, Dim axis, const Term& term) const {
        if (axis >= axes_.end) return term(index);
        const Dim reach = (parameters_.local_size - 1) / 2;
        const Dim last = std::min(index[axis] + reach, source_.shape()[axis] - 1);
        double sum = 0;
        for (index[axis] = std::max<Dim>(index[axis] - reach, 0); index[axis] <= last; ++index[axis])
            sum += sum_around(index, axis + 1, term);
        return sum;
    }

    double base(const Index& index) const {
        const auto square = [&](const Index& other) { return std::pow(source_[other], 2); };
        return parameters_.k + weight_ * sum_around(index, axes_.begin, square);
    }

    const Parameters& parameters_;
    View source_, gradient_;
    Range axes_;
    double weight_;
};

} // namespace

void compute_lrn(const Execution& execution) {
    const LocalResponse response(execution);
    const bool is_backward = execution.problem().is_backward();
    compute_elements(
        execution, Epilogue(execution, is_backward ? DNNL_ARG_DIFF_SRC : DNNL_ARG_DST),
        [&](const Index& index) { return is_backward ? response.backward(index) : response.forward(index); });
}

} // namespace plugdnn::reference

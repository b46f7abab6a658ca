// Pooling. A maximum's workspace holds the place in its plane of the input that won: the first of equals.
#include "primitives/primitives.hpp"
#include "support/epilogue.hpp"
#include "support/taps.hpp"

namespace plugdnn::reference {
namespace {

class Pooling {
public:
    explicit Pooling(const Execution& execution)
        : algorithm_(execution.problem().algorithm()),
          source_(execution, execution.problem().primal_or_gradient(DNNL_ARG_SRC)),
          result_(execution, execution.problem().primal_or_gradient(DNNL_ARG_DST)),
          winners_(execution, DNNL_ARG_WORKSPACE),
          taps_(window_of(execution.problem().parameters(), source_.tensor(), result_.tensor()),
                source_.tensor().rank - 2) {}

    double forward(const Index& output) const {
        if (algorithm_ == dnnl_pooling_max) return largest(output);
        double sum = 0;
        for_each_input(output, [&](const Index& input) { sum += source_[input]; });
        return sum / divisor(output);
    }

    double backward(const Index& input) const {
        double sum = 0;
        taps_.for_each_of_input(input, [&](const Taps::Tap& tap) {
            Index output = input;
            if (!taps_.move_to_output(output, tap)) return;
            if (algorithm_ != dnnl_pooling_max) {
                sum += result_[output] / divisor(output);
            } else if (winners_[output] == place_of(input)) {
                sum += result_[output];
            }
        });
        return sum;
    }

private:
    template <class Body>
    void for_each_input(const Index& output, const Body& body) const {
        taps_.for_each_of_output(output, [&](const Taps::Tap& tap) {
            if (Index input = output; taps_.move_to_input(input, tap)) body(input);
        });
    }

    double place_of(const Index& input) const {
        Dim place = 0;
        for (int axis = 2; axis < source_.tensor().rank; ++axis)
            place = place * source_.tensor().dims[axis] + input[axis];
        return double(place);
    }

    double largest(const Index& output) const {
        double best = lowest_value(result_.tensor().type);
        double winner = -1;
        for_each_input(output, [&](const Index& input) {
            const double value = source_[input];
            if (winner >= 0 && (std::isnan(best) || value <= best)) return;
            best = value;
            winner = place_of(input);
        });
        winners_.set(output, winner);
        return best;
    }

    double divisor(const Index& output) const {
        if (algorithm_ == dnnl_pooling_avg_include_padding) return taps_.count();
        Dim inside = 0;
        for_each_input(output, [&](const Index&) { ++inside; });
        return double(std::max<Dim>(inside, 1));
    }

    dnnl_alg_kind_t algorithm_;
    View source_, result_; // In the backward pass, their gradients.
    View winners_;
    Taps taps_;
};

} // namespace

void compute_pooling(const Execution& execution) {
    const Pooling pooling(execution);
    if (execution.problem().is_backward()) {
        compute_elements(execution, Epilogue(execution, DNNL_ARG_DIFF_SRC),
                         [&](const Index& input) { return pooling.backward(input); });
    } else {
        compute_elements(execution, Epilogue(execution),
                         [&](const Index& output) { return pooling.forward(output); });
    }
}

} // namespace plugdnn::reference

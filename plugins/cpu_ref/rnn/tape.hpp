// Matrix arithmetic that can be run backwards. The cells are written once, as their forward equations,
// and the chain rule gives their backward passes.
#pragma once

#include <deque>
#include <functional>
#include <plugdnn/sdk/functions.hpp>
#include <plugdnn/sdk/kernel.hpp>
#include <vector>

namespace plugdnn::reference {

// A row-major matrix, and the gradient with respect to it once something has been added to that.
struct Variable {
    Dim rows = 0;
    Dim columns = 0;
    std::vector<double> values;
    std::vector<double> gradient;
    std::vector<double> transposed; // Kept for weights, which every step multiplies by.

    Variable() = default;
    Variable(Dim row_count, Dim column_count)
        : rows(row_count), columns(column_count), values(rows * columns) {}

    std::vector<double>& ensure_gradient() {
        gradient.resize(values.size());
        return gradient;
    }
};

inline void add_to(std::vector<double>& sums, const std::vector<double>& terms) {
    std::transform(terms.begin(), terms.end(), sums.begin(), sums.begin(), std::plus());
}

class Tape;

// A variable in an expression.
struct Term {
    Tape* tape;
    Variable* variable;
};

class Tape {
public:
    explicit Tape(const Execution& execution) : execution_(execution) {}

    // The variable must outlive the tape, whose `run_backwards` adds to its gradient.
    Term use(Variable& variable) { return {this, &variable}; }
    // Carries the gradients of all results back to the variables that they came from.
    void run_backwards();

    friend Term operator+(Term a, Term b);
    friend Term operator*(Term a, Term b);
    friend Term product(Term a, Term b);
    friend Term map(Term a, const std::function<double(double)>& function,
                    std::function<double(double)> slope);

private:
    const Execution& execution_;
    std::deque<Variable> results_;
    std::vector<std::function<void()>> backward_steps_;
};

// Element by element. `b` may be one row or one column, which is then repeated.
Term operator+(Term a, Term b);
Term operator*(Term a, Term b);
// The matrix product.
Term product(Term a, Term b);
Term map(Term a, const std::function<double(double)>& function, std::function<double(double)> slope);

inline Term apply(const Activation& activation, Term a) {
    return map(a, activation, [activation](double x) { return activation.slope(x); });
}

} // namespace plugdnn::reference

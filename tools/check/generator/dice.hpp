// What the generators of problems share: ways to draw a choice, and a count of what the choices cost.
#pragma once

#include <plugdnn/sdk/tensor.hpp>
#include <string>
#include <vector>

#include "harness/random.hpp"

namespace plugdnn::check {

using Dims = std::vector<Dim>;
using Text = std::string;

Text text_of(const Dims& shape);
Text text_of(double number);
// An empty axis counts as one. Unlike `volume`, it holds any shape that can be drawn.
double elements_of(const Dims& shape);

struct Odds {
    double weight;
    const char* choice;
};

class Dice {
public:
    explicit Dice(harness::Random& random) : random_(random) {}

    bool chance(double probability) { return random_.chance(probability); }
    Dim between(Dim lowest, Dim highest) { return random_.between(lowest, highest); }
    // Each order of magnitude is as likely as any other.
    Dim any_magnitude(Dim lowest, Dim highest);
    template <class Choice>
    Choice one_of(std::initializer_list<Choice> choices) {
        return choices.begin()[between(0, Dim(choices.size()) - 1)];
    }
    Text weighted(std::initializer_list<Odds> odds);

private:
    harness::Random& random_;
};

// The size of a problem, or a bound on it.
struct Budget {
    double elements = 0; // Over all of its tensors.
    double flops = 0;

    bool is_within(const Budget& limit) const { return elements <= limit.elements && flops <= limit.flops; }
};

} // namespace plugdnn::check

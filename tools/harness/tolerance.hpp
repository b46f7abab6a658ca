// How far a right result may lie from the exact one.
//
// An element may be off by one step of its type, for the last rounding, plus the error of the arithmetic
// before it. That error goes with the size of the terms rather than of their sum, which may cancel.
#pragma once

#include <plugdnn/sdk/problem.hpp>

namespace plugdnn::harness {

struct Tolerance {
    double arithmetic = 0; // As a share of the values' size. Zero asks for equal values.
    double magnitude = 1;  // The least size to assume for the values.
    double ties = 0;       // The share of elements that lie halfway between two values of their type.
    double outliers = 0;   // The share of elements that may fall on the other side of a step function.
};

// The distance from `value` to the next value of a type.
double step_at(DataType type, double value);

// Whether it multiplies a source by weights, and nothing more. An RNN does more.
bool is_product(ProblemView problem);
bool is_normalization(ProblemView problem);

// How many terms are summed into one element of an output.
double terms_of(ProblemView problem, int output);

Tolerance tolerance_of(ProblemView problem, int output);

} // namespace plugdnn::harness

// Turns formulas into the instructions that kernels/evaluate.cl runs.
#pragma once

#include "schedule/expression.hpp"

namespace plugdnn::opencl {

// How a kernel reaches a view.
using Access = std::pair<AccessForm, Offsets>;
using PlaceView = std::function<Access(const View&)>;

std::vector<Statement> compile(const Stores& stores, const PlaceView& place);
// Code that leaves the formula as the machine's value.
std::vector<Statement> compile(const Expression& formula, const PlaceView& place);

} // namespace plugdnn::opencl

// Turns formulas into the instructions that kernels/evaluate.cl runs.
#pragma once

#include "schedule/expression.hpp"

namespace plugdnn::opencl {

// Gives the position in the tables of a view's Access.
using PlaceView = std::function<int(const View&)>;

std::vector<Instruction> compile(const Stores& stores, const PlaceView& place);
// Code that leaves the formula as the machine's value.
std::vector<Instruction> compile(const Expression& formula, const PlaceView& place);

} // namespace plugdnn::opencl

// Dropout and rounding modes as text.
#pragma once

#include "problem/problem.hpp"
#include "text/words.hpp"

namespace plugdnn::core {

// Needs the problem's tensors.
void read_randomness(Options& options, Problem& problem);
// Each is empty if the attribute is not set.
std::string dropout_text(const DropoutAttribute& dropout);
std::string rounding_text(const Attributes& attributes);

} // namespace plugdnn::core

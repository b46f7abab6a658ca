// A problem's algorithm and scalar parameters: the auxiliary field of a trace line, and options of the short
// form. A parameter that oneDNN leaves out of its lines is written only if it is not at its default.
#pragma once

#include "problem/problem.hpp"
#include "text/words.hpp"

namespace plugdnn::core {

void read_parameters(Options& options, Problem& problem);
std::string parameters_text(const Problem& problem);

// By its full name, or by one that is clear within `family`: "relu" or "RELU" within "eltwise".
std::optional<dnnl_alg_kind_t> find_algorithm(std::string_view name, std::string_view family);

} // namespace plugdnn::core

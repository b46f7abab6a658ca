// The lines of calls that are no primitives: oneDNN's GEMM functions and ukernels, and MKL's products. Each
// is rewritten as the line of the problem that serves that call here.
#pragma once

#include <optional>

#include "text/words.hpp"

namespace plugdnn::core {

// Whether this field of a trace line names such a call.
bool names_call(std::string_view field);
// `fields` starts at the name. Nothing if it is a primitive's line already.
std::optional<std::string> rewrite_call(const Parts& fields);

inline constexpr std::string_view mkl_marker = "MKL_VERBOSE ";
// `line` starts at the marker.
std::string rewrite_mkl_call(std::string_view line);

} // namespace plugdnn::core

// Problems as text: the lines of ONEDNN_VERBOSE, and benchdnn's short form.
#pragma once

#include "problem/problem.hpp"

namespace plugdnn::core {

// Reads a trace line (with or without its prefix, timestamp and time), a canonical text or the short
// form. Returns the completed problem, in which layouts that were left to the library are `any`.
// Fails with the cause, as `dnnl_invalid_arguments` or `dnnl_unimplemented`.
Problem parse_problem(std::string_view text);

// The one text of a completed problem, which `parse_problem` reads back as an equal problem. It says
// nothing of the engine, the implementation, the back ends or the scratchpad mode.
std::string canonical_text(const Problem& problem);

// The fields of a trace line from the primitive's name to the problem's shape, as oneDNN writes them.
// `resolved` is `asked` with its layouts chosen.
std::string trace_fields(const Problem& asked, const Problem& resolved, std::string_view implementation);

} // namespace plugdnn::core

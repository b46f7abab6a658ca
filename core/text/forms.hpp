// The two forms that a problem is read from. Each gives a request, which `complete` then validates.
#pragma once

#include "problem/problem.hpp"
#include "text/words.hpp"

namespace plugdnn::core {

// [prefix,]primitive,implementation,propagation,tensors,attributes,auxiliary,sizes[,time]
Problem read_trace_line(std::string_view line);

// primitive [--option=value ...] sizes
Problem read_short_form(const Parts& words);

} // namespace plugdnn::core

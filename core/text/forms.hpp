// The two forms that a problem is read from. Each gives a request, which `complete` then validates.
#pragma once

#include "problem/problem.hpp"
#include "text/words.hpp"

namespace plugdnn::core {

namespace trace_field {
enum TraceField {
    primitive,
    implementation,
    propagation,
    tensors,
    attributes,
    auxiliary,
    sizes,
    field_count
};
}

struct ListedTensor {
    std::string_view name;
    Parts parts; // From the type on.
};

// "src:f32:...", or "src_f32:..." before oneDNN 3.6.
ListedTensor read_tensor(std::string_view word);

// [prefix,]primitive,implementation,propagation,tensors,attributes,auxiliary,sizes[,time], or a line of
// MKL_VERBOSE.
Problem read_trace_line(std::string_view line);

// primitive [--option=value ...] sizes
Problem read_short_form(const Parts& words);

} // namespace plugdnn::core

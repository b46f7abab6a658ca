// One record of ONEDNN_VERBOSE or MKL_VERBOSE, found among whatever else a program prints.
#pragma once

#include <string>

namespace plugdnn::command {

struct TraceRecord {
    std::string problem; // As the library reads it, and the same for each call. Empty if it records no call.
    std::string kernel;
    double seconds = 0; // Zero if it gives none.
    std::string fault;  // Why its call cannot be replayed.
};

// Where the next one starts, or `npos`.
size_t find_record(std::string_view line, size_t from);
TraceRecord read_record(std::string_view record);

} // namespace plugdnn::command

// The trace of ONEDNN_VERBOSE: oneDNN's line format, on stdout.
#pragma once

#include <regex.h>

#include "dispatch/primitive.hpp"

namespace plugdnn::core {

class Verbose {
public:
    Verbose();

    std::atomic<bool> executions = false;
    std::atomic<bool> creations = false;

    void print(std::string_view operation, const PrimitiveDesc& desc, double seconds);

private:
    void print_header() const;

    bool timestamps_;
    std::optional<regex_t> filter_; // Over the primitive's name.
    std::once_flag header_printed_;
};

Verbose& verbose();

} // namespace plugdnn::core

// The trace of ONEDNN_VERBOSE: oneDNN's line format, on stdout.
#pragma once

#include <regex.h>

#include "dispatch/primitive.hpp"

namespace plugdnn::core {

class Verbose {
public:
    // The kinds of line, as bits.
    enum Lines : unsigned { executions = 1, creations = 2, errors = 4, mistakes = 8, refusals = 16 };

    Verbose();

    // Those that one option of the variable asks for.
    static unsigned lines_of(std::string_view option);
    std::atomic<unsigned> shown = 0;
    bool shows(Lines lines) const { return (shown & lines) != 0; }

    void print(std::string_view operation, const PrimitiveDesc& desc, double seconds);
    void print_remark(std::string_view operation, dnnl_primitive_kind_t kind, std::string_view text);

private:
    bool passes_filter(dnnl_primitive_kind_t kind) const;
    void print_header() const;
    void print_fields(std::string_view operation, const std::string& fields);

    bool timestamps_;
    std::optional<regex_t> filter_; // Over the word "primitive", and over its name.
    std::once_flag header_printed_;
};

Verbose& verbose();

} // namespace plugdnn::core

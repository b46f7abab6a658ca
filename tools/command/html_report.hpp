// A comparison as one page that needs no other file.
#pragma once

#include "command/comparison.hpp"

namespace plugdnn::command {

std::string html_of(const Comparison& comparison);
// Whether a text is such a page, of this release or an earlier one.
bool is_html_report(std::string_view text);

} // namespace plugdnn::command

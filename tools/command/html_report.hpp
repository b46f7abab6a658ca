// A comparison as one page that needs no other file.
#pragma once

#include "command/contest.hpp"

namespace plugdnn::command {

std::string html_of(const Comparison& comparison);

} // namespace plugdnn::command

// A problem's canonical text, in parts for people to read.
#pragma once

#include <string>

namespace plugdnn::command {

struct ProblemText {
    explicit ProblemText(const std::string& canonical);

    std::string title;   // Primitive, pass and sizes.
    std::string details; // Types, layouts, attributes and parameters.
};

} // namespace plugdnn::command

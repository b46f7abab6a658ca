// Everything that plugdnn reads from its users, as functions of raw bytes.
#pragma once

#include <string>

namespace plugdnn::fuzz {

// Returns whether the parser of that name accepted the bytes. It aborts if a property of what it
// accepted does not hold, such as that it prints and reads back the same.
bool feed(const std::string& parser, const std::string& bytes);

} // namespace plugdnn::fuzz

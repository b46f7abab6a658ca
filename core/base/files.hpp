// Whole small files.
#pragma once

#include <string>

namespace plugdnn::core {

// Fails with the cause if the file cannot be read or is larger than `limit` bytes.
std::string read_file(const std::string& path, size_t limit);

// Readers see the old contents or the new, never a part.
void replace_file(const std::string& path, std::string_view contents);

} // namespace plugdnn::core

// Whole small files.
#pragma once

#include <string>

namespace plugdnn::core {

// Fails with the cause if the file cannot be read or is larger than `limit` bytes.
std::string read_file(const std::string& path, size_t limit);

// The absolute path that a write goes to, past any links, whether or not a file is there yet.
std::string target_of(const std::string& path);

// Readers see the old contents or the new, never a part. The file keeps its mode and, if it can, its owner.
void replace_file(const std::string& path, std::string_view contents);

// For shared folders: a new file is private, and a link or another user's file is refused.
void append_to_own_file(const std::string& path, std::string_view contents);

} // namespace plugdnn::core

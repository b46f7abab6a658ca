// Text from others, such as a manifest, a file's name or a plugin's reason, must not steer a terminal or
// forge a line of output.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace plugdnn::core {

// Writes each byte of a control character, a change of writing direction or broken UTF-8 as `\x1b`, and a
// line break as `\n`. All else stays, so escaping twice changes nothing.
std::string printable(std::string_view text);

// The same without allocating: as much as fits, and a zero after it. Returns the length.
size_t copy_printable(std::string_view text, std::span<char> room) noexcept;

} // namespace plugdnn::core

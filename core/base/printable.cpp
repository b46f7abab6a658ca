#include "base/printable.hpp"

#include <array>
#include <boost/locale/utf.hpp>
#include <cstdio>

namespace plugdnn::core {
namespace {

namespace utf = boost::locale::utf;

constexpr size_t longest_escape = 4;

bool is_plain(utf::code_point point) {
    const bool is_control = point < ' ' || (point >= 0x7F && point <= 0x9F);
    const bool rearranges_line = (point >= 0x2028 && point <= 0x202E) || (point >= 0x2066 && point <= 0x2069);
    return !is_control && !rearranges_line && utf::is_valid_codepoint(point);
}

// The bytes of the first character, or zero if it must be escaped.
size_t plain_length(std::string_view text) {
    const char* next = text.begin();
    return is_plain(utf::utf_traits<char>::decode(next, text.end())) ? next - text.begin() : 0;
}

} // namespace

size_t copy_printable(std::string_view text, std::span<char> room) noexcept {
    size_t length = 0;
    std::array<char, longest_escape + 1> escape{};
    while (!text.empty()) {
        std::string_view shown = text.substr(0, plain_length(text));
        if (shown.empty()) {
            std::snprintf(escape.data(), escape.size(), "\\x%02x", static_cast<unsigned char>(text[0]));
            shown = text[0] == '\n' ? "\\n" : escape.data();
            text.remove_prefix(1);
        } else {
            text.remove_prefix(shown.size());
        }
        if (length + shown.size() >= room.size()) break;
        length += shown.copy(&room[length], shown.size());
    }
    room[length] = 0;
    return length;
}

std::string printable(std::string_view text) {
    std::string shown(longest_escape * text.size() + 1, 0);
    shown.resize(copy_printable(text, shown));
    return shown;
}

} // namespace plugdnn::core

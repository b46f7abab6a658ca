#include "base/error.hpp"

#include <charconv>

#include "base/printable.hpp"

namespace plugdnn::core {

namespace {
// A plain array has no destructor, so failures can still be reported while the process exits.
thread_local std::array<char, 4096> last_error_text;
} // namespace

void append_text(std::string& text, Shape shape) {
    for (size_t axis = 0; axis < shape.size(); ++axis) {
        if (axis > 0) text += 'x';
        text += shape[axis] == DNNL_RUNTIME_DIM_VAL ? "*" : std::to_string(shape[axis]);
    }
}

void append_text(std::string& text, double number) {
    std::array<char, 32> digits{};
    text.append(digits.begin(),
                std::to_chars(digits.begin(), digits.end(), number, std::chars_format::general, 6).ptr);
}

void set_last_error(const char* reason) noexcept {
    if (reason != last_error_text.data()) copy_printable(reason ? reason : "", last_error_text);
}

const char* last_error() noexcept { return last_error_text.data(); }

} // namespace plugdnn::core

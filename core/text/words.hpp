// The pieces that every text form is made of: lists, numbers and named values. Views point into the text
// that is being read.
#pragma once

#include <optional>
#include <vector>

#include "base/error.hpp"

namespace plugdnn::core {

using Dims = std::vector<Dim>;

// The parts of a list. One beyond its end is empty, which suits optional trailing parts.
struct Parts : std::vector<std::string_view> {
    std::string_view operator[](size_t index) const {
        return index < size() ? at(index) : std::string_view();
    }
};

// Empty parts are kept, but an empty text has none. A '+' in an exponent separates nothing.
Parts split(std::string_view text, char separator);
Parts split_words(std::string_view text);
std::string lower_case(std::string_view text);

// Adds an item to a list.
void append_item(std::string& list, char separator, std::string_view item);

// Each of these reads all of `text` or fails, and `what` names the number in the message.
Dim read_integer(std::string_view text, std::string_view what, Dim lowest = INT32_MIN,
                 Dim highest = INT32_MAX);
float read_float(std::string_view text, std::string_view what);
bool read_bool(std::string_view text, std::string_view what);
std::vector<float> read_floats(std::string_view text, char separator, std::string_view what);
// "2x3x4", where "*" is a run-time value.
Dims read_dims(std::string_view text, std::string_view what);

// Larger than any real size, and small enough that sizes can be added.
inline constexpr Dim largest_size = Dim{1} << 52;

// The shortest text that reads back as the same number.
std::string float_text(float number);
std::string floats_text(std::span<const float> numbers, char separator);

// Named values that remember which of them were asked for, so that a misspelt one is not silently ignored.
class Options {
public:
    // Of two with one key, the first counts.
    void add(std::string_view key, std::string_view value);
    // Adds each "key:value" of a list of words.
    void add_pairs(std::string_view words);

    bool has(std::string_view key) const;
    std::optional<std::string_view> take(std::string_view key);
    Dim take_size(std::string_view key, Dim otherwise, Dim highest = largest_size);
    std::optional<std::string_view> first_unused() const;

private:
    struct Entry {
        std::string_view key;
        std::string_view value;
        bool used = false;
    };
    std::vector<Entry> entries_;
};

} // namespace plugdnn::core

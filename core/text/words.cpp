#include "text/words.hpp"

#include <charconv>

namespace plugdnn::core {
namespace {

template <class Number>
Number read_number(std::string_view text, std::string_view what, const char* expected) {
    Number number{};
    const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    require(error == std::errc() && stop == text.data() + text.size(), what, " must be ", expected, ", not '",
            text, "'");
    return number;
}

bool is_exponent_sign(std::string_view text, size_t place) {
    return text[place] == '+' && place + 1 < text.size() && text[place + 1] >= '0' && text[place + 1] <= '9';
}

} // namespace

Parts split(std::string_view text, char separator) {
    Parts parts;
    size_t start = 0;
    for (size_t place = 0; place < text.size(); ++place) {
        if (text[place] != separator || is_exponent_sign(text, place)) continue;
        parts.push_back(text.substr(start, place - start));
        start = place + 1;
    }
    if (!text.empty()) parts.push_back(text.substr(start));
    return parts;
}

Parts split_words(std::string_view text) {
    constexpr std::string_view blanks = " \t\r\n";
    Parts words;
    for (size_t start = text.find_first_not_of(blanks); start != std::string_view::npos;) {
        const size_t end = text.find_first_of(blanks, start);
        words.push_back(text.substr(start, end - start));
        start = text.find_first_not_of(blanks, end);
    }
    return words;
}

std::string lower_case(std::string_view text) {
    std::string lower(text);
    for (char& letter : lower)
        if (letter >= 'A' && letter <= 'Z') letter = char(letter - 'A' + 'a');
    return lower;
}

void append_item(std::string& list, char separator, std::string_view item) {
    if (!list.empty()) list += separator;
    list += item;
}

Dim read_integer(std::string_view text, std::string_view what, Dim lowest, Dim highest) {
    const auto number = read_number<Dim>(text, what, "an integer");
    require(number >= lowest && number <= highest, what, " must be from ", lowest, " to ", highest, ", not ",
            number);
    return number;
}

float read_float(std::string_view text, std::string_view what) {
    return read_number<float>(text, what, "a number");
}

bool read_bool(std::string_view text, std::string_view what) {
    require(is_one_of(text, "true", "1", "false", "0"), what, " must be true or false, not '", text, "'");
    return is_one_of(text, "true", "1");
}

std::vector<float> read_floats(std::string_view text, char separator, std::string_view what) {
    std::vector<float> numbers;
    for (const std::string_view part : split(text, separator)) numbers.push_back(read_float(part, what));
    return numbers;
}

Dims read_dims(std::string_view text, std::string_view what) {
    Dims dims;
    for (const std::string_view part : split(text, 'x'))
        dims.push_back(part == "*" ? DNNL_RUNTIME_DIM_VAL : read_integer(part, what, 0, largest_size));
    require(dims.size() <= DNNL_MAX_NDIMS, "'", text, "' has more than ", DNNL_MAX_NDIMS, " dimensions");
    return dims;
}

std::string float_text(float number) {
    std::array<char, 32> digits{};
    return {digits.data(),
            std::to_chars(digits.begin(), digits.end(), number, std::chars_format::general).ptr};
}

std::string floats_text(std::span<const float> numbers, char separator) {
    std::string text;
    for (const float number : numbers) append_item(text, separator, float_text(number));
    return text;
}

void Options::add(std::string_view key, std::string_view value) { entries_.push_back({key, value}); }

void Options::add_pairs(std::string_view words) {
    for (const std::string_view word : split_words(words)) {
        const std::string_view key = word.substr(0, word.find(':'));
        add(key, word.substr(std::min(key.size() + 1, word.size())));
    }
}

bool Options::has(std::string_view key) const {
    return std::any_of(entries_.begin(), entries_.end(),
                       [&](const Entry& entry) { return entry.key == key; });
}

std::optional<std::string_view> Options::take(std::string_view key) {
    std::optional<std::string_view> first;
    for (Entry& entry : entries_) {
        if (entry.key != key) continue;
        entry.used = true;
        if (!first) first = entry.value;
    }
    return first;
}

Dim Options::take_size(std::string_view key, Dim otherwise, Dim highest) {
    const auto text = take(key);
    return text ? read_integer(*text, key, 0, highest) : otherwise;
}

std::optional<std::string_view> Options::first_unused() const {
    for (const Entry& entry : entries_)
        if (!entry.used) return entry.key;
    return std::nullopt;
}

} // namespace plugdnn::core

// Strings and numbers as the fields of a message, with nothing lost.
#pragma once

#include <array>
#include <charconv>
#include <tuple>

#include "harness/child.hpp"

namespace plugdnn::harness {

inline std::string field_of(const std::string& text) { return text; }
inline std::string field_of(double number) {
    std::array<char, 32> digits{};
    return {digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr};
}

inline void read_field(const std::string& field, std::string& text) { text = field; }
template <class Number>
void read_field(const std::string& field, Number& number) {
    number = Number(std::strtod(field.c_str(), nullptr));
}

// `fields` is a `std::tie` of a record's members.
Message message_of(const auto& fields) {
    return std::apply([](const auto&... field) { return Message{field_of(field)...}; }, fields);
}

void read_message(const Message& message, const auto& fields) {
    size_t place = 0;
    std::apply([&](auto&... field) { (read_field(message.at(place++), field), ...); }, fields);
}

} // namespace plugdnn::harness

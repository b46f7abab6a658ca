#include "command/problem_text.hpp"

#include <array>
#include <sstream>

#include "base/printable.hpp"
#include "base/split.hpp"

namespace plugdnn::command {
namespace {

void append_word(std::string& text, std::string_view word) {
    if (word.empty() || word == "undef") return;
    if (!text.empty()) text += ' ';
    text += word;
}

// "src:f32::blocked:abcd::f0" as "src:f32:abcd". Empty for an absent tensor.
std::string brief_tensor(std::string_view word) {
    std::string brief;
    for (const std::string_view part : core::split_list(word, ':')) {
        if (part == "undef") return {};
        if (part == "blocked" || part == "f0" || part == "p" || brief.ends_with(":any")) continue;
        brief += brief.empty() ? "" : ":";
        brief += part;
    }
    return brief;
}

} // namespace

ProblemText::ProblemText(const std::string& canonical) {
    enum { primitive, implementation, pass, tensors, attributes, parameters, sizes, field_count };
    std::array<std::string, field_count> fields;
    std::istringstream line(core::printable(canonical)); // It may name a layout's owner.
    for (std::string& field : fields) std::getline(line, field, ',');
    for (const int field : {primitive, pass, sizes}) append_word(title, fields[field]);
    for (const std::string_view tensor : core::split_list(fields[tensors], ' '))
        append_word(details, brief_tensor(tensor));
    for (const int field : {attributes, parameters}) append_word(details, fields[field]);
}

} // namespace plugdnn::command

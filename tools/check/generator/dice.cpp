#include "check/generator/dice.hpp"

#include <bit>
#include <charconv>

namespace plugdnn::check {

Text text_of(const Dims& shape) {
    Text text;
    for (const Dim dim : shape) text += (text.empty() ? "" : "x") + std::to_string(dim);
    return text;
}

Text text_of(double number) {
    std::array<char, 32> digits{};
    return {digits.data(), std::to_chars(digits.begin(), digits.end(), float(number)).ptr};
}

double elements_of(const Dims& shape) {
    double elements = 1;
    for (const Dim dim : shape) elements *= double(std::max<Dim>(dim, 1));
    return elements;
}

Dim Dice::any_magnitude(Dim lowest, Dim highest) {
    const auto digits = [](Dim number) { return Dim(std::bit_width(uint64_t(number))); };
    const Dim power = Dim{1} << (between(digits(lowest), digits(highest)) - 1);
    return between(std::max(power, lowest), std::min(2 * power - 1, highest));
}

Text Dice::weighted(std::initializer_list<Odds> odds) {
    double total = 0;
    for (const Odds& entry : odds) total += entry.weight;
    double draw = total * random_.fraction();
    const Odds* entry = odds.begin();
    for (; entry + 1 != odds.end() && draw >= entry->weight; ++entry) draw -= entry->weight;
    return entry->choice;
}

} // namespace plugdnn::check

#include "check/generator/draft.hpp"

#include <charconv>
#include <numeric>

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

Draft::Draft(harness::Random& random, bool is_large)
    : random_(random), is_large_(is_large), style_(any_style()), prefers_any_(chance(0.3)) {
    // A scratchpad of our own can be poisoned and guarded.
    attribute("attr-scratchpad", "user");
}

Text Draft::weighted(std::initializer_list<Odds> odds) {
    double total = 0;
    for (const Odds& entry : odds) total += entry.weight;
    double draw = total * random_.fraction();
    const Odds* entry = odds.begin();
    for (; entry + 1 != odds.end() && draw >= entry->weight; ++entry) draw -= entry->weight;
    return entry->choice;
}

Dim Draft::batch() { return chance(0.01) ? 0 : one_of({Dim{1}, Dim{2}, between(1, is_large_ ? 33 : 5)}); }

Dim Draft::channels() {
    return one_of({between(1, 4), between(1, 20), 8 * between(1, 9) + between(-1, 1), 16 * between(1, 4),
                   between(1, is_large_ ? 1100 : 200), Dim{8} << between(0, is_large_ ? 7 : 4)});
}

Dim Draft::extent(Dim spatial_rank) {
    constexpr Dim longest_by_rank[] = {100, 30, 9};
    const Dim longest = longest_by_rank[spatial_rank - 1] * (is_large_ ? 4 : 1);
    return between(1, chance(0.4) ? 7 : longest);
}

Dims Draft::image(Dim lowest_rank, Dim highest_rank) {
    const Dim rank =
        chance(0.4) ? std::clamp<Dim>(4, lowest_rank, highest_rank) : between(lowest_rank, highest_rank);
    Dims shape{batch(), channels()};
    while (std::ssize(shape) < rank) shape.push_back(extent(rank - 2));
    return shape;
}

Dims Draft::any_shape(Dim lowest_rank) {
    if (chance(0.5)) return image(2);
    Dims shape(between(lowest_rank, chance(0.9) ? 3 : 7));
    for (Dim& dim : shape) dim = shape.size() > 3 ? between(1, 6) : channels();
    if (chance(0.15)) shape.back() = between(200, is_large_ ? 100'000 : 5000);
    return shape;
}

Dims Draft::broadcast(Dims shape) {
    const int kept = mask(shape.size());
    for (size_t axis = 0; axis < shape.size(); ++axis)
        if (!(kept >> axis & 1)) shape[axis] = 1;
    return shape;
}

int Draft::mask(size_t rank) {
    const int all = (1 << rank) - 1;
    return all & one_of({0, 2, all, all / 2 + 1, int(between(0, all)), int(between(0, all))});
}

Text Draft::real_type() {
    return weighted({{70, "f32"}, {17, "bf16"}, {11, "f16"}, {1, "f64"}, {1, "f8_e4m3"}, {1, "f8_e5m2"}});
}

Text Draft::any_type() { return chance(0.75) ? real_type() : weighted({{2, "s8"}, {2, "u8"}, {1, "s32"}}); }

bool Draft::choose_pass(std::initializer_list<const char*> backward) {
    const bool is_forward = chance(0.6);
    pass_ = is_forward ? one_of({"forward_training", "forward_inference"}) : one_of(backward);
    return is_forward;
}

Style Draft::any_style() {
    using enum Style;
    if (chance(0.7)) return chance(0.55) ? plain : channels_last;
    return one_of({blocked_by_8, blocked_by_16, blocked_by_16, permuted, tiled, gaps, gaps});
}

Style Draft::data_style(bool is_free) {
    if (is_free && chance(prefers_any_ ? 0.95 : 0.05)) return Style::any;
    return chance(0.9) ? style_ : any_style();
}

Style Draft::weights_style() {
    if (chance(prefers_any_ ? 0.95 : 0.4)) return Style::any;
    return chance(0.3) ? Style::permuted : any_style();
}

Text Draft::tag(size_t rank, Style style) {
    Text letters(rank, 'a');
    std::iota(letters.begin(), letters.end(), 'a');
    if (style == Style::any) return "any";
    if (style == Style::plain || rank == 1) return letters;
    if (style == Style::blocked_by_8) return "aBx8b";
    if (style == Style::blocked_by_16) return "aBx16b";
    if (style == Style::tiled) return one_of({"ABx8b8a", "Axb16a", "ABx4b16a4b", "ABx2a4b", "aBx4b"});
    if (style == Style::permuted) {
        for (Dim last = Dim(rank) - 1; last > 0; --last) std::swap(letters[last], letters[between(0, last)]);
    } else if (style == Style::channels_last || chance(0.4)) {
        std::rotate(letters.begin() + 1, letters.begin() + 2, letters.end());
    }
    return letters;
}

Text Draft::strides_with_gaps(const Dims& shape) {
    Text innermost_first = tag(shape.size(), Style::gaps);
    std::reverse(innermost_first.begin(), innermost_first.end());
    Dims strides(shape.size());
    Dim stride = chance(0.2) ? 2 : 1;
    for (const char letter : innermost_first) {
        strides[letter - 'a'] = stride;
        stride = stride * std::max<Dim>(shape[letter - 'a'], 1) + one_of({0, 0, 1, 3, 16});
    }
    return text_of(strides);
}

void Draft::data(const Text& name, const Text& type, const Dims& shape, bool is_free) {
    tensor(name, type, shape, data_style(is_free));
}

void Draft::tensor(const Text& name, const Text& type, const Dims& shape, Style style, const Text& flags) {
    const bool is_packed = type == "s4" || type == "u4";
    const Text layout =
        style == Style::gaps && !is_packed ? ":" + strides_with_gaps(shape) : tag(shape.size(), style) + ":";
    append(tensors_, ' ',
           name + ":" + type + (style == Style::any ? "::any:" : "::blocked:") + layout + ":f0" + flags);
    // An empty tensor counts too, since the others of its problem are as large as ever.
    double elements = 1;
    for (const Dim dim : shape) elements *= double(std::max<Dim>(dim, 1));
    elements_ += elements;
}

void Draft::matrix(const Text& name, const Text& type, Dim leading, Dim packing) {
    const Text order = packing == 1 ? "ab" : "Ab" + std::to_string(packing) + "a";
    append(
        tensors_, ' ',
        name + ":" + type + "::blocked:" + order + ":" + text_of(Dims{leading * packing, packing}) + ":f0");
}

void Draft::attribute(const Text& key, const Text& value) {
    if (const size_t start = attributes_.find(key + ":"); start != Text::npos) {
        attributes_.insert(std::min(attributes_.find(' ', start), attributes_.size()), "+" + value);
    } else {
        append(attributes_, ' ', key + ":" + value);
    }
}

void Draft::spatial_sizes(char prefix, const Dims& shape) {
    const std::string_view letters = std::string_view("dhw").substr(5 - shape.size());
    for (size_t axis = 2; axis < shape.size(); ++axis) size({prefix, letters[axis - 2]}, shape[axis]);
}

Text Draft::line(const Text& primitive) const {
    return primitive + ",," + pass_ + "," + tensors_ + "," + attributes_ + "," + parameters_ + "," + sizes_;
}

} // namespace plugdnn::check

#include "check/generator/draft.hpp"

#include <bit>
#include <numeric>

namespace plugdnn::check {

Draft::Draft(harness::Random& random, Sizes sizes)
    : Dice(random),
      is_large_(sizes != Sizes::small),
      is_stretched_(sizes == Sizes::stretched),
      style_(any_style()),
      prefers_any_(chance(0.3)) {
    // A scratchpad of our own can be poisoned and guarded.
    attribute("attr-scratchpad", "user");
}

Dim Draft::stretch(Dim usual, Dim highest, double probability) {
    if (!is_stretched_ || !chance(probability)) return usual;
    const Dim size = any_magnitude(1, highest);
    // Round sizes leave no tails, and have strides that crowd the caches.
    return chance(0.4) ? Dim(std::bit_floor(uint64_t(size))) : size;
}

Dim Draft::batch() {
    return chance(0.01) ? 0 : stretch(one_of({Dim{1}, Dim{2}, between(1, is_large_ ? 33 : 5)}), 5000, 0.3);
}

Dim Draft::channels() {
    return stretch(
        one_of({between(1, 4), between(1, 20), 8 * between(1, 9) + between(-1, 1), 16 * between(1, 4),
                between(1, is_large_ ? 1100 : 200), Dim{8} << between(0, is_large_ ? 7 : 4)}),
        30'000);
}

Dim Draft::extent(Dim spatial_rank) {
    constexpr Dim longest_by_rank[] = {100, 30, 9};
    constexpr Dim stretched_by_rank[] = {2'000'000, 20'000, 500};
    const Dim longest = longest_by_rank[spatial_rank - 1] * (is_large_ ? 4 : 1);
    return stretch(between(1, chance(0.4) ? 7 : longest), stretched_by_rank[spatial_rank - 1], 0.4);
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
    for (Dim& dim : shape) dim = shape.size() > 3 ? stretch(between(1, 6), 200, 0.3) : channels();
    if (chance(0.15)) shape.back() = stretch(between(200, is_large_ ? 100'000 : 5000), 5'000'000);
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
    const bool is_packed = type == "s4" || type == "u4" || type == "f4_e2m1";
    const Text layout =
        style == Style::gaps && !is_packed ? ":" + strides_with_gaps(shape) : tag(shape.size(), style) + ":";
    append(tensors_, ' ',
           name + ":" + type + (style == Style::any ? "::any:" : "::blocked:") + layout + ":f0" + flags);
    // An empty tensor counts too, since the others of its problem are as large as ever.
    cost_.elements += elements_of(shape);
}

void Draft::encoded(const Text& name, const Text& type, const Text& encoding, const Dims& shape) {
    append(tensors_, ' ', name + ":" + type + "::sparse:" + encoding);
    cost_.elements += elements_of(shape);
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

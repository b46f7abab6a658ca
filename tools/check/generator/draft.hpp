// A problem being drawn, field by field, as a line of a trace.
#pragma once

#include "check/generator/dice.hpp"

namespace plugdnn::check {

enum class Style { any, plain, channels_last, blocked_by_8, blocked_by_16, permuted, tiled, gaps };

// Stretched sizes have any magnitude, so that problems come out long, thin or flat.
enum class Sizes { small, large, stretched };

class Draft : public Dice {
public:
    Draft(harness::Random& random, Sizes sizes);

    // ---- Sizes ----

    // `usual`, or with some probability any size up to `highest` if sizes are stretched.
    Dim stretch(Dim usual, Dim highest, double probability = 0.5);
    Dim batch();
    Dim channels();
    Dim extent(Dim spatial_rank);
    // Batch, channels and spatial axes.
    Dims image(Dim lowest_rank = 3, Dim highest_rank = 5);
    Dims any_shape(Dim lowest_rank = 1);
    // With some axes cut to one.
    Dims broadcast(Dims shape);
    int mask(size_t rank);

    // ---- Types and passes ----

    Text real_type();
    Text byte_type() { return chance(0.5) ? "u8" : "s8"; }
    Text any_type();
    // For a result: usually `source`.
    Text type_after(const Text& source) { return chance(0.75) ? source : any_type(); }
    // Draws a pass among the forward ones and `backward`. Returns whether it is a forward one.
    bool choose_pass(std::initializer_list<const char*> backward);
    bool is_stretched() const { return is_stretched_; }
    bool is_forward() const { return pass_.starts_with("forward"); }
    const Text& pass() const { return pass_; }

    // ---- The fields ----

    // In the style that the problem's data mostly shares. Only a `free` tensor may be left to the library.
    void data(const Text& name, const Text& type, const Dims& shape, bool is_free = false);
    void tensor(const Text& name, const Text& type, const Dims& shape, Style style, const Text& flags = "");
    // `encoding` is all that follows the format in a trace.
    void encoded(const Text& name, const Text& type, const Text& encoding, const Dims& shape);
    // Rows that are `leading` elements apart, with `packing` of them interleaved.
    void matrix(const Text& name, const Text& type, Dim leading, Dim packing = 1);
    Style data_style(bool is_free);
    Style weights_style();
    Text tag(size_t rank, Style style);

    void parameter(const Text& key, const Text& value) { append(parameters_, ' ', key + ":" + value); }
    // Values of one key are joined by '+'.
    void attribute(const Text& key, const Text& value);
    void size(const Text& key, Dim value) { sizes_ += key + std::to_string(value); }
    void shape(const Dims& dims) { append(sizes_, ':', text_of(dims)); }
    // As "id", "ih" and "iw" for the prefix 'i'.
    void spatial_sizes(char prefix, const Dims& shape);
    void count_elements(Dim elements) { cost_.elements += double(elements); }
    void count_flops(double flops) { cost_.flops += flops; }

    const Budget& cost() const { return cost_; }
    Text line(const Text& primitive) const;

private:
    static void append(Text& list, char separator, const Text& item) {
        list += (list.empty() ? "" : Text{separator}) + item;
    }
    Style any_style();
    Text strides_with_gaps(const Dims& shape);

    bool is_large_, is_stretched_;
    Style style_;
    bool prefers_any_;
    Text pass_ = "undef";
    Text tensors_, attributes_, parameters_, sizes_;
    Budget cost_;
};

// `free` is the probability that it is left to the library.
Style matrix_style(Draft& draft, double free);
// With some probability, up to three post-ops on a result of this type and rank.
void draw_post_ops(Draft& draft, const Text& type, size_t rank, double probability = 0.3);
// Now and then, dropout on a result of this rank.
void draw_dropout(Draft& draft, size_t rank);
// Likewise for a product. It needs an f32 copy of the result, which the largest problems have no room for.
void draw_rounding(Draft& draft);
// Any function, with its parameters.
void draw_eltwise_parameters(Draft& draft);

} // namespace plugdnn::check

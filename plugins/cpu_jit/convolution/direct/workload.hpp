// What the blocking of a direct convolution depends on. It is a plain value, so that the cost models can be
// asked about any machine.
#pragma once

#include <plugdnn/sdk/planner.hpp>

#include "brgemm/brgemm.hpp"
#include "convolution/sweep.hpp"
#include "plan/caches.hpp"

namespace plugdnn::jit {

struct Workload {
    Sweep sweep;
    Machine machine;
    DataType source_type = dnnl_f32, weights_type = dnnl_f32, target_type = dnnl_f32;

    bool source_zero_point = false, channel_zero_points = false; // one for all channels, or one for each
    GroupQuantization weights_zero_points;
    bool may_multiply_padding = true; // see padding_guard.hpp
    bool needs_s32_lanes = false;     // whether f32 would round its integer results
    double finish = 1;                // what the epilogue spends on a vector of results
    bool finish_by_pixel = false;     // whether it reads tensors that vary from pixel to pixel
    int even_from = pixel::image;     // the first of the inner axes along which they advance as one

    // The blocks of channels, such as those of nChw8c, that the form by channels uses in place; or zero.
    int source_block = 0, target_block = 0;

    bool strided_weights = false;  // whether the weights come without panels
    bool depth_contiguous = false; // whether, moreover, their source channels lie side by side
    int given_panel_width = 0;     // if they come in panels that the user chose
    Dim given_depth_block = 0;
};

// How many parts to cut each axis into, outermost first, to get about `count` boxes.
template <size_t axes>
std::array<Dim, axes> parts_for(Dim count, const std::array<Dim, axes>& sizes) {
    std::array<Dim, axes> parts{};
    for (size_t axis = 0; axis < axes; ++axis) {
        parts[axis] = std::min(count, sizes[axis]);
        count = ceil_div(count, parts[axis]);
    }
    return parts;
}

// As unravel(), but cheap enough for a tiny problem.
template <size_t axes>
std::array<Dim, axes> place_in(const std::array<Dim, axes>& grid, Dim index) {
    std::array<Dim, axes> place{};
    for (size_t axis = axes; index > 0 && axis-- > 0; index /= grid[axis]) place[axis] = index % grid[axis];
    return place;
}

// Calls `consider(count)` with a rising choice of counts up to `most`, until it returns false. Where it can,
// it offers those that make a multiple of `workers` when multiplied by `others`.
template <class Consider>
void for_each_count(Dim most, Dim others, int workers, const Consider& consider) {
    const Dim unit = workers / std::gcd<Dim>(workers, others);
    for (Dim count = 1; consider(count) && count < most;) {
        count += ceil_div(count, 2);
        count = std::min(2 * count > unit ? round_up(count, unit) : count, most);
    }
}

} // namespace plugdnn::jit

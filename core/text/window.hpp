// The named sizes of a sliding window, such as `ih56oh28kh3sh2dh0ph1`: input, output, kernel, stride,
// dilation and padding, along depth, height or width. oneDNN's lines leave out the padding after the data.
#pragma once

#include <plugdnn/sdk/lowering/window.hpp>

#include "text/words.hpp"

namespace plugdnn::core {

// The letters of the last `count` axes: "hw" for two.
inline std::string_view spatial_letters(size_t count) {
    return std::string_view("dhw").substr(spatial_axes - count);
}
// The axes from the first whose input size is named.
std::string_view spatial_letters(const Options& options);

// `in` is the source's size and `out` the destination's, also for a deconvolution.
// What is left out repeats the axis before, or is deduced.
std::vector<WindowAxis> read_window(Options& options, dnnl_primitive_kind_t kind);

// Of the paddings that fit the other sizes: the same as before the data, or else the nearest to none.
Dim implied_padding_after(WindowAxis axis, dnnl_primitive_kind_t kind);

} // namespace plugdnn::core

// Winograd's three transforms, for any number of outputs and taps that six points allow.
//
// Along one axis, `outputs` results of a filter with `taps` weights take only outputs + taps - 1 products:
// the filter and the input are evaluated as polynomials at that many points, multiplied there, and
// interpolated back. Each transform applies one small matrix along the height and one along the width, to
// vectors of channels.
#pragma once

#include <array>

#include "vector/code.hpp"

namespace plugdnn::jit {

struct WinogradAxis {
    // With more, rounding errors would come close to a ten-thousandth of the largest result.
    static constexpr int most_points = 6;

    int outputs = 1, taps = 1;
    int points() const { return outputs + taps - 1; }
};

// Height, then width.
struct WinogradTile : std::array<WinogradAxis, 2> {
    int points() const { return front().points() * back().points(); }
    int outputs() const { return front().outputs * back().outputs; }
    int taps() const { return front().taps * back().taps; }
};

struct WinogradTransform {
    enum class Of : uint8_t { input, weights, mirrored_weights, output };

    Of of;
    WinogradTile tile;
    DataType source_type = dnnl_f32; // Results are f32.
    int tail = 0;                    // channels after the whole vectors
};

// Distances are in bytes. The vectors of a run are contiguous on both sides.
struct TransformArguments {
    // Where the runs of the source matrix's elements start, row by row.
    std::array<const std::byte*, WinogradAxis::most_points * WinogradAxis::most_points> sources;
    void* target;
    Dim target_row_stride, target_column_stride;
    Dim vectors;
    Dim runs, source_run_stride, target_run_stride;
};

// After the last row, the output transform leaves the size of each channel's products: the sum of a few
// magnitudes, in which every input has a part. It is not finite if one of the products is not.
void generate_transform(const WinogradTransform& transform);

} // namespace plugdnn::jit

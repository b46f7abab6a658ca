// The generators behind pooling, resampling and LRN: they fold the taps of a row and a column into an output.
//
// The geometry is in tables. Where a pixel's channels fill a vector, a tap is a plain load. A tile is then a
// *run* of neighbouring outputs, and the code is unrolled for the few patterns of columns that a row's runs
// have. Where they do not, as in NCHW, a vector runs along the row instead: the code fetches whole vectors of
// input, and each tap picks its lanes out of them. Several planes then share each table entry.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <numeric>

#include "epilogue/steps.hpp"
#include "vector/code.hpp"

namespace plugdnn::jit::window {

enum class WindowFold : uint8_t {
    copy,               // the bits of the only tap
    weighted_sum,       // a tap's value is its weight
    average,            // a tap's value is the divisor
    max,                // of floats, or of integers one to a lane
    max_of_integers,    // each lane holds one or four elements of `integer_type`
    max_with_index,     // a tap's value is its index; the last of equal taps goes to the workspace
    routed_sum,         // sums the taps whose index is in the workspace: the gradient of a maximum
    normalize,          // LRN
    normalize_and_keep, // LRN that keeps two factors in the halves of the workspace
    normalize_backward,
};

constexpr bool normalizes(WindowFold fold) { return fold >= WindowFold::normalize; }
constexpr bool uses_indices(WindowFold fold) {
    return is_one_of(fold, WindowFold::max_with_index, WindowFold::routed_sum);
}

// So that the first of equal taps wins.
constexpr bool takes_last_tap_first(WindowFold fold) { return fold == WindowFold::max_with_index; }

// For each output of a run, a bit for each column that it reads. They count from the run's first.
struct RunPattern {
    static constexpr int most_outputs = 12, most_columns = 32;

    int outputs;
    std::array<uint32_t, most_outputs> columns;

    uint32_t all_columns() const { return std::reduce(columns.begin(), columns.end(), 0U, std::bit_or()); }
    bool operator==(const RunPattern&) const = default;
};

struct FoldTile {
    static constexpr int most_patterns = 12;

    WindowFold fold;
    DataType input, output, workspace, integer_type;
    DataType source;        // of LRN's backward pass
    float beta;             // of LRN
    bool picks;             // whether vectors run along the row
    bool has_whole_fetches; // whether some need no picks
    bool has_chunks;        // whether a pixel's channels take several tiles
    int planes;
    // The neighbouring elements of a fetch and of an output. Less than a vector is a tail. Otherwise the last
    // vector overlaps the one before, and so does the last chunk of a pixel.
    int input_width, output_width;

    // For runs, which have one plane and no indices.
    Dim column_stride;
    int pattern_count;
    std::array<RunPattern, most_patterns> patterns;

    EpilogueSteps epilogue; // light ones, and not where vectors run along the row
};

// For each lane, the lane of a fetch that it takes, or -1; and that tap's value.
struct alignas(cache_line) Pick {
    std::array<int32_t, 16> lanes;
    std::array<float, 16> values;

    auto operator<=>(const Pick&) const = default;
};

// A tap, or a fetch with its picks: none if its lanes are in place already. All offsets are in elements.
struct Read {
    Dim offset;
    double exact_value;
    int32_t pick_count;
    float value = float(exact_value);
    const Pick* picks;
};

// An output row or column. A run has the number of its pattern for a `count`, and a read for its first column
// before those of its taps.
struct Stop {
    Dim offset;
    const Read* reads;
    Dim count;
    Dim pixel; // the offset, as an epilogue counts
};

struct FoldArguments {
    const std::byte *input, *source;
    std::byte *output, *workspace;
    Dim workspace_half;
    const Stop *rows, *rows_end, *columns, *columns_end;
    Dim input_plane_stride, output_plane_stride;
    Dim last_chunk; // where the last tile of a pixel's channels starts
    float k, alpha; // LRN's, with alpha already divided by the size of the window
    const EpilogueOperands* operands;
};

constexpr bool compares_floats(const FoldTile& tile) {
    return is_one_of(tile.fold, WindowFold::max, WindowFold::max_with_index) && !is_integer(tile.input);
}

void generate_fold(const FoldTile& tile);
void generate_runs(const FoldTile& tile);

} // namespace plugdnn::jit::window

// The gradient of a convolution's weights and bias.
//
// For each tap it is a matrix product whose rows are input channels, whose columns are output channels, and
// whose depth is the pixels where that tap is real. The input is A, read in place from plain or channels-last
// data. The output's gradient is packed into B a box of pixels at a time, and serves every tap.
//
// The sums are kept in the layout in which the forward pass likes its weights. A task owns a panel of output
// channels by a block of input channels. Where that makes too few tasks, the pixels are cut into parts as
// well, each with sums of its own. The plan fixes the parts and the order in which they are added, so the
// result does not depend on which thread runs what.
#pragma once

#include <plugdnn/sdk/planner.hpp>

#include "convolution/direct/workload.hpp"

namespace plugdnn::jit {

struct GradientBlocking {
    Sweep sweep; // with pointwise axes joined
    int panel_width = 0;
    Dim channel_block = 0;   // of the input
    PerPixelAxis<Dim> box{}; // Only one axis is cut other than into single pixels.
    Dim parts = 1;
    bool folds_width = false; // Whether the taps along the width and their channels are one run of rows.
    int workers = 1;
    double cycles = 0;

    PerPixelAxis<Dim> box_grid() const;
    // Part, group, panel and block of channels.
    std::array<Dim, 4> task_grid() const;
};

// Whether an input with so few channels must be channels-last, so that several taps fill a tile.
bool wants_folded_width(const Workload& workload);
GradientBlocking block_weights_gradient(const Workload& workload);

Outcome plan_weights_gradient(const Planner& planner, const Workload& workload);

} // namespace plugdnn::jit

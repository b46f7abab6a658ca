// The two depthwise kernels: the passes that write data, and the weight gradient.
#pragma once

#include <plugdnn/sdk/planner.hpp>

#include "convolution/depthwise/slider.hpp"
#include "plan/caches.hpp"
#include "plan/cycles.hpp"

namespace plugdnn::jit {

// A convolution in layouts that the sliding kernel takes.
struct DepthwiseWork {
    Machine machine;
    std::vector<Slider> phases;
    bool along_rows, channels_outermost;
    double cycles; // of one worker, memory included
    Dim bytes;

    // Neighbours contend for the rows between them, so a share must be longer than usual to pay.
    int workers() const { return workers_worth(machine, cycles, Sharing::borders); }
};

Outcome depthwise_data_pass(const Stencil& stencil, DepthwiseWork work, Epilogue epilogue);

// `sums` is the f32 layout of the weight gradient. For plain data it is row-major, and the slider sums into
// a whole vector for each of its elements. Otherwise it has blocks of one vector.
Outcome depthwise_weights_gradient(const Planner& planner, const Stencil& stencil, DepthwiseWork work,
                                   const Tensor& sums);

} // namespace plugdnn::jit

// Zero points of the weights.
//
// Each takes itself times the sum of a pixel's window from the pixel's result, which the product kernel does
// if it is given those sums. They are the same product, with ones for weights.
#pragma once

#include <vector>

#include "convolution/direct/by_channels.hpp"
#include "machine/machine.hpp"

namespace plugdnn::jit {

class WindowSums {
public:
    // It keeps a reference to `blocking`, whose source must be neither widened nor padded.
    WindowSums(const Planner& planner, const ChannelBlocking& blocking);
    void prepare(const Machine& machine);

    // Gives the call its sums, which last until the worker asks again. Returns its zero points.
    BQuantization complete(const Execution& execution, int worker, Dim group, BrgemmArguments& call) const;

private:
    uint32_t sum_of_source_zero_points(const Execution& execution, Dim group, Dim depth) const;

    const ChannelBlocking& blocking_;
    ScratchSlot batch_, sums_;
    std::vector<uint8_t> ones_;
    BareBrgemm product_;
};

} // namespace plugdnn::jit

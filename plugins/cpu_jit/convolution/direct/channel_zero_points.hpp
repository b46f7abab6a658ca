// Zero points that differ from one source channel to the next.
//
// They take the same amount from every pixel that has the same taps: the product of the zero points with
// those taps' weights. The product kernel finds it exactly, a byte of the zero points at a time.
#pragma once

#include "convolution/direct/by_channels.hpp"
#include "machine/machine.hpp"

namespace plugdnn::jit {

class ChannelZeroPoints {
public:
    // It keeps a reference to `blocking`, which must have no partial sums.
    ChannelZeroPoints(const Planner& planner, const ChannelBlocking& blocking);
    void prepare(const Machine& machine);

    // Call it before the workers start.
    void split_into_bytes(const Execution& execution) const;
    // What each row of this call must start from, which lasts until the worker asks again.
    const void* start_of(const Execution& execution, int worker, Dim group,
                         const BrgemmArguments& call) const;

private:
    const ChannelBlocking& blocking_;
    const Dim channels_, columns_;
    ScratchSlot bytes_, batch_, sums_;
    BareBrgemm product_;
};

} // namespace plugdnn::jit

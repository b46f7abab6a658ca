// The zero points that the product kernel cannot apply by itself. Each kind is one more product, with the
// members of the call that it corrects.
//
// Those that differ from one source channel to the next take the same amount from every pixel that has the
// same taps: their product with those taps' weights, which is found exactly, a byte of them at a time.
// One of the weights takes itself times the sum of a pixel's window: the source's product with ones.
#pragma once

#include "convolution/direct/channels/walk.hpp"

namespace plugdnn::jit {

class ZeroPointTerms {
public:
    // It keeps a reference to `blocking`, which has no partial sums if the source has zero points by channel,
    // and whose source is neither widened nor padded if the weights have any.
    ZeroPointTerms(const Planner& planner, const ChannelBlocking& blocking, bool by_channel);
    void prepare(Isa isa);
    // Call it before the workers start.
    void split_into_bytes(const Execution& execution) const;

    // Both results last until the worker asks again. This is what each row of the job's call must start from,
    // or null.
    const void* start_of(const ChannelJob& job) const;
    // Gives the job's call its `a_sums`, and returns the zero points that they are for.
    BQuantization add_window_sums(ChannelJob& job) const;

private:
    const BatchOffsets* one_side(const ChannelJob& job, Dim BatchOffsets::*side) const;

    const ChannelBlocking& blocking_;
    const bool by_channel_;
    const Dim channels_, columns_;
    ScratchSlot batch_, bytes_, starts_, window_sums_;
    std::vector<uint8_t> ones_;
    BareBrgemm start_product_, window_product_;
};

} // namespace plugdnn::jit

// What the loops of a convolution by channels hand to a *walk*: the part that takes one box of pixels through
// some panels of the weights. Each WalkKind is one.
#pragma once

#include "convolution/direct/channels/by_channels.hpp"
#include "convolution/direct/channels/panel_supply.hpp"

namespace plugdnn::jit {

using Region = PerPixelAxis<Span>;

// A box of one phase and one block of depth, on consecutive panels of one group, or on consecutive groups.
struct ChannelJob {
    const Execution& execution;
    int worker;
    Phase phase;
    PixelBox box;
    Dim phase_number, box_number; // The latter differs between phases too.
    Dim group, groups;
    Range columns, channels;
    const std::byte *source, *weights; // at the first of the channels
    std::byte *target, *sums;          // at the first of the columns
    const std::byte* next_weights;     // that will be used after these, or null
    Lookahead lookahead;
    BrgemmArguments call;
};

// Where the pixels and the weights lie. Strides are in bytes.
struct ChannelLayout {
    ChannelLayout(const Planner& planner, ProblemView problem, const Workload& workload,
                  const ChannelBlocking& blocking, Epilogue epilogue);
    ChannelLayout(const ChannelLayout&) = delete;

    // Fills in the batch for a block of `channels`, and returns its size. Offsets in the source count from a
    // pixel's first real tap.
    Dim list_taps(const Phase& phase, const Region& region, Dim channels, BatchOffsets* members) const;
    // The channels of each member.
    Dim member_depth(Dim channels) const {
        return blocking.has_source_blocks() ? blocking.source_block : channels;
    }

    struct Offsets {
        Dim source = 0, target = 0, sums = 0;
    };
    // Of the region's pixel `outputs`, from the job's pointers.
    Offsets offsets_of(const ChannelJob& job, const Region& region, const PerPixelAxis<Dim>& outputs) const;
    // The operands whose row 0 and column 0 are the job's group, at the phase's pixel `outputs`.
    EpilogueOperands locate(const ChannelJob& job, PerPixelAxis<Dim> outputs,
                            int row_axis = pixel::width) const;

    const Machine machine;
    const ChannelBlocking blocking;
    const Epilogue epilogue;
    const bool finish_by_pixel;
    const int rank;
    PanelSupply weights;
    PerPixelAxis<Dim> source_strides, target_strides, sum_strides{};
    Dim source_channel_stride, target_channel_stride;
    ScratchSlot batch;
};

class ChannelWalk {
public:
    virtual ~ChannelWalk() = default;
    virtual void prepare() = 0;
    // Called before the workers start.
    virtual void begin(const Execution&) const {}
    virtual void run(ChannelJob& job) const = 0;
};

// Each keeps a reference to `layout`.
std::unique_ptr<ChannelWalk> walk_by_regions(const Planner& planner, const Workload& workload,
                                             const ChannelLayout& layout);
std::unique_ptr<ChannelWalk> walk_by_lines(const ChannelLayout& layout);
std::unique_ptr<ChannelWalk> walk_flat(const Planner& planner, const ChannelLayout& layout);

// Calls `visit(region)` with each combination of spans along the box's axes outside the width.
template <class Visit>
void for_each_band(const Phase& phase, const PixelBox& box, const Visit& visit) {
    for_each_span(phase[pixel::depth], box[pixel::depth], [&](const Span& depth) {
        for_each_span(phase[pixel::height], box[pixel::height], [&](const Span& height) {
            visit(Region{Span{box[pixel::image], {0, 1}}, depth, height, Span{}});
        });
    });
}

// How many of the phase's steps along the target's width make one along its height.
inline Dim target_pitch(const Stencil& stencil, const Phase& phase) {
    return phase[pixel::height].target_step * stencil.target_size(pixel::width) /
           phase[pixel::width].target_step;
}

} // namespace plugdnn::jit

// Where a convolution by channels finds its B. The user's weights serve in place if they come in panels, or
// if the kernel takes dot products with them. Otherwise each worker packs the panels that it is about to use.
#pragma once

#include "convolution/direct/block_packer.hpp"
#include "convolution/direct/channels/by_channels.hpp"
#include "convolution/direct/holdings.hpp"

namespace plugdnn::jit {

// Consecutive panels of one group, and one block of their depth.
struct PanelRun {
    Dim group;
    Range panels;
    Dim place_in_set; // of the first panel
    Dim block;
};

class PanelSupply {
public:
    // It keeps a reference to `blocking`.
    PanelSupply(const Planner& planner, ProblemView problem, const ChannelBlocking& blocking);
    void prepare(const Machine& machine);

    // Whether a run may have more than one panel.
    bool has_whole_sets() const { return !blocking_.packs || keeps_set_; }

    // `is_known` says that the worker has asked for this run since it last turned to another set.
    const std::byte* find(const Execution& execution, int worker, const PanelRun& run, bool is_known) const;
    // Where the block starts that will be used after this run's, or null. `ends_set` is whether the next
    // job is likely to be on the next set.
    const std::byte* next_block(const Execution& execution, PanelRun run, bool is_known, bool ends_set) const;
    // How far from there its cache lines lie; and whether they are one stretch, as a whole panel's may be.
    std::vector<Dim> lines_of_block() const;
    bool has_dense_panels() const {
        return !strided_ || strided_->strides[1] == strided_->dims[2] * blocking_.stencil.taps();
    }

    const Holdings& packed_sets() const { return packed_sets_; }

    // In bytes.
    Dim channel_stride() const { return channel_stride_; }
    const PerPixelAxis<Dim>& tap_strides() const { return tap_strides_; }
    Dim panel_stride() const { return panel_stride_; }
    Dim column_stride() const { return panel_stride_ / blocking_.tile.columns; }

private:
    Tensor packed_block() const;

    const ChannelBlocking& blocking_;
    const bool keeps_set_;
    const Holdings packed_sets_;
    PerPixelAxis<Dim> tap_strides_;
    Dim channel_stride_, block_stride_, panel_stride_, group_stride_;
    std::unique_ptr<Tensor> strided_;
    std::unique_ptr<BlockPacker> packer_;
    ScratchSlot packed_;
};

} // namespace plugdnn::jit

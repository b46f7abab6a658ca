// The walk that serves every problem, on the batch-reduce GEMM: its rows are pixels, and its batch the taps.
//
// The rows of one call must share their taps, so the box is cut into regions by spans; a region's rows run
// along whichever axis fills the tiles best, such as down the left edge.

#include "convolution/direct/channels/zero_points.hpp"

namespace plugdnn::jit {
namespace {

// Steps to the start of the region's next line along an axis. False after the last.
bool next_line(PerPixelAxis<Dim>& outputs, const Region& region, int along) {
    for (int axis = pixel::width; axis >= 0; --axis) {
        if (axis == along) continue;
        if (++outputs[axis] < region[axis].outputs.end) return true;
        outputs[axis] = region[axis].outputs.begin;
    }
    return false;
}

class RegionWalk : public ChannelWalk {
public:
    RegionWalk(const Planner& planner, const Workload& workload, const ChannelLayout& layout)
        : layout_(layout), first_row_axis_(workload.finish_by_pixel ? workload.even_from : 0) {
        const BrgemmTile& tile = blocking_.tile;
        if (workload.channel_zero_points || tile.has_a_sums)
            zero_points_ = std::make_unique<ZeroPointTerms>(planner, blocking_, workload.channel_zero_points);
        const Dim depth = stencil_.taps() * round_up(blocking_.depth_block, tile.group());
        if (tile.copies_b())
            widened_weights_ =
                book_apart(planner, b_copy_bytes(layout.machine, tile, depth), blocking_.workers);
    }

    void prepare() override {
        BrgemmTile tile = blocking_.tile;
        tile.epilogue = layout_.epilogue.steps();
        finishing_ = Brgemm(layout_.machine, tile, stencil_.target_channels);
        finishing_.prepare_for_any_rows();
        if (zero_points_) zero_points_->prepare(layout_.machine);
        if (!blocking_.has_partial_sums()) return;
        tile.epilogue = {};
        tile.d_type = tile.sum_type();
        tile.d_block = 0;
        partial_ = std::make_unique<Brgemm>(layout_.machine, tile, stencil_.target_channels);
        partial_->prepare_for_any_rows();
    }

    void begin(const Execution& execution) const override {
        if (zero_points_) zero_points_->split_into_bytes(execution);
    }

    void run(ChannelJob& job) const override {
        EpilogueOperands operands = layout_.locate(job, {});
        for_each_band(job.phase, job.box, [&](Region region) {
            for_each_span(job.phase[pixel::width], job.box[pixel::width], [&](const Span& span) {
                region[pixel::width] = span;
                multiply(job, region, operands);
            });
        });
    }

private:
    // The axis that gives the tallest tiles. An outer one must be better by an eighth, for its longer stride.
    int row_axis(const Region& region) const {
        int best = pixel::width;
        if (stencil_.joined_from != pixel::width) return best;
        const auto tiles = [&](int axis) { return ceil_div(region[axis].outputs.size(), most_rows_); };
        for (int axis = pixel::height; axis >= first_row_axis_; --axis) {
            const Dim rows = region[axis].outputs.size();
            if (rows > 1 && 7 * rows * tiles(best) > 8 * region[best].outputs.size() * tiles(axis))
                best = axis;
        }
        return best;
    }

    void multiply(ChannelJob& job, const Region& region, EpilogueOperands& operands) const {
        const bool finishes = job.channels.end == stencil_.source_channels;
        const int along = row_axis(region);
        const PhaseAxis& rows = job.phase[along];
        auto* const batch = job.execution.scratch<BatchOffsets>(layout_.batch, job.worker);
        BrgemmArguments& call = job.call;
        call.batch = batch;
        call.batch_size = layout_.list_taps(job.phase, region, job.channels.size(), batch);
        call.depth = layout_.member_depth(job.channels.size());
        call.rows = region[along].outputs.size();
        call.row = region[along].outputs.begin;
        call.a_row_stride = rows.stride * layout_.source_strides[along];
        call.c_stride = layout_.sum_strides[along];
        call.d_stride = finishes ? rows.target_step * layout_.target_strides[along] : call.c_stride;
        const void* start = zero_points_ ? zero_points_->start_of(job) : nullptr;
        void* const b_copy = job.execution.scratch(widened_weights_, job.worker);

        PerPixelAxis<Dim> outputs{};
        for (int axis = 0; axis < pixel::axes; ++axis) outputs[axis] = region[axis].outputs.begin;
        do {
            auto [source, target, sums] = layout_.offsets_of(job, region, outputs);
            if (finishes && layout_.finish_by_pixel) {
                PerPixelAxis<Dim> line = outputs;
                line[along] = 0;
                operands = layout_.locate(job, line, along);
            }
            for (Dim group = 0; group < job.groups; ++group) {
                call.a = job.source + (call.batch_size > 0 ? source : 0);
                call.b = job.weights + group * layout_.weights.panel_stride();
                call.c = job.channels.begin > 0 ? job.sums + sums : start;
                call.d = finishes ? job.target + target : job.sums + sums;
                call.columns = job.columns.size();
                call.column = job.columns.begin + group * stencil_.target_channels;
                const BQuantization quantization =
                    zero_points_ ? zero_points_->add_window_sums(job) : BQuantization{};
                (finishes ? finishing_ : *partial_).consume(call, {&operands, b_copy, quantization});
                source += stencil_.source_channels * layout_.source_channel_stride;
                target += stencil_.target_channels * layout_.target_channel_stride;
                sums += bytes_of(dnnl_f32, blocking_.tile.columns);
            }
        } while (next_line(outputs, region, along));
    }

    const ChannelLayout& layout_;
    const ChannelBlocking& blocking_ = layout_.blocking;
    const Stencil& stencil_ = blocking_.stencil;
    const int most_rows_ = blocking_.most_rows(layout_.machine);
    const int first_row_axis_; // The epilogue's operands are not evenly spaced along those before.
    std::unique_ptr<ZeroPointTerms> zero_points_;
    ScratchSlot widened_weights_;
    Brgemm finishing_;
    std::unique_ptr<Brgemm> partial_;
};

} // namespace

std::unique_ptr<ChannelWalk> walk_by_regions(const Planner& planner, const Workload& workload,
                                             const ChannelLayout& layout) {
    return std::make_unique<RegionWalk>(planner, workload, layout);
}

} // namespace plugdnn::jit

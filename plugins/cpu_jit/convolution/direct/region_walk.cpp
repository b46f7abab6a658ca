// The walk that serves every problem, on the batch-reduce GEMM: its rows are pixels, and its batch the taps.
//
// The rows of one call must share their taps, so the box is cut into regions by spans; a region's rows run
// along whichever axis fills the tiles best, such as down the left edge. In a small image the corners would
// be too large a part: there each tap along the width is a call of its own.

#include <cstring>

#include "convolution/direct/channel_walk.hpp"
#include "convolution/direct/channel_zero_points.hpp"
#include "convolution/direct/finish.hpp"
#include "convolution/direct/window_sums.hpp"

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
    RegionWalk(const Planner& planner, const Workload& workload, const ChannelLayout& layout,
               RowEpilogues epilogues);

    void prepare() override;
    void begin(const Execution& execution) const override;
    void run(ChannelJob& job) const override;

private:
    void run_by_pixel(ChannelJob& job) const;
    void run_by_tap(ChannelJob& job) const;
    int row_axis(const Region& region) const;
    void list_taps(ChannelJob& job, Region region) const;
    void multiply(ChannelJob& job, const Region& region, bool continues, bool finishes) const;
    void finish(ChannelJob& job, int along, PerPixelAxis<Dim> outputs, BrgemmSupplies supplies) const;

    const ChannelLayout& layout_;
    const ChannelBlocking& blocking_ = layout_.blocking;
    const Sweep& sweep_ = blocking_.sweep;
    const RowEpilogues epilogues_;
    const int most_rows_ = blocking_.most_rows(layout_.machine);
    std::unique_ptr<ChannelZeroPoints> zero_points_;
    std::unique_ptr<WindowSums> window_sums_;
    bool folds_width_; // Whether the taps along the width and their channels are one run of depth.
    ScratchSlot widened_weights_;
    Brgemm finishing_;
    std::unique_ptr<Brgemm> partial_;
};

RegionWalk::RegionWalk(const Planner& planner, const Workload& workload, const ChannelLayout& layout,
                       RowEpilogues epilogues)
    : layout_(layout), epilogues_(std::move(epilogues)) {
    const BrgemmTile& tile = blocking_.tile;
    const Dim channels = sweep_.source_channels;
    if (workload.channel_zero_points) zero_points_ = std::make_unique<ChannelZeroPoints>(planner, blocking_);
    if (tile.has_a_sums) window_sums_ = std::make_unique<WindowSums>(planner, blocking_);
    const Dim tap_bytes = bytes_of(tile.b_type, blocking_.takes_dots() ? channels : channels * tile.columns);
    folds_width_ = !sweep_.backward &&
                   blocking_.source_pixel_bytes() == bytes_of(tile.a_storage(), channels) &&
                   sweep_.window[pixel::width].step == 1 && blocking_.depth_block == channels &&
                   layout.weights.tap_strides()[pixel::width] == tap_bytes && !zero_points_;
    if (tile.copies_b()) {
        const Dim depth = sweep_.taps() * round_up(blocking_.depth_block, tile.group());
        widened_weights_ = book_apart(planner, b_copy_bytes(layout.machine, tile, depth), blocking_.workers);
    }
}

void RegionWalk::prepare() {
    const Machine& machine = layout_.machine;
    BrgemmTile tile = blocking_.tile;
    tile.epilogue = epilogues_.steps();
    finishing_ = Brgemm(machine, tile, sweep_.target_channels);
    finishing_.prepare_for_any_rows();
    if (blocking_.has_partial_sums()) {
        tile.epilogue = {};
        tile.d_type = tile.sum_type();
        tile.d_block = 0;
        partial_ = std::make_unique<Brgemm>(machine, tile, sweep_.target_channels);
        partial_->prepare_for_any_rows();
    }
    if (zero_points_) zero_points_->prepare(machine);
    if (window_sums_) window_sums_->prepare(machine);
}

void RegionWalk::begin(const Execution& execution) const {
    if (zero_points_) zero_points_->split_into_bytes(execution);
}

void RegionWalk::run(ChannelJob& job) const {
    const EpilogueOperands operands =
        epilogues_.along(pixel::width).locate(job.execution, {0, job.group * sweep_.target_channels});
    job.operands = &operands;
    blocking_.walk == WalkKind::by_tap ? run_by_tap(job) : run_by_pixel(job);
    job.operands = nullptr;
}

void RegionWalk::run_by_pixel(ChannelJob& job) const {
    for_each_band(job.phase, job.box, [&](Region region) {
        for_each_span(job.phase[pixel::width], job.box[pixel::width], [&](const Span& span) {
            region[pixel::width] = span;
            multiply(job, region, job.channels.begin > 0, job.channels.end == sweep_.source_channels);
        });
    });
}

void RegionWalk::run_by_tap(ChannelJob& job) const {
    if (job.channels.begin == 0)
        std::memset(job.sums, 0, job.box[pixel::image].size() * layout_.sum_strides[pixel::image]);
    const WindowAxis& width = job.phase[pixel::width];
    const Range outputs = job.box[pixel::width];
    const bool is_last_block = job.channels.end == sweep_.source_channels;
    for_each_band(job.phase, job.box, [&](Region region) {
        // The taps that serve every output come last, and finish them all.
        const Range common = overlap(real_taps(width, outputs.begin), real_taps(width, outputs.end - 1));
        for (Dim tap = 0; tap < width.kernel; ++tap) {
            region[pixel::width] = {overlap(real_outputs(width, tap), outputs), {tap, tap + 1}};
            if (tap < common.begin || tap >= common.end) multiply(job, region, true, false);
        }
        region[pixel::width] = {outputs, common};
        multiply(job, region, true, is_last_block);
    });
}

// The axis that gives the tallest tiles.
int RegionWalk::row_axis(const Region& region) const {
    int best = pixel::width;
    if (sweep_.joined_from != pixel::width) return best;
    const auto tiles = [&](int axis) { return ceil_div(region[axis].outputs.size(), most_rows_); };
    for (int axis = pixel::height; axis >= 0; --axis) {
        const Dim rows = region[axis].outputs.size();
        if (rows > 1 && 7 * rows * tiles(best) > 8 * region[best].outputs.size() * tiles(axis)) best = axis;
    }
    return best;
}

void RegionWalk::list_taps(ChannelJob& job, Region region) const {
    job.call.depth = layout_.member_depth(job.channels.size());
    if (Range& widths = region[pixel::width].taps; folds_width_ && widths.size() > 1) {
        job.call.depth *= widths.size();
        widths.end = widths.begin + 1;
    }
    auto* const batch = job.execution.scratch<BatchOffsets>(layout_.batch, job.worker);
    job.call.batch = batch;
    job.call.batch_size = layout_.list_taps(job.phase, region, job.channels.size(), batch);
}

void RegionWalk::multiply(ChannelJob& job, const Region& region, bool continues, bool finishes) const {
    if (std::any_of(region.begin(), region.end(), [](const Span& span) { return span.outputs.size() <= 0; }))
        return;
    const int along = row_axis(region);
    const PhaseAxis& rows = job.phase[along];
    BrgemmArguments& call = job.call;
    list_taps(job, region);
    call.rows = region[along].outputs.size();
    call.row = region[along].outputs.begin;
    call.a_row_stride = rows.stride * layout_.source_strides[along];
    call.c_stride = layout_.sum_strides[along];
    call.d_stride = finishes ? rows.target_step * layout_.target_strides[along] : call.c_stride;

    call.b = job.weights;
    call.columns = job.columns.size();
    const void* start =
        zero_points_ ? zero_points_->start_of(job.execution, job.worker, job.group, call) : nullptr;

    BrgemmSupplies supplies{.operands = job.operands,
                            .b_copy = job.execution.scratch(widened_weights_, job.worker),
                            .b_quantization = unused};
    PerPixelAxis<Dim> outputs{};
    for (int axis = 0; axis < pixel::axes; ++axis) outputs[axis] = region[axis].outputs.begin;
    do {
        auto [source, target, sums] = layout_.offsets_of(job, region, outputs);
        for (Dim group = 0; group < job.groups; ++group) {
            call.a = job.source + (call.batch_size > 0 ? source : 0);
            call.b = job.weights + group * layout_.weights.panel_stride();
            call.c = continues ? job.sums + sums : start;
            call.d = finishes ? job.target + target : job.sums + sums;
            call.columns = job.columns.size();
            call.column = job.columns.begin + group * sweep_.target_channels;
            if (window_sums_)
                supplies.b_quantization = window_sums_->complete(job.execution, job.worker, job.group, call);
            finishes ? finish(job, along, outputs, supplies) : partial_->consume(call, supplies);
            source += sweep_.source_channels * layout_.source_channel_stride;
            target += sweep_.target_channels * layout_.target_channel_stride;
            sums += bytes_of(dnnl_f32, blocking_.tile.columns);
        }
    } while (next_line(outputs, region, along));
}

void RegionWalk::finish(ChannelJob& job, int along, PerPixelAxis<Dim> outputs,
                        BrgemmSupplies supplies) const {
    if (!epilogues_.vary_by_pixel()) return finishing_.consume(job.call, supplies);
    outputs[along] = 0;
    const EpilogueOperands operands = layout_.locate(epilogues_.along(along), job, outputs, along);
    supplies.operands = &operands;
    finishing_.consume(job.call, supplies);
}

} // namespace

std::unique_ptr<ChannelWalk> walk_by_regions(const Planner& planner, ProblemView problem,
                                             const Workload& workload, const ChannelLayout& layout) {
    auto epilogues = RowEpilogues::of(problem, layout.blocking.sweep, workload.finish_by_pixel);
    if (!epilogues) return nullptr;
    return std::make_unique<RegionWalk>(planner, workload, layout, std::move(*epilogues));
}

} // namespace plugdnn::jit

#include "convolution/direct/by_channels.hpp"

#include <cstring>

#include "convolution/direct/channel_zero_points.hpp"
#include "convolution/direct/finish.hpp"
#include "convolution/direct/panel_supply.hpp"
#include "convolution/direct/window_sums.hpp"
#include "gemm/pack.hpp"

namespace plugdnn::jit {
namespace {

using Region = PerPixelAxis<Span>;

// Steps to the start of the region's next line along an axis. False after the last.
bool next_line(PerPixelAxis<Dim>& outputs, const Region& region, int along) {
    for (int axis = pixel::width; axis >= 0; --axis) {
        if (axis == along) continue;
        if (++outputs[axis] < region[axis].outputs.end) return true;
        outputs[axis] = region[axis].outputs.begin;
    }
    return false;
}

// Makes the strides of one block of channels those of all `channels`, and returns the stride of a channel
// that starts a block.
Dim spread_blocks(PerPixelAxis<Dim>& strides, Dim channels, Dim block) {
    return std::exchange(strides[pixel::image], strides[pixel::image] / block * channels) / block;
}

class ByChannels : public Kernel {
public:
    ByChannels(const Planner& planner, ProblemView problem, const Workload& workload,
               const ChannelBlocking& blocking, RowEpilogues epilogues);

    void prepare() override;
    void execute(const Execution& execution) const override;

private:
    // A box of one phase and one block of depth, on consecutive panels of one group, or on consecutive
    // groups.
    struct Job {
        const Execution& execution;
        int worker;
        Phase phase;
        PixelBox box;
        Dim group, groups;
        Range columns, channels;
        bool ends_set; // whether the next job after this box is likely to be on the next set
        const std::byte *source, *weights; // at the first of the channels
        std::byte *target, *sums;          // at the first of the columns
        Lookahead lookahead;
        BrgemmArguments call;
    };

    void widen_source(const Execution& execution) const;
    void run_piece(const Execution& execution, Dim piece, int worker) const;
    void run_panels(Job& job, PanelRun run, bool is_known) const;
    Lookahead next_weights(const Job& job, const PanelRun& run) const;
    Lookahead next_target(const Job& job) const;
    void run_by_pixel(Job& job) const;
    void run_by_tap(Job& job) const;
    void multiply(Job& job, const Region& region, bool continues, bool finishes) const;
    void list_taps(Job& job, const Region& region) const;
    void finish(Job& job, int along, PerPixelAxis<Dim> outputs) const;
    int row_axis(const Region& region) const;

    // Calls `visit(region)` with each combination of spans along the axes outside the width.
    template <class Visit>
    static void for_each_band(const Job& job, const Visit& visit) {
        for_each_span(job.phase[pixel::depth], job.box[pixel::depth], [&](const Span& depth) {
            for_each_span(job.phase[pixel::height], job.box[pixel::height], [&](const Span& height) {
                visit(Region{Span{job.box[pixel::image], {0, 1}}, depth, height, Span{}});
            });
        });
    }

    const Target target_;
    const ChannelBlocking blocking_;
    const Sweep& sweep_ = blocking_.sweep;
    const RowEpilogues epilogues_;
    const int rank_;
    const int most_rows_;
    PanelSupply weights_;
    std::unique_ptr<ChannelZeroPoints> zero_points_;
    std::unique_ptr<WindowSums> window_sums_;
    bool joins_groups_; // Whether groups, of one panel each, share the work of setting up their calls.
    bool folds_width_;  // Whether the taps along the width and their channels are one run of depth.
    PerPixelAxis<Dim> source_strides_, target_strides_, sum_strides_{}; // in bytes
    Dim source_channel_stride_, target_channel_stride_;

    Dim sums_bytes_ = 0;
    ScratchSlot batch_, sums_, widened_, widened_weights_;
    Brgemm finishing_;
    std::unique_ptr<Brgemm> partial_;
    std::unique_ptr<Packer> widener_;
};

ByChannels::ByChannels(const Planner& planner, ProblemView problem, const Workload& workload,
                       const ChannelBlocking& blocking, RowEpilogues epilogues)
    : target_(workload.target),
      blocking_(blocking),
      epilogues_(std::move(epilogues)),
      rank_(problem[sweep_.target].rank),
      most_rows_(std::min(most_tile_rows(target_, blocking.tile), blocking.tile.rows)),
      weights_(planner, problem, blocking_) {
    const BrgemmTile& tile = blocking.tile;
    const Dim channels = sweep_.source_channels;
    if (workload.channel_zero_points) zero_points_ = std::make_unique<ChannelZeroPoints>(planner, blocking_);
    if (tile.has_a_sums) window_sums_ = std::make_unique<WindowSums>(planner, blocking_);
    joins_groups_ = blocking.group_panels() == 1 && !blocking.packs && !blocking.takes_dots() &&
                    !zero_points_ && !window_sums_;
    const Dim tap_bytes = bytes_of(tile.b_type, blocking.takes_dots() ? channels : channels * tile.columns);
    folds_width_ = !sweep_.backward &&
                   blocking.source_pixel_bytes() == bytes_of(tile.a_storage(), channels) &&
                   sweep_.window[pixel::width].step == 1 && blocking.depth_block == channels &&
                   weights_.tap_strides()[pixel::width] == tap_bytes && !zero_points_;
    const Dim block = blocking.source_block, columns = sweep_.groups * sweep_.target_channels;
    source_strides_ = source_strides(sweep_, blocking.source_pixel_bytes());
    target_strides_ = target_strides(sweep_, bytes_of(tile.d_type, tile.d_block ? tile.d_block : columns));
    source_channel_stride_ =
        block ? spread_blocks(source_strides_, sweep_.groups * channels, block) : bytes_of(tile.a_storage());
    target_channel_stride_ =
        tile.d_block ? spread_blocks(target_strides_, columns, tile.d_block) : bytes_of(tile.d_type);
    batch_ = book_apart(planner, blocking.most_members() * sizeof(BatchOffsets), blocking.workers);
    if (tile.a_widened) {
        const Dim bytes = source_strides_[pixel::image] * sweep_.source_size(pixel::image);
        widened_ = planner.book_scratch(round_up(bytes, 2 * target_.bytes()));
    }
    if (tile.copies_b) {
        const Dim depth = sweep_.taps() * round_up(blocking.depth_block, tile.group());
        widened_weights_ = book_apart(planner, b_copy_bytes(target_, tile, depth), blocking.workers);
    }
    if (blocking.has_partial_sums()) {
        const PerPixelAxis<Dim> box = blocking.largest_box();
        Dim stride = bytes_of(dnnl_f32, blocking.set_size * tile.columns);
        for (int axis = pixel::width; axis >= 0; --axis) {
            sum_strides_[axis] = stride;
            stride *= box[axis];
        }
        sums_bytes_ = stride;
        sums_ = book_apart(planner, sums_bytes_, blocking.workers);
    }
}

void ByChannels::prepare() {
    BrgemmTile tile = blocking_.tile;
    tile.epilogue = epilogues_.steps();
    finishing_ = Brgemm(target_, tile, sweep_.target_channels);
    finishing_.prepare_for_any_rows();
    if (blocking_.has_partial_sums()) {
        tile.epilogue = {};
        tile.d_type = tile.sum_type();
        tile.d_block = 0;
        partial_ = std::make_unique<Brgemm>(target_, tile, sweep_.target_channels);
        partial_->prepare_for_any_rows();
    }
    if (tile.a_widened) {
        widener_ = std::make_unique<Packer>(
            target_,
            PackTile{.from = tile.a_type, .to = widened_byte, .width = 4 * target_.lanes, .widens = true});
    }
    if (zero_points_) zero_points_->prepare(target_);
    if (window_sums_) window_sums_->prepare(target_);
    weights_.prepare(target_);
}

// Without dot products of bytes, each would otherwise be widened for every tap and panel.
void ByChannels::widen_source(const Execution& execution) const {
    constexpr Dim piece_size = 8192;
    const Dim count = sweep_.source_pixels() * sweep_.groups * sweep_.source_channels;
    parallel_for(execution, blocking_.workers, ceil_div(count, piece_size), [&](Dim piece, int) {
        const Range range = block_of(count, piece_size, piece);
        (*widener_)({.from = execution.data(sweep_.source) + range.begin,
                     .to = execution.scratch(widened_) + bytes_of(widened_byte, range.begin),
                     .rows = 1,
                     .columns = range.size(),
                     .to_panel_stride = bytes_of(widened_byte, 4 * target_.lanes)});
    });
}

void ByChannels::execute(const Execution& execution) const {
    if (blocking_.tile.a_widened) widen_source(execution);
    if (zero_points_) zero_points_->split_into_bytes(execution);
    weights_.reset(execution);
    parallel_for(execution, blocking_.workers, blocking_.sets() * blocking_.boxes(),
                 [&](Dim piece, int worker) { run_piece(execution, piece, worker); });
}

void ByChannels::run_piece(const Execution& execution, Dim piece, int worker) const {
    const Dim set = piece / blocking_.boxes(), group_panels = blocking_.group_panels();
    const PerPixelAxis<Dim> part = place_in(blocking_.parts, piece);
    const Range panels = block_of(sweep_.groups * group_panels, blocking_.set_size, set);
    const bool revisits = weights_.revisits(execution, worker, set);
    Job job{.execution = execution, .worker = worker, .sums = execution.scratch(sums_, worker)};
    job.call.b_panel_stride = weights_.panel_stride();
    if (blocking_.takes_dots()) job.call.b_stride = weights_.column_stride();
    job.call.d_column_stride = target_channel_stride_;
    job.call.b_copy = execution.scratch(widened_weights_, worker);
    job.call.lookahead = &job.lookahead;
    if (blocking_.tile.a_zero_point) job.call.a_zero_point = source_zero_point(execution);
    for (Dim phase = 0; phase < sweep_.phases(); ++phase) {
        job.phase = sweep_.phase(phase);
        job.ends_set = (piece + 1) % blocking_.boxes() == 0 && phase + 1 == sweep_.phases();
        for (int axis = 0; axis < pixel::axes; ++axis)
            job.box[axis] = spread_share(job.phase[axis].out, blocking_.parts[axis], part[axis]);
        for (Dim first = panels.begin; first < panels.end;) {
            job.group = first / group_panels;
            const Dim start = job.group * group_panels;
            const Dim end =
                weights_.has_whole_sets() ? std::min(panels.end, start + group_panels) : first + 1;
            job.groups = joins_groups_ ? panels.size() : 1;
            run_panels(job, {job.group, {first - start, end - start}, first - panels.begin},
                       revisits || phase > 0);
            first = end + job.groups - 1;
        }
    }
}

void ByChannels::run_panels(Job& job, PanelRun run, bool is_known) const {
    const Dim width = blocking_.tile.columns;
    const std::byte* source =
        blocking_.tile.a_widened ? job.execution.scratch(widened_) : job.execution.data(sweep_.source);
    job.columns = {run.panels.begin * width, std::min(run.panels.end * width, sweep_.target_channels)};
    const Dim first_column = job.group * sweep_.target_channels;
    job.target =
        job.execution.data(sweep_.target) + (first_column + job.columns.begin) * target_channel_stride_;
    const EpilogueOperands operands = epilogues_.along(pixel::width).locate(job.execution, {0, first_column});
    job.call.operands = &operands;
    for (run.block = 0; run.block < blocking_.depth_blocks(); ++run.block) {
        job.channels = block_of(sweep_.source_channels, blocking_.depth_block, run.block);
        job.source =
            source + (job.group * sweep_.source_channels + job.channels.begin) * source_channel_stride_;
        job.weights = weights_.find(job.execution, job.worker, run, is_known);
        if (blocking_.packs) job.lookahead = next_weights(job, run);
        if (blocking_.fetches_target) job.lookahead = next_target(job);
        blocking_.by_tap ? run_by_tap(job) : run_by_pixel(job);
    }
}

// Packing would wait for weights that are seldom in cache, so each job fetches those that the next will pack.
Lookahead ByChannels::next_weights(const Job& job, const PanelRun& run) const {
    const std::byte* next = job.ends_set ? weights_.following(job.execution, run) : nullptr;
    if (!next) return {job.weights, 0};
    const Dim width = std::max<Dim>(job.box[pixel::width].size(), 1);
    const Dim tiles = std::max<Dim>(pixels_in(job.box) / width, 1) * ceil_div(width, most_rows_);
    // A little faster than if every tile had all taps.
    const Dim pace = ceil_div(Lookahead::steps * blocking_.tile.b_stride * sweep_.phases() * 9 / 8, tiles);
    return {next, std::min<Dim>(pace, Lookahead::fastest)};
}

// A tile's stores, a pixel apart, are no stream that the processor would foresee.
Lookahead ByChannels::next_target(const Job& job) const {
    const BrgemmTile& tile = blocking_.tile;
    const Dim pixel_bytes = target_strides_[pixel::width];
    if (bytes_of(tile.d_type, job.columns.size()) != pixel_bytes || blocking_.depth_blocks() > 1)
        return {job.weights, 0};
    const Dim steps = blocking_.group_panels() * ceil_div(job.channels.size(), tile.group());
    const Dim pace = ceil_div(Lookahead::steps * most_rows_ * pixel_bytes, steps);
    return {job.target + job.box[pixel::width].end * pixel_bytes, std::min<Dim>(pace, Lookahead::fastest)};
}

void ByChannels::run_by_pixel(Job& job) const {
    for_each_band(job, [&](Region region) {
        for_each_span(job.phase[pixel::width], job.box[pixel::width], [&](const Span& span) {
            region[pixel::width] = span;
            multiply(job, region, job.channels.begin > 0, job.channels.end == sweep_.source_channels);
        });
    });
}

void ByChannels::run_by_tap(Job& job) const {
    if (job.channels.begin == 0) std::memset(job.sums, 0, sums_bytes_);
    const WindowAxis& width = job.phase[pixel::width];
    const Range outputs = job.box[pixel::width];
    const bool is_last_block = job.channels.end == sweep_.source_channels;
    for_each_band(job, [&](Region region) {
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
int ByChannels::row_axis(const Region& region) const {
    int best = pixel::width;
    if (sweep_.joined_from != pixel::width) return best;
    const auto tiles = [&](int axis) { return ceil_div(region[axis].outputs.size(), most_rows_); };
    for (int axis = pixel::height; axis >= 0; --axis) {
        const Dim rows = region[axis].outputs.size();
        if (rows > 1 && 7 * rows * tiles(best) > 8 * region[best].outputs.size() * tiles(axis)) best = axis;
    }
    return best;
}

// Fills in the batch, whose offsets in the source count from a pixel's first real tap.
void ByChannels::list_taps(Job& job, const Region& region) const {
    BrgemmArguments& call = job.call;
    call.batch_size = 0;
    auto* const batch = job.execution.scratch<BatchOffsets>(batch_, job.worker);
    const auto offsets = [&](int axis, Dim tap) {
        const PhaseAxis& along = job.phase[axis];
        return BatchOffsets{(tap - region[axis].taps.begin) * along.step * source_strides_[axis],
                            along.kernel_position(tap) * weights_.tap_strides()[axis]};
    };
    const Range depths = region[pixel::depth].taps, heights = region[pixel::height].taps;
    Range widths = region[pixel::width].taps;
    const Dim run = blocking_.source_block ? blocking_.source_block : job.channels.size();
    const Dim row_bytes = bytes_of(blocking_.tile.b_type, blocking_.tile.columns);
    call.depth = run;
    if (folds_width_ && widths.size() > 1) {
        call.depth *= widths.size();
        widths.end = widths.begin + 1;
    }
    for (Dim depth = depths.begin; depth < depths.end; ++depth) {
        for (Dim height = heights.begin; height < heights.end; ++height) {
            for (Dim width = widths.begin; width < widths.end; ++width) {
                const BatchOffsets z = offsets(pixel::depth, depth), y = offsets(pixel::height, height),
                                   x = offsets(pixel::width, width);
                for (Dim channel = 0; channel < job.channels.size(); channel += run)
                    batch[call.batch_size++] = {z.a + y.a + x.a + channel * source_channel_stride_,
                                                z.b + y.b + x.b + channel * row_bytes};
            }
        }
    }
    call.batch = batch;
}

void ByChannels::multiply(Job& job, const Region& region, bool continues, bool finishes) const {
    if (std::any_of(region.begin(), region.end(), [](const Span& span) { return span.outputs.size() <= 0; }))
        return;
    const int along = row_axis(region);
    const PhaseAxis& rows = job.phase[along];
    BrgemmArguments& call = job.call;
    list_taps(job, region);
    call.rows = region[along].outputs.size();
    call.row = region[along].outputs.begin;
    call.a_row_stride = rows.stride * source_strides_[along];
    call.c_stride = sum_strides_[along];
    call.d_stride = finishes ? rows.target_step * target_strides_[along] : sum_strides_[along];

    call.b = job.weights;
    call.columns = job.columns.size();
    const void* start =
        zero_points_ ? zero_points_->start_of(job.execution, job.worker, job.group, call) : nullptr;

    PerPixelAxis<Dim> outputs{};
    for (int axis = 0; axis < pixel::axes; ++axis) outputs[axis] = region[axis].outputs.begin;
    do {
        Dim source = 0, target = 0, sums = 0;
        for (int axis = 0; axis < pixel::axes; ++axis) {
            source += job.phase[axis].input_position(outputs[axis], region[axis].taps.begin) *
                      source_strides_[axis];
            target += job.phase[axis].target_position(outputs[axis]) * target_strides_[axis];
            sums += (outputs[axis] - job.box[axis].begin) * sum_strides_[axis];
        }
        for (Dim group = 0; group < job.groups; ++group) {
            call.a = job.source + (call.batch_size > 0 ? source : 0);
            call.b = job.weights + group * weights_.panel_stride();
            call.c = continues ? job.sums + sums : start;
            call.d = finishes ? job.target + target : job.sums + sums;
            call.columns = job.columns.size();
            call.column = job.columns.begin + group * sweep_.target_channels;
            if (window_sums_) window_sums_->complete(job.execution, job.worker, job.group, call);
            finishes ? finish(job, along, outputs) : partial_->consume(call);
            source += sweep_.source_channels * source_channel_stride_;
            target += sweep_.target_channels * target_channel_stride_;
            sums += bytes_of(dnnl_f32, blocking_.tile.columns);
        }
    } while (next_line(outputs, region, along));
}

void ByChannels::finish(Job& job, int along, PerPixelAxis<Dim> outputs) const {
    if (!epilogues_.vary_by_pixel()) return finishing_.consume(job.call);
    outputs[along] = 0;
    for (int axis = 0; axis < pixel::axes; ++axis)
        outputs[axis] = job.phase[axis].target_position(outputs[axis]);
    const EpilogueOperands operands = epilogues_.along(along).locate(
        job.execution, index_of(rank_, job.group * sweep_.target_channels, outputs),
        job.phase[along].target_step);
    job.call.operands = &operands;
    finishing_.consume(job.call);
    job.call.operands = nullptr;
}

} // namespace

Outcome by_channels(const Planner& planner, ProblemView problem, const Workload& workload,
                    const ChannelBlocking& blocking) {
    auto epilogues = RowEpilogues::of(problem, blocking.sweep, workload.finish_by_pixel);
    if (!epilogues) return planner.decline(Epilogue::unsupported);
    return std::make_unique<ByChannels>(planner, problem, workload, blocking, std::move(*epilogues));
}

} // namespace plugdnn::jit

#include "convolution/direct/channels/by_channels.hpp"

#include "brgemm/pack.hpp"
#include "convolution/direct/channels/walk.hpp"
#include "convolution/operands.hpp"
#include "vector/amx.hpp"

namespace plugdnn::jit {
namespace {

class ByChannels : public Kernel {
public:
    ByChannels(const Planner& planner, ProblemView problem, const Workload& workload,
               const ChannelBlocking& blocking, Epilogue epilogue);

    void prepare() override;
    void execute(const Execution& execution) const override;

private:
    void widen_source(const Execution& execution) const;
    void run_piece(const Execution& execution, Dim piece, int worker) const;
    void run_panels(ChannelJob& job, PanelRun run, bool is_known, bool ends_set) const;
    Lookahead next_weights(const ChannelJob& job) const;

    ChannelLayout layout_;
    const ChannelBlocking& blocking_ = layout_.blocking;
    const Stencil& stencil_ = blocking_.stencil;
    const PanelSupply& weights_ = layout_.weights;
    const int most_rows_ = blocking_.most_rows(layout_.machine);
    std::unique_ptr<ChannelWalk> walk_;
    bool joins_groups_; // Whether groups, of one panel each, share the work of setting up their calls.
    ScratchSlot sums_, widened_;
    std::unique_ptr<Packer> widener_;
};

ByChannels::ByChannels(const Planner& planner, ProblemView problem, const Workload& workload,
                       const ChannelBlocking& blocking, Epilogue epilogue)
    : layout_(planner, problem, workload, blocking, std::move(epilogue)),
      walk_(blocking.walk == WalkKind::lines  ? walk_by_lines(layout_)
            : blocking.walk == WalkKind::flat ? walk_flat(planner, layout_)
                                              : walk_by_regions(planner, workload, layout_)),
      joins_groups_(blocking.group_panels() == 1 && !blocking.packs && !blocking.takes_dots() &&
                    blocking.walk != WalkKind::flat && !workload.channel_zero_points &&
                    !blocking.tile.has_a_sums) {
    if (blocking.tile.a_widened) {
        const Dim bytes = layout_.source_strides[pixel::image] * stencil_.source_size(pixel::image);
        widened_ = planner.book_scratch(round_up(bytes, 2 * layout_.machine.bytes()));
    }
    if (blocking.has_partial_sums()) {
        const Dim bytes =
            layout_.sum_strides[pixel::image] * blocking.largest_box()[pixel::image] +
            layout_.sum_strides[pixel::width] * layout_.machine.lanes; // for PlainFinishArguments
        sums_ = book_apart(planner, bytes, blocking.workers);
    }
}

void ByChannels::prepare() {
    const Machine& machine = layout_.machine;
    if (blocking_.tile.a_widened) {
        widener_ = std::make_unique<Packer>(machine, PackTile{.from = blocking_.tile.a_type,
                                                              .to = widened_byte,
                                                              .width = 4 * machine.lanes,
                                                              .widens = true});
    }
    walk_->prepare();
    layout_.weights.prepare(machine);
}

// Without dot products of bytes, each would otherwise be widened for every tap and panel.
void ByChannels::widen_source(const Execution& execution) const {
    constexpr Dim piece_size = 8192;
    const Dim count = stencil_.source_elements();
    parallel_for(execution, blocking_.workers, ceil_div(count, piece_size), [&](Dim piece, int) {
        const Range range = block_of(count, piece_size, piece);
        (*widener_)({.from = execution.data(stencil_.source) + range.begin,
                     .to = execution.scratch(widened_) + bytes_of(widened_byte, range.begin),
                     .rows = 1,
                     .columns = range.size(),
                     .to_panel_stride = bytes_of(widened_byte, 4 * layout_.machine.lanes)});
    });
}

void ByChannels::execute(const Execution& execution) const {
    if (blocking_.tile.a_widened) widen_source(execution);
    walk_->begin(execution);
    weights_.packed_sets().clear(execution);
    parallel_for(execution, blocking_.workers, blocking_.pieces(),
                 [&](Dim piece, int worker) { run_piece(execution, piece, worker); });
}

void ByChannels::run_piece(const Execution& execution, Dim piece, int worker) const {
    const AmxScope scope(blocking_.tile.amx());
    const Dim boxes = blocking_.boxes.pieces(), set = piece / boxes, box = piece % boxes;
    const Dim group_panels = blocking_.group_panels(), phases = stencil_.phases();
    const PerPixelAxis<Dim> part = blocking_.boxes.place(box);
    const Range panels = blocking_.sets.share(set);
    const bool revisits = weights_.packed_sets().renew(execution, worker, set);
    ChannelJob job{.execution = execution, .worker = worker, .sums = execution.scratch(sums_, worker)};
    job.call.b_panel_stride = weights_.panel_stride();
    if (blocking_.takes_dots()) job.call.b_stride = weights_.column_stride();
    job.call.d_column_stride = layout_.target_channel_stride;
    job.call.lookahead = &job.lookahead;
    if (blocking_.tile.a_zero_point) job.call.a_zero_point = source_zero_point(execution);
    for (Dim phase = 0; phase < phases; ++phase) {
        job.phase = stencil_.phase(phase);
        job.phase_number = phase;
        job.box_number = box * phases + phase;
        for (int axis = 0; axis < pixel::axes; ++axis)
            job.box[axis] = spread_share(job.phase[axis].out, blocking_.boxes[axis].parts, part[axis]);
        for (Dim first = panels.begin; first < panels.end;) {
            job.group = first / group_panels;
            const Dim start = job.group * group_panels;
            const Dim end =
                weights_.has_whole_sets() ? std::min(panels.end, start + group_panels) : first + 1;
            job.groups = joins_groups_ ? panels.size() : 1;
            run_panels(job, {job.group, {first - start, end - start}, first - panels.begin},
                       revisits || phase > 0, job.box_number + 1 == boxes * phases);
            first = end + job.groups - 1;
        }
    }
}

// `ends_set` is whether the next job after this box is likely to be on the next set.
void ByChannels::run_panels(ChannelJob& job, PanelRun run, bool is_known, bool ends_set) const {
    const Dim width = blocking_.tile.columns;
    const std::byte* source =
        blocking_.tile.a_widened ? job.execution.scratch(widened_) : job.execution.data(stencil_.source);
    job.columns = {run.panels.begin * width, std::min(run.panels.end * width, stencil_.target_channels)};
    job.target = job.execution.data(stencil_.target) +
                 (job.group * stencil_.target_channels + job.columns.begin) * layout_.target_channel_stride;
    for (run.block = 0; run.block < blocking_.depth_blocks(); ++run.block) {
        job.channels = block_of(stencil_.source_channels, blocking_.depth_block, run.block);
        job.source = source + (job.group * stencil_.source_channels + job.channels.begin) *
                                  layout_.source_channel_stride;
        job.weights = weights_.find(job.execution, job.worker, run, is_known);
        job.next_weights = weights_.next_block(job.execution, run, is_known, ends_set);
        if (blocking_.tile.looks_ahead()) job.lookahead = next_weights(job);
        if (pixels_in(job.box) > 0) walk_->run(job);
    }
}

// Large weights are seldom in cache, so each job fetches those of the next.
Lookahead ByChannels::next_weights(const ChannelJob& job) const {
    if (!job.next_weights || !weights_.has_dense_panels()) return {job.weights, 0};
    const Dim width = std::max<Dim>(job.box[pixel::width].size(), 1);
    const Dim tiles = std::max<Dim>(pixels_in(job.box) / width, 1) * ceil_div(width, most_rows_);
    // A little faster than if every tile had all taps.
    const Dim pace = ceil_div(Lookahead::steps * blocking_.tile.b_stride * stencil_.phases() * 9 / 8, tiles);
    return {job.next_weights, std::min<Dim>(pace, Lookahead::fastest)};
}

} // namespace

Outcome by_channels(const Planner& planner, ProblemView problem, const Workload& workload,
                    const ChannelBlocking& blocking, Epilogue epilogue) {
    return std::make_unique<ByChannels>(planner, problem, workload, blocking, std::move(epilogue));
}

} // namespace plugdnn::jit

#include "stream/pass.hpp"

#include <functional>

namespace plugdnn::jit::stream {
namespace {

// A longer row is folded in parts, so that no lane adds up more than some hundred terms in a row.
constexpr Dim longest_folded_row = 16384;
// In elements. Rather than make smaller calls, a tile takes its rows from an outer loop.
constexpr Dim worth_a_call = 256;
// Fewer short rows do not repay code of their own.
constexpr Dim many_rows = 8;
// Four of these rows lie within a page, where the prefetcher sees one stream that jumps about.
constexpr Dim longest_short_row = 256;
// Rows that start anywhere in a cache line take two calls each, if they are to bypass the caches.
constexpr Dim shortest_ragged_row = 256;

RowStride classify(Dim stride, Dim dense) {
    if (stride == 0) return RowStride::zero;
    return stride == dense ? RowStride::dense : RowStride::any;
}

// Going along makes fewer streams through memory. It is the better way unless rows are too short to fill its
// bundles, or what they share is written, or would not stay in the first cache.
Direction direction_for(std::span<const Step> steps, Dim length, const Machine& machine) {
    constexpr Dim short_row_vectors = 6;
    int streams = 0;
    Dim shared_bytes = 0;
    for (const Step& step : steps) {
        streams += step.along_row && step.moves();
        if (step.reads() && step.along_row && !step.moves())
            shared_bytes += bytes_of(step.data_type(), length);
    }
    const bool folds_columns = std::any_of(steps.begin(), steps.end(), std::mem_fn(&Step::folds_columns));
    // Four long rows of each of several tensors are too many streams in any case.
    if (length >= longest_short_row && streams >= (folds_columns ? 2 : 3)) return Direction::along;
    const bool shares = folds_columns || shared_bytes >= machine.caches.l1 / 3;
    return shares || length <= short_row_vectors * machine.lanes ? Direction::down : Direction::along;
}

} // namespace

Pass::Pass(const Stage& stage, const Space& space, const PhaseCut& cut, const Machine& machine,
           Slots streamed)
    : reads_(stage.reads),
      slots_(stage.reads | stage.writes),
      streamed_(streamed & stage.writes),
      folds_(stage.folds != 0),
      steps_(stage.steps) {
    find_loops(stage, space, cut);
    choose_tile(cut.block);
    choose_sweep(cut.block, volume(Shape(cut.sizes.data(), space.axes.size())), machine);
}

void Pass::find_loops(const Stage& stage, const Space& space, const PhaseCut& cut) {
    const Extents own = extents_of(stage, space);
    const Extents block = cut.block_extents();
    outer_.reserve(space.axes.size());
    for (auto axis = static_cast<int>(space.axes.size()) - 1; axis >= 0; --axis) {
        const Dim extent = std::min(own[axis], block[axis]);
        if (extent == 1) continue;
        const bool is_cut = axis == cut.axis && extent < own[axis];
        const Dim* strides = space.axes[axis].strides;
        if (outer_.empty() || !continues(outer_.back(), strides)) outer_.push_back({1, false, strides});
        outer_.back().size *= is_cut ? 1 : extent;
        outer_.back().is_cut = is_cut;
    }
}

bool Pass::continues(const Loop& inner, const Dim* strides) const {
    if (inner.is_cut) return false;
    bool in_all = true;
    for_each_slot(slots_, [&](int slot) { in_all &= strides[slot] == inner.strides[slot] * inner.size; });
    return in_all;
}

void Pass::choose_tile(Dim extent) {
    const auto take = [&](std::vector<Loop>::iterator loop, Loop& to) {
        to = *loop;
        outer_.erase(loop);
    };
    const auto is_contiguous = [&](const Step& step) {
        if (!step.has_slot()) return true;
        const Dim stride = outer_.front().strides[step.slot];
        const bool may_repeat = step.reads() || step.operation == Operation::fold;
        return stride == bytes_of(step.data_type()) || (stride == 0 && may_repeat);
    };
    // Otherwise each row is one element, which suits any strides.
    if (!outer_.empty() && std::all_of(steps_.begin(), steps_.end(), is_contiguous))
        take(outer_.begin(), row_);
    if (outer_.empty()) return;
    const auto shorter = [&](const Loop& a, const Loop& b) { return a.count(extent) < b.count(extent); };
    const bool keeps_order = row_.count(extent) * outer_.front().count(extent) >= worth_a_call;
    take(keeps_order ? outer_.begin() : std::max_element(outer_.begin(), outer_.end(), shorter), rows_);
}

void Pass::choose_sweep(Dim extent, Dim volume, const Machine& machine) {
    const Dim length = row_.count(extent);
    for (Step& step : steps_)
        if (step.has_slot()) step.along_row = row_.strides[step.slot] != 0 || (step.writes() && length == 1);
    const bool folds_rows = std::any_of(steps_.begin(), steps_.end(), std::mem_fn(&Step::folds_rows));
    if (length <= longest_packed_row(machine) && !folds_rows && !row_.is_cut && volume >= many_elements &&
        rows_.count(extent) >= many_rows)
        course_.short_length = static_cast<uint8_t>(length);
    for (Step& step : steps_)
        if (step.has_slot())
            step.row_stride = classify(rows_.strides[step.slot],
                                       bytes_of(step.data_type(), step.along_row ? course_.short_length : 1));
    if (length > longest_folded_row && folds_rows) part_length_ = longest_folded_row;
    if (rows_.count(extent) > deepest_fold && folds_ && course_.short_length > 0) part_rows_ = deepest_fold;
    for_each_slot(streamed_, [&](int slot) { has_ragged_rows_ |= rows_.strides[slot] % cache_line != 0; });
    if (length <= machine.lanes || (has_ragged_rows_ && (folds_ || length < shortest_ragged_row)))
        streamed_ = 0;
    if (rows_.count(extent) > 1) course_.direction = direction_for(steps_, length, machine);
    has_short_rows_ = length <= longest_short_row;
}

void Pass::prepare(const Machine& machine, Prefetches prefetches) {
    course_.prefetches = prefetches;
    sweep_ = Sweep(machine, steps_, course_);
    if (!streamed_) return;
    std::vector<Step> steps = steps_;
    for (Step& step : steps)
        if (step.writes() && (streamed_ & slot_bit(step.slot))) step.operation = Operation::write_streaming;
    streaming_sweep_ = Sweep(
        machine, steps, {course_.direction, 0, {prefetches.near & ~streamed_, prefetches.far & ~streamed_}});
}

// An output that is also an input is in the cache already.
bool Pass::writes_in_place(const Tile& tile) const {
    bool does = false;
    for_each_slot(streamed_, [&](int output) {
        for_each_slot(slots_ & ~streamed_, [&](int other) { does |= tile.data[other] == tile.data[output]; });
    });
    return does;
}

// How many elements of a row precede the first cache line that starts in all streamed outputs, if any does.
Dim Pass::unaligned_head(const Tile& tile, Dim length) const {
    const auto gap = [&](int slot) { return -reinterpret_cast<uintptr_t>(tile.data[slot]) % cache_line; };
    const uintptr_t bytes = gap(std::countr_zero(streamed_));
    bool is_common = bytes % sizeof(float) == 0;
    for_each_slot(streamed_, [&](int slot) { is_common &= gap(slot) == bytes; });
    return is_common ? std::min(Dim(bytes / sizeof(float)), length) : length;
}

// Calls `body(done)` at each `step` along a loop, and then moves the tile back.
template <class Body>
void Pass::step_along(Tile& tile, const Loop& loop, Dim count, Dim step, const Body& body) const {
    body(0);
    Dim done = 0;
    while (done + step < count) {
        move_tile(tile, slots_, loop.strides, step);
        done += step;
        body(done);
    }
    if (done > 0) move_tile(tile, slots_, loop.strides, -done);
}

void Pass::stream_rows(Tile& tile, Dim rows, Dim length) const {
    const Dim together = has_ragged_rows_ ? 1 : rows;
    step_along(tile, rows_, rows, together, [&](Dim) {
        Dim head = unaligned_head(tile, length);
        if (head > 0 && (folds_ || together > 1)) head = length; // A fold must not depend on addresses.
        if (head > 0) sweep(tile, together, head, sweep_);
        move_tile(tile, slots_, row_.strides, head);
        if (head < length) sweep(tile, together, length - head, streaming_sweep_);
        move_tile(tile, slots_, row_.strides, -head);
    });
}

void Pass::walk(Tile& tile, Dim extent, int level) const {
    if (level > 0) {
        const Loop& loop = outer_[level - 1];
        return step_along(tile, loop, loop.count(extent), 1, [&](Dim) { walk(tile, extent, level - 1); });
    }
    const Dim all_rows = rows_.count(extent);
    const Dim whole_length = row_.count(extent);
    step_along(tile, rows_, all_rows, part_rows_, [&](Dim rows_done) {
        const Dim rows = std::min(part_rows_, all_rows - rows_done);
        step_along(tile, row_, whole_length, part_length_, [&](Dim done) {
            const Dim length = std::min(part_length_, whole_length - done);
            streamed_ && !writes_in_place(tile) ? stream_rows(tile, rows, length)
                                                : sweep(tile, rows, length, sweep_);
        });
    });
}

} // namespace plugdnn::jit::stream

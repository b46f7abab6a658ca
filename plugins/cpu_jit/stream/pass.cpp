#include "stream/pass.hpp"

#include <functional>

namespace plugdnn::jit::stream {
namespace {

// A longer row is folded in parts, so that no lane adds up more than some hundred terms in a row.
constexpr Dim longest_folded_row = 16384;

} // namespace

Pass::Pass(const Stage& stage, const Space& space, const Cut& cut, Target target, Slots streamed)
    : slots_(stage.reads | stage.writes), streamed_(streamed & stage.writes), steps_(stage.steps) {
    find_loops(stage, space, cut);
    choose_tile(cut.block);
    describe_strides(cut.block, volume(Shape(cut.sizes.data(), space.axes.size())), target);
}

void Pass::find_loops(const Stage& stage, const Space& space, const Cut& cut) {
    const Extents own = extents_of(stage, space);
    outer_.reserve(space.axes.size());
    for (auto axis = static_cast<int>(space.axes.size()) - 1; axis >= 0; --axis) {
        const Dim extent = std::min(own[axis], cut.block_extent(axis));
        if (extent == 1) continue;
        const bool is_cut = axis == cut.axis && extent < own[axis];
        const Dim* strides = space.axes[axis].strides;
        bool continues = !outer_.empty() && !outer_.back().is_cut;
        for_each_slot(continues ? slots_ : 0, [&](int slot) {
            continues &= strides[slot] == outer_.back().strides[slot] * outer_.back().size;
        });
        if (!continues) outer_.push_back({1, false, strides});
        outer_.back().size *= is_cut ? 1 : extent;
        outer_.back().is_cut = is_cut;
    }
}

void Pass::choose_tile(Dim extent) {
    const auto take = [&](std::vector<Loop>::iterator loop, Loop& to) {
        to = *loop;
        outer_.erase(loop);
    };
    const auto is_contiguous = [&](const Step& step) {
        const Dim stride = outer_.front().strides[step.slot];
        const bool may_repeat = step.reads() || step.operation == Operation::fold;
        return !step.has_slot() || stride == bytes_of(step.data_type()) || (stride == 0 && may_repeat);
    };
    // Otherwise each row is one element, which suits any strides.
    if (!outer_.empty() && std::all_of(steps_.begin(), steps_.end(), is_contiguous))
        take(outer_.begin(), row_);
    if (outer_.empty()) return;
    constexpr Dim worth_a_call = 256;
    const auto shorter = [&](const Loop& a, const Loop& b) { return a.count(extent) < b.count(extent); };
    const bool keeps_order = row_.count(extent) * outer_.front().count(extent) >= worth_a_call;
    take(keeps_order ? outer_.begin() : std::max_element(outer_.begin(), outer_.end(), shorter), rows_);
}

void Pass::describe_strides(Dim extent, Dim volume, Target target) {
    const Dim length = row_.count(extent);
    const auto describe = [&](Dim dense_length) {
        for (Step& step : steps_) {
            if (!step.has_slot()) continue;
            step.along_row = row_.strides[step.slot] != 0 || (step.writes() && length == 1);
            const Dim stride = rows_.strides[step.slot],
                      dense = bytes_of(step.data_type(), step.along_row ? dense_length : 1);
            step.row_stride = stride == 0       ? RowStride::zero
                              : stride == dense ? RowStride::dense
                                                : RowStride::any;
        }
    };
    const auto folds_rows = [&] {
        return std::any_of(steps_.begin(), steps_.end(), std::mem_fn(&Step::folds_rows));
    };
    // Code for one length must repay its generation, or a growing shape would generate at every step.
    constexpr Dim many_elements = 8192, many_rows = 8;
    if (length <= target.lanes && !row_.is_cut && volume >= many_elements &&
        rows_.count(extent) >= many_rows) {
        describe(length);
        if (!folds_rows()) short_length_ = static_cast<int>(length);
    }
    if (short_length_ == 0) describe(0);
    splits_rows_ = length > longest_folded_row && folds_rows();
    for_each_slot(streamed_, [&](int slot) {
        if (rows_.strides[slot] % cache_line != 0 || length <= target.lanes) streamed_ &= ~slot_bit(slot);
    });
}

void Pass::prepare(Target target, Residence residence) {
    sweep_ = Sweep(target, steps_, residence, short_length_);
    if (!streamed_) return;
    std::vector<Step> steps = steps_;
    for (Step& step : steps)
        if (step.writes() && (streamed_ & slot_bit(step.slot))) step.operation = Operation::write_streaming;
    streaming_sweep_ = Sweep(target, steps, residence);
}

// An output that is also an input is in the cache already.
bool Pass::can_stream(const Tile& tile) const {
    bool can = streamed_ != 0;
    for_each_slot(streamed_, [&](int output) {
        can &= reinterpret_cast<uintptr_t>(tile.data[output]) % cache_line == 0;
        for_each_slot(slots_ & ~streamed_, [&](int other) { can &= tile.data[other] != tile.data[output]; });
    });
    return can;
}

void Pass::walk(Tile& tile, Dim extent, int level) const {
    const Loop& loop = level > 0 ? outer_[level - 1] : row_;
    const Dim count = loop.count(extent), step = level > 0 ? 1 : splits_rows_ ? longest_folded_row : count;
    for (Dim done = 0;; move_tile(tile, slots_, loop.strides, step), done += step) {
        if (level > 0) {
            walk(tile, extent, level - 1);
        } else {
            sweep(tile, extent, std::min(step, count - done), can_stream(tile) ? streaming_sweep_ : sweep_);
        }
        if (done + step >= count) return move_tile(tile, done > 0 ? slots_ : 0, loop.strides, -done);
    }
}

} // namespace plugdnn::jit::stream

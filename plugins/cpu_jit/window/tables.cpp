#include "window/tables.hpp"

#include <utility>

namespace plugdnn::jit::window {
namespace {

// An element of the row that one lane of an output vector needs.
struct Need {
    Dim element;
    int lane;
    float value;
};

// The starts of fetches that cover the needs, which are sorted.
std::vector<Dim> cover(const std::vector<Need>& needs, int width, Dim alignment, Dim last_start) {
    std::vector<Dim> starts;
    for (const Need& need : needs)
        if (starts.empty() || need.element >= starts.back() + width)
            starts.push_back(std::min(need.element / alignment * alignment, last_start));
    return starts;
}

// Whether every lane needs the same taps, each one element further on than the lane before.
bool is_shifted(const TapList& taps, Dim channels, Dim first, int lanes) {
    const std::span<const Tap> model = taps[first / channels];
    for (Dim pixel = first / channels; pixel <= (first + lanes - 1) / channels; ++pixel) {
        const auto follows = [&](const Tap& a, const Tap& b) {
            return b.input == a.input + pixel - first / channels && b.value == a.value;
        };
        if (!std::equal(model.begin(), model.end(), taps[pixel].begin(), taps[pixel].end(), follows))
            return false;
    }
    return true;
}

// Gives each need the first pick in which its lane is still free. A fetch of two vectors ends with the
// second.
std::vector<Pick> picks_for(std::span<const Need> needs, Dim start, int lanes, int width) {
    constexpr float no_value = -1e9f; // no index, and less than any divisor
    Pick idle{};
    idle.lanes.fill(-1);
    idle.values.fill(no_value);

    std::vector<Pick> picks;
    std::array<size_t, 16> taken{};
    for (const Need& need : needs) {
        if (taken[need.lane] == picks.size()) picks.push_back(idle);
        Pick& pick = picks[taken[need.lane]++];
        const auto position = int32_t(need.element - start);
        pick.lanes[need.lane] = position < lanes ? position : position + 2 * lanes - width;
        pick.values[need.lane] = need.value;
    }
    return picks;
}

} // namespace

void StopTable::list_taps(const TapList& taps, Dim input_stride, Dim output_stride, bool last_tap_first) {
    for (Dim output = 0; output < taps.outputs(); ++output) {
        for (const Tap& tap : taps[output]) reads_.push_back({tap.input * input_stride, tap.value});
        end_stop(output * output_stride, last_tap_first);
    }
    link_stops();
}

void StopTable::list_held_columns(const TapList& taps, Dim stride, int held) {
    reads_.reserve(taps.outputs() * held);
    for (Dim output = 0, first = 0; output < taps.outputs(); ++output) {
        const std::span<const Tap> own = taps[output];
        if (!own.empty()) first = std::max(first, own.back().input - held + 1);
        Stop& stop = stops_.emplace_back(Stop{output * stride, reads_.data() + reads_.size()});
        for (int slot = 0; slot < held; ++slot)
            reads_.push_back({(first + slot) * stride, own.empty() ? 0 : own[0].value});
        for (const Tap& tap : own) {
            reads_[output * held + tap.input - first].value = tap.value;
            stop.count |= Dim{1} << (tap.input - first);
        }
    }
}

void StopTable::list_fetches(const TapList& taps, Dim channels, RowBlocks blocks, int lanes,
                             const FoldTile& tile) {
    const bool last_tap_first = takes_last_tap_first(tile.fold);
    const int fetch_width = tile.input_width;
    const auto last_start = [&](Dim length, Dim width) {
        return blocks.size ? round_up(length, lanes) - lanes : std::max<Dim>(length - width, 0);
    };
    const Dim outputs = taps.outputs() * channels,
              last_fetch = last_start(taps.inputs() * channels, fetch_width);
    std::vector<Need> needs;
    for (Dim unshifted = 0; unshifted < outputs; unshifted += lanes) {
        const Dim first = std::min(unshifted, last_start(outputs, lanes));
        if (tile.has_whole_fetches && is_shifted(taps, channels, first, lanes)) {
            for (const Tap& tap : taps[first / channels])
                reads_.push_back({tap.input * channels + first % channels, tap.value});
            end_stop(first, last_tap_first);
            continue;
        }
        needs.clear();
        for (Dim output = first; output < std::min(first + lanes, outputs); ++output)
            for (const Tap& tap : taps[output / channels])
                needs.push_back({tap.input * channels + output % channels, int(output - first), tap.value});
        std::sort(needs.begin(), needs.end(),
                  [](const Need& a, const Need& b) { return a.element < b.element; });

        std::vector<Dim> starts = cover(needs, fetch_width, lanes, last_fetch);
        if (auto unaligned = cover(needs, fetch_width, 1, last_fetch);
            !blocks.size && unaligned.size() < starts.size())
            starts = std::move(unaligned);
        auto next = needs.begin();
        for (const Dim start : starts) {
            const auto begin = next;
            while (next != needs.end() && next->element < start + fetch_width) ++next;
            std::vector<Pick> picks = picks_for({begin, next}, start, lanes, fetch_width);
            if (last_tap_first) std::reverse(picks.begin(), picks.end());
            const std::vector<Pick>& kept = *picks_.insert(std::move(picks)).first;
            reads_.push_back({blocks.offset_of(start), 0, int32_t(kept.size()), kept.data()});
        }
        end_stop(blocks.offset_of(first), last_tap_first);
    }
    link_stops();
}

void StopTable::end_stop(Dim offset, bool last_tap_first) {
    if (last_tap_first) std::reverse(reads_.begin() + listed_, reads_.end());
    stops_.push_back({.offset = offset, .count = Dim(reads_.size()) - listed_});
    listed_ = Dim(reads_.size());
}

void StopTable::link_stops() {
    for (const Read* next = reads_.data(); Stop & stop : stops_)
        stop.reads = std::exchange(next, next + stop.count);
}

} // namespace plugdnn::jit::window

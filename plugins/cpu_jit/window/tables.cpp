#include "window/tables.hpp"

#include <algorithm>
#include <bit>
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

Dim first_column(const TapList& taps, Range outputs) {
    Dim first = taps.inputs();
    for (Dim output = outputs.begin; output < outputs.end; ++output)
        if (!taps[output].empty()) first = std::min(first, taps[output].front().input);
    return first;
}

std::optional<RunPattern> pattern_of(const TapList& taps, Range outputs) {
    const Dim first = first_column(taps, outputs);
    RunPattern pattern{int(outputs.size())};
    for (int output = 0; output < pattern.outputs; ++output) {
        for (const Tap& tap : taps[outputs.begin + output]) {
            if (tap.input - first >= RunPattern::most_columns) return std::nullopt;
            pattern.columns[output] |= 1U << (tap.input - first);
        }
    }
    return pattern;
}

} // namespace

StopTable StopTable::of_taps(const TapList& taps, Spacing spacing, bool last_tap_first) {
    StopTable table;
    table.stops_.reserve(taps.outputs());
    table.reads_.reserve(taps.tap_count());
    for (Dim output = 0; output < taps.outputs(); ++output) {
        for (const Tap& tap : taps[output])
            table.reads_.push_back({tap.input * spacing.input_pixels * spacing.channels, tap.value});
        const Dim pixel = output * spacing.output_pixels;
        table.end_stop(pixel * spacing.channels, pixel, last_tap_first);
    }
    table.link_stops();
    return table;
}

std::optional<StopTable> StopTable::of_runs(const TapList& taps, int length, int most_columns,
                                            bool may_overlap, FoldTile& tile) {
    // A last run that overlaps the one before has a usual pattern, so that more shapes share their code.
    const auto run_from = [&](Dim first) {
        const Dim end = std::min(first + length, taps.outputs());
        return Range{may_overlap ? end - length : first, end};
    };
    std::vector<RunPattern> patterns;
    std::vector<Dim> numbers;
    for (Dim first = 0; first < taps.outputs(); first += length) {
        const auto pattern = pattern_of(taps, run_from(first));
        if (!pattern || std::popcount(pattern->all_columns()) > most_columns) return std::nullopt;
        numbers.push_back(std::find(patterns.begin(), patterns.end(), *pattern) - patterns.begin());
        if (numbers.back() == FoldTile::most_patterns) return std::nullopt;
        if (numbers.back() == std::ssize(patterns)) patterns.push_back(*pattern);
    }
    tile.pattern_count = int(patterns.size());
    std::copy(patterns.begin(), patterns.end(), tile.patterns.begin());

    StopTable table;
    for (Dim first = 0; first < taps.outputs(); first += length) {
        const Range run = run_from(first);
        table.reads_.push_back({first_column(taps, run) * tile.column_stride});
        for (Dim output = run.begin; output < run.end; ++output)
            for (const Tap& tap : taps[output]) table.reads_.push_back({0, tap.value});
        table.end_stop(run.begin * tile.column_stride, run.begin, false);
    }
    table.link_stops();
    for (size_t run = 0; run < numbers.size(); ++run) table.stops_[run].count = numbers[run];
    return table;
}

StopTable StopTable::of_fetches(const TapList& taps, Dim channels, RowBlocks blocks, int lanes,
                                const FoldTile& tile) {
    StopTable table;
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
                table.reads_.push_back({tap.input * channels + first % channels, tap.value});
            table.end_stop(first, 0, last_tap_first);
            continue;
        }
        needs.clear();
        for (Dim output = first; output < std::min(first + lanes, outputs); ++output)
            for (const Tap& tap : taps[output / channels])
                needs.push_back(
                    {tap.input * channels + output % channels, int(output - first), float(tap.value)});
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
            const std::vector<Pick>& kept = *table.picks_.insert(std::move(picks)).first;
            table.reads_.push_back({blocks.offset_of(start), 0, int32_t(kept.size()), 0, kept.data()});
        }
        table.end_stop(blocks.offset_of(first), 0, last_tap_first);
    }
    table.link_stops();
    return table;
}

void StopTable::end_stop(Dim offset, Dim pixel, bool last_tap_first) {
    if (last_tap_first) std::reverse(reads_.begin() + listed_, reads_.end());
    stops_.push_back({.offset = offset, .count = Dim(reads_.size()) - listed_, .pixel = pixel});
    listed_ = Dim(reads_.size());
}

void StopTable::link_stops() {
    for (const Read* next = reads_.data(); Stop & stop : stops_)
        stop.reads = std::exchange(next, next + stop.count);
}

} // namespace plugdnn::jit::window

#include "window/track.hpp"

#include <numeric>

namespace plugdnn::jit::window {
namespace {

// Tables of this size take about a millisecond to list, and under a megabyte to keep.
constexpr Dim most_kept_outputs = 8192, most_kept_taps = 1 << 16;
// Enough to repay a call of the code, while its table stays in a core's cache.
constexpr Dim taps_of_stretch = 4096;

} // namespace

Track::Track(TapRule rule, Dim granule) : rule_(std::move(rule)), granule_(granule) {
    const Dim most_taps = std::max<Dim>(rule_.most_taps, 1);
    const Dim most_outputs = std::min(most_kept_outputs, most_kept_taps / most_taps);
    if (rule_.outputs <= most_outputs) return;
    const Dim lap = round_up(ceil_div(taps_of_stretch / 2, most_taps), std::lcm(rule_.period, granule));
    const Dim start = round_up(rule_.steady.begin, granule);
    lap_ = {start, start + lap};
    // The last stop may overlap the one before, so it must be no part of a lap.
    more_laps_ = std::max<Dim>((std::min(rule_.steady.end, rule_.outputs - granule) - lap_.end) / lap, 0);
    is_kept_ = rule_.outputs - more_laps_ * lap <= most_outputs;
}

TapList Track::taps() const {
    if (!is_kept_) return std::move(TapList(rule_.inputs).add(rule_, outputs_of({0, 1})));
    const Dim skipped_inputs = more_laps_ * lap_inputs();
    TapList list(rule_.inputs - skipped_inputs);
    list.add(rule_, {0, lap_.end})
        .add(rule_, {lap_.end + more_laps_ * lap_.size(), rule_.outputs}, -skipped_inputs);
    return list;
}

void Track::keep(StopTable table, const std::function<Dim(Dim)>& offset_of) {
    if (!is_kept_) return;
    table_ = std::move(table);
    const auto stops_before = [&](Dim output) {
        const std::span<const Stop> stops = table_.stops();
        const Dim offset = offset_of(output);
        return std::count_if(stops.begin(), stops.end(),
                             [&](const Stop& stop) { return stop.offset < offset; });
    };
    lap_stops_ = {stops_before(lap_.begin), stops_before(lap_.end)};
}

Dim Track::length() const {
    if (!is_kept_) return std::max<Dim>(rule_.outputs / granule_, 1);
    return std::ssize(table_.stops()) + more_laps_ * lap_stops_.size();
}

// The last granule takes the rest as well.
Range Track::outputs_of(Range granules) const {
    return {granules.begin * granule_, granules.end == length() ? rule_.outputs : granules.end * granule_};
}

Stretch Track::first_of(Range places, StopTable& room,
                        const std::function<StopTable(const TapList&)>& list) const {
    if (!is_kept_) {
        const Dim granules = ceil_div(taps_of_stretch, granule_ * std::max<Dim>(rule_.most_taps, 1));
        places.end = std::min(places.end, places.begin + granules);
        room = list(TapList(rule_.inputs).add(rule_, outputs_of(places)));
        return {room.stops(), 0, outputs_of(places).begin, places.end};
    }
    if (more_laps_ == 0) return {table_.stops().subspan(places.begin, places.size()), 0, 0, places.end};
    const Dim lap = std::clamp<Dim>((places.begin - lap_stops_.begin) / lap_stops_.size(), 0, more_laps_);
    const Dim skipped = lap * lap_stops_.size();
    if (lap < more_laps_) places.end = std::min(places.end, lap_stops_.end + skipped);
    return {table_.stops().subspan(places.begin - skipped, places.size()), lap * lap_inputs(),
            lap * lap_.size(), places.end};
}

} // namespace plugdnn::jit::window

// The stops of a whole axis, in memory that does not grow with it.
//
// A short axis keeps them all. A long one keeps its two ends and one lap of its steady middle, which is gone
// through many times. One whose taps do not repeat soon enough, as in a resampling between unrelated sizes,
// keeps nothing: each call lists it a portion at a time.
#pragma once

#include "window/tables.hpp"

namespace plugdnn::jit::window {

// Stops, and how many positions further on than their offsets say they are to be taken.
struct Stretch {
    std::span<const Stop> stops;
    Dim input_shift, output_shift;
    Dim end; // the place after it
};

class Track {
public:
    Track() = default;
    // Laps and portions are multiples of `granule` outputs.
    Track(TapRule rule, Dim granule);

    const TapRule& rule() const { return rule_; }
    bool is_kept() const { return is_kept_; }
    // Whether it can be kept in stops of so many outputs.
    bool admits_runs(Dim length) const { return is_kept_ && (more_laps_ == 0 || granule_ % length == 0); }

    // What is to be kept, or else the first portion.
    TapList taps() const;
    // The table is of taps(). `offset_of(output)` is where a stop that starts there writes.
    void keep(StopTable table, const std::function<Dim(Dim)>& offset_of);

    // How many places there are to start at: stops, or else granules.
    Dim length() const;
    // The first stretch of `places`. If the track is not kept, `list` makes its table, which goes into
    // `room`.
    Stretch first_of(Range places, StopTable& room,
                     const std::function<StopTable(const TapList&)>& list) const;

private:
    Dim lap_inputs() const { return lap_.size() / rule_.period * rule_.advance; }
    Range outputs_of(Range granules) const;

    TapRule rule_{};
    Dim granule_ = 1;
    bool is_kept_ = true;
    Range lap_{0, 0}, lap_stops_{0, 0}; // the first
    Dim more_laps_ = 0;
    StopTable table_;
};

} // namespace plugdnn::jit::window

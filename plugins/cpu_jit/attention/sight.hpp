// Which keys each row sees.
//
// The flags, the window and the length leave each row one range of keys. So do most masks: those for padding
// and for causality hide both ends of a row, and leave the middle as it is. One scan of the mask finds that
// out for all heads, and then no block beyond the range is multiplied, and the mask is not read again.
#pragma once

#include <plugdnn/sdk/planner.hpp>

#include "attention/matrices.hpp"

namespace plugdnn::jit::attention {

// The rows whose scores are in the first cache together. Arrays have an entry for each.
struct alignas(cache_line) Tile {
    static constexpr int most_rows = 48;
    template <class Element>
    using PerRow = std::array<Element, most_rows>;

    PerRow<int32_t> begin, end; // of the keys that it sees
    PerRow<const std::byte*> mask;
    PerRow<float> largest, total; // its largest score so far, and the sum of e^(score - largest)
    Range seen, clear;            // the keys that any row sees, and that all do
    Dim rows;
    bool has_sums; // whether a block of keys has reached it
};

inline Range overlap(Range a, Range b) { return {std::max(a.begin, b.begin), std::min(a.end, b.end)}; }

class Sight {
public:
    Sight(const Planner& planner, ProblemView problem, const Machine& machine);
    void prepare(Isa isa);

    // Once in each call, before `describe`.
    void scan_mask(const Execution& execution) const;

    Dim length(const Execution& execution, const Index& head) const;

    struct Summary {
        Range seen;
        bool needs_mask;
    };
    // Starts the tiles for these queries of all of a head's members.
    Summary describe(const Execution& execution, const Index& head, Range queries, Dim tile_rows,
                     Tile* tiles) const;

    // What a row of the mask does not hide, and how many of those keys it leaves as they are.
    struct Span {
        int32_t begin, end, untouched;
    };
    struct ScanArguments {
        const std::byte* row;
        Dim keys;
        Span* span;
    };

private:
    Attention sizes_;
    Matrices lengths_, mask_, spans_;
    Tensor mask_layout_;
    ScratchSlot table_;
    int workers_ = 1;
    Code<ScanArguments> scan_;
};

} // namespace plugdnn::jit::attention

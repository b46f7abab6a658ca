// The cycles that a walk (walk.hpp) spends on a box of pixels and one panel, with all in cache.
#pragma once

#include "convolution/direct/channels/by_channels.hpp"
#include "plan/brgemm_price.hpp"
#include "plan/caches.hpp"
#include "plan/cycles.hpp"

namespace plugdnn::jit {

// Spans of an axis that are alike, and their averages.
struct SpanKind {
    double spans = 0, outputs = 0, taps = 0;

    void add(const Span& span);
    // Those in an average box, once an axis of `size` is cut into boxes of `extent`.
    SpanKind in_box(Dim size, Dim extent) const;
};

// The spans that reach across the axis, and the others.
using SpanKinds = std::array<SpanKind, 2>;

class BoxCost {
public:
    // It keeps references, and follows changes to all of the blocking but its stencil.
    BoxCost(const Workload& workload, const ChannelBlocking& blocking);

    // The largest phase and its outputs, and how much more work all phases are.
    const Phase& phase() const { return phase_; }
    const PerPixelAxis<Dim>& sizes() const { return sizes_; }
    double phase_weight() const { return phase_weight_; }

    // What depends only on a panel's width.
    struct Panel {
        BrgemmPrice product;
        int vectors;
        double line_step = 0, segments = 0; // by lines: one step of depth along a whole line, and its parts
    };
    Panel panel(Dim columns) const;

    // Of all phases.
    double operator()(const Panel& cost, const PerPixelAxis<Dim>& box) const;

private:
    double lines_cycles(const Panel& cost, const PerPixelAxis<Dim>& box) const;
    double flat_cycles(const BrgemmPrice& product, const PerPixelAxis<Dim>& box) const;
    double regions_cycles(const BrgemmPrice& product, const PerPixelAxis<Dim>& box) const;

    const Workload& workload_;
    const ChannelBlocking& blocking_;
    const Phase phase_;
    PerPixelAxis<Dim> sizes_{};
    double phase_weight_, depth_taps_ = 0;
    SpanKinds heights_, widths_;
};

} // namespace plugdnn::jit

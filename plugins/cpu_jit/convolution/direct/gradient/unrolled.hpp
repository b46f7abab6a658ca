// The weight gradient of a plain input with a channel or a few. All taps and channels are the rows of one
// product, which reads a padded copy of the box's input (planes.hpp) at offsets that are part of its code.
#pragma once

#include <vector>

#include "convolution/direct/gradient/weights_gradient.hpp"
#include "machine/machine.hpp"

namespace plugdnn::jit {

struct UnrolledArguments {
    const std::byte *planes, *gradient;
    std::byte* sums;
    float* bias; // or null
    Dim starts;  // whether the sums and the bias hold nothing yet
    Dim lines, width, line_stride, columns;
};

class UnrolledGradient {
public:
    // It keeps a reference to `blocking`.
    UnrolledGradient(const Planner& planner, const GradientBlocking& blocking);
    void prepare(const Machine& machine, DataType source_type);

    void copy_box(const Execution& execution, int worker, const std::byte* image, const PixelBox& box) const;
    // `call` says where the panel's gradient and results are. The gradient's pixels are rows of the panel.
    void add_products(const Execution& execution, int worker, const PixelBox& box,
                      UnrolledArguments call) const;

private:
    const GradientBlocking& blocking_;
    const PlaneLayout layout_;
    const ScratchSlot planes_;
    PlaneCopier copier_;
    std::vector<Code<UnrolledArguments>> tiles_;
};

// The most rows of a tile, which also sums the bias.
int most_unrolled_rows(Isa isa, int columns);

} // namespace plugdnn::jit

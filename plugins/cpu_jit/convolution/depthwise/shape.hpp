// How many outputs, vectors and rows a block of the sliding kernel has, and what it then costs.
#pragma once

#include "convolution/depthwise/slide.hpp"
#include "convolution/stencil.hpp"
#include "machine/machine.hpp"

namespace plugdnn::jit {

struct SlideShape {
    int outputs, vectors;
    SlideBand band; // for the rows that touch no padding
    double cycles;  // of one row of a block, or of a whole block of plain data
};

// `tile` has all but its block and segments. A block may have `most_vectors`.
// `inner_lines` counts the lines along the depth and the source's channels, and `products` the
// vector products of the whole problem.
SlideShape choose_slide_shape(const Machine& machine, SlideTile tile, const Phase& phase, Dim inner_lines,
                              Dim most_vectors, double products);

} // namespace plugdnn::jit

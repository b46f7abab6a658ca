// The ways to cut a convolution, an inner product or a matmul into two problems of its own kind.
#pragma once

#include <optional>
#include <plugdnn/sdk/parallel.hpp>
#include <plugdnn/sdk/problem.hpp>
#include <vector>

namespace plugdnn::jit {

// A range of one axis of a tensor, or all of the tensor.
struct Slice {
    int axis = -1;
    Range range{};
};

struct Half {
    Slice source, weights, destination; // or their gradients
    Parameters parameters;

    struct View {
        Tensor tensor;
        Dim offset; // in bytes
    };
    // The half's part of an argument. Empty if its layout or its groups cannot be cut there.
    std::optional<View> view_of(ProblemView problem, const Argument& argument) const;
};

// The part that has a slice of the weights along an axis that the forward pass sums: the depth of a matmul,
// the input channels of a single group, or the taps.
Half part_of_sums(ProblemView problem, Slice weights);

struct Cut {
    std::array<Half, 2> halves;
    bool adds_results; // whether both make all of the outputs, which must then be added
};

// Those that the problem's layouts allow, with the ones that repeat least work first.
std::vector<Cut> cuts_of(ProblemView problem);

} // namespace plugdnn::jit

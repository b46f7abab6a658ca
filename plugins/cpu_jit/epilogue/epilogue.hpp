// The epilogue of a problem, as a loop nest sees it.
//
// The loop nest says which axes of the destination its kernel's rows and columns run along. It puts steps()
// in its tile's description, and for each position along the other axes it passes the kernel the operands
// that locate() finds, with the row and column at which a call starts:
//
//     auto epilogue = Epilogue::of(problem, {.rows = axes(2, 3), .columns = axes(1)}, Epilogue::everything);
//     ...
//     const EpilogueOperands operands = epilogue->locate(execution, {image});
#pragma once

#include <optional>
#include <plugdnn/sdk/kernel.hpp>
#include <vector>

#include "epilogue/steps.hpp"

namespace plugdnn::jit {

// A set of axes, a bit for each.
template <class... Axis>
constexpr uint32_t axes(Axis... axis) {
    return (0U | ... | (1U << axis));
}
constexpr uint32_t axis_range(int begin, int end) { return begin < end ? (1U << end) - (1U << begin) : 0; }

struct EpilogueAxes {
    // Several axes count as one, the last fastest.
    uint32_t rows = 0, columns = 0;
    // If not zero, the columns used with one locate() stay within an aligned block of this size. That admits
    // operands in blocked layouts.
    Dim column_block = 0;
    // Whether the kernel instead crosses the destination's blocks of columns, as ResultBlock describes.
    bool crosses_blocks = false;
};

class Epilogue {
public:
    // What to take from a problem, in the order in which it is applied.
    enum Parts : unsigned {
        src_scales = 1,
        weights_scales = 2,
        bias = 4,
        post_ops = 8,
        dst_quantization = 16, // its scales and zero points
        everything = 31,
    };

    Epilogue() = default; // does nothing

    // Call it once every layout is chosen. Empty, for the reason `unsupported`, if there are too many steps
    // or an operand has a rare type, has groups, or does not advance evenly along the rows or the columns:
    // then fewer axes may still work. Zero points of the source and the weights are the kernel's own
    // business.
    static std::optional<Epilogue> of(ProblemView problem, EpilogueAxes axes, unsigned parts = everything);
    static constexpr const char* unsupported = "cannot fuse these attributes";

    const EpilogueSteps& steps() const { return steps_; }
    bool empty() const { return steps_.empty(); }
    // Whether a step may read the destination's memory, which then must not hold partial results.
    bool reads_destination() const { return reads_destination_; }
    // Roughly, in vector instructions for each vector of results.
    int cost() const;

    // Finds the operands that are contiguous from row to row, as all are beside a transposed result. Their
    // steps then expect row-major copies, which the caller must make and pass instead. Returns those steps.
    std::vector<int> expect_turned_operands();

    // The operands with (row 0, column 0) at the destination's element `origin`. `row_step` is for a kernel
    // whose consecutive rows are several apart in the destination.
    EpilogueOperands locate(const Execution& execution, const Index& origin = {}, Dim row_step = 1) const;

private:
    class Builder;

    struct Source {
        int step;
        int slot;      // of the argument
        Tensor tensor; // with the destination's axes
        Dim row_stride, column_stride;
    };

    EpilogueSteps steps_;
    std::vector<Source> sources_;
    bool reads_destination_ = false;
};

} // namespace plugdnn::jit

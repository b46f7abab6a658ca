// How a convolution's attributes map onto the shared epilogue.
#pragma once

#include "convolution/direct/workload.hpp"
#include "epilogue/epilogue.hpp"

namespace plugdnn::jit {

inline bool is_post_op_operand(const Argument& argument) {
    return argument.id >= DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE;
}

// Fills in what the workload says about attributes.
void describe_finish(ProblemView problem, Workload& workload);

// The target's axes that pixel axes `first` to `last` stand for.
uint32_t target_axes(ProblemView problem, const Sweep& sweep, int first, int last);

// As Epilogue::of(), but also for a backward pass, which has none.
std::optional<Epilogue> epilogue_of(ProblemView problem, EpilogueAxes axes);

// For a kernel that takes a whole plane's pixels as one axis: its rows, or else its columns.
std::optional<Epilogue> plane_epilogue(ProblemView problem, const Sweep& sweep,
                                       bool pixels_are_columns = false);

Dim source_zero_point(const Execution& execution);

// The epilogues of a kernel whose columns are channels, and whose rows run along any pixel axis. They share
// their code.
class RowEpilogues {
public:
    static std::optional<RowEpilogues> of(ProblemView problem, const Sweep& sweep, bool vary_by_pixel);

    bool vary_by_pixel() const { return by_axis_.size() > 1; }
    const Epilogue& along(int axis) const { return by_axis_[vary_by_pixel() ? axis : 0]; }
    EpilogueSteps steps() const;

private:
    std::vector<Epilogue> by_axis_;
};

} // namespace plugdnn::jit

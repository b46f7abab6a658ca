// The fold in double precision: for integers that f32 would round, and for sums so long that it would lose
// digits. It folds the rows of a window first, along whole lines, and then its columns.
#pragma once

#include "window/loops.hpp"

namespace plugdnn::jit::window {

class DoubleLoops {
public:
    // A maximum holds the index of its tap in its last digits, which have room for so many.
    static constexpr double most_taps = 0x1p22;

    // For the folds of pooling and resampling, but not for `routed_sum`.
    DoubleLoops(const Machine& machine, const FoldTile& tile, const WindowShape& shape,
                const TapRules& rules);

    double seconds() const { return seconds_; }
    void prepare() {}
    void operator()(const Execution& execution, const FoldArguments& arguments) const;

private:
    class Strip;

    Isa isa_;
    WindowFold fold_;
    DataType input_, output_, workspace_;
    WindowShape shape_;
    TapRule rows_, columns_;
    Grid<3> grid_; // of planes, rows and columns
    Dim strip_;    // the columns that go through all rows together
    int workers_;
    double seconds_;
};

} // namespace plugdnn::jit::window

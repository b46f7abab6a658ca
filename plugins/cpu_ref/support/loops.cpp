#include "support/loops.hpp"

namespace plugdnn::reference {
namespace {

int workers_of(const Execution& execution) {
    constexpr Dim elements_per_worker = 2048;
    Dim elements = 0;
    for (const Argument& argument : execution.problem().arguments()) {
        // Two threads must not write the halves of one byte.
        if ((argument.access & plugdnn_write) && bit_width(argument.tensor->type) < 8) return 1;
        elements += volume(*argument.tensor);
    }
    return int(std::clamp<Dim>(elements / elements_per_worker, 1, execution.threads()));
}

// The fastest axis in memory among the long ones, or else the longest.
int run_axis(Shape shape, const Tensor& layout) {
    constexpr Dim long_enough = 12;
    const auto merit = [&](int axis) {
        return std::pair(std::min(shape[axis], long_enough), -axis_offset(layout, axis, 1));
    };
    int best = 0;
    for (int axis = 1; axis < std::ssize(shape); ++axis)
        if (merit(axis) > merit(best)) best = axis;
    return best;
}

} // namespace

Index unit_size() {
    Index size;
    size.fill(1);
    return size;
}

Index size_served_by(const View& summary, Shape shape) {
    Index size = unit_size();
    for (size_t axis = 0; axis < shape.size(); ++axis)
        if (const Dim own = summary.tensor().dims[axis]; own > 0) size[axis] = shape[axis] / own;
    return size;
}

void for_each_box(const Execution& execution, Shape shape, const Index& size, Body<Box> body) {
    const int rank = int(shape.size());
    Index counts{};
    for (int axis = 0; axis < rank; ++axis) counts[axis] = size[axis] ? ceil_div(shape[axis], size[axis]) : 1;
    const Shape grid(counts.data(), shape.size());
    const Dim total = volume(grid);

    const int workers = workers_of(execution);
    const Dim pieces = std::min<Dim>(total, 16 * workers);
    parallel_for(execution, workers, pieces, [&](Dim piece, int) {
        const Range share = even_share(total, pieces, piece);
        Index place = unravel(share.begin, grid);
        Box box{rank};
        for (Dim number = share.begin; number < share.end; ++number, advance(place, grid)) {
            for (int axis = 0; axis < rank; ++axis) {
                box.start[axis] = place[axis] * size[axis];
                box.size[axis] = std::min(size[axis], shape[axis] - box.start[axis]);
            }
            body(box);
        }
    });
}

void for_each_run(const Box& box, const View& view, Body<Run> body) {
    if (box.count() == 0) return;
    Run run{.axis = run_axis(box.shape(), view.tensor())};
    const Dim length = box.size[run.axis];
    Box lines = box;
    lines.size[run.axis] = 1;
    Index line{};
    do {
        for (int axis = 0; axis < box.rank; ++axis) run.start[axis] = box.start[axis] + line[axis];
        for (Dim done = 0; done < length; done += run.size, run.start[run.axis] += run.size) {
            run.size = std::min(Run::longest, length - done);
            body(run);
        }
    } while (advance(line, lines.shape()));
}

void for_each_run(const Execution& execution, const View& view, Body<Run> body) {
    if (!view) return;
    const int axis = run_axis(view.shape(), view.tensor());
    Index size = unit_size();
    size[axis] = Run::longest;
    for_each_box(execution, view.shape(), size, [&](const Box& box) {
        body({box.start, axis, box.size[axis]});
    });
}

} // namespace plugdnn::reference

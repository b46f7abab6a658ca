// Concat and shuffle as reorders between views of their tensors. Choose the layouts first.
#pragma once

#include <plugdnn/sdk/problem.hpp>
#include <plugdnn/sdk/reshape.hpp>
#include <vector>

namespace plugdnn {

// A source of a concat goes to the box of its own shape at `start` in DNNL_ARG_DST. `slice` makes a tensor of
// that box, unless it starts within a block.
struct ConcatPart {
    int source;
    Index start;
};

// Empty sources are left out.
inline std::vector<ConcatPart> concat_parts(ProblemView problem) {
    const int axis = problem.parameters().axis;
    std::vector<ConcatPart> parts;
    Index start{};
    for (int index = 0, count = problem.source_count(); index < count; ++index) {
        const Tensor& source = problem[DNNL_ARG_MULTIPLE_SRC + index];
        if (volume(source) > 0) parts.push_back({DNNL_ARG_MULTIPLE_SRC + index, start});
        start[axis] += source.dims[axis];
    }
    return parts;
}

// Either pass of a shuffle reads its axis as a matrix, and writes the transpose.
struct Shuffle {
    int input, output;
    int axis;
    Dim rows, columns; // as the input has them

    explicit Shuffle(ProblemView problem)
        : input(problem.is_backward() ? DNNL_ARG_DIFF_DST : DNNL_ARG_SRC),
          output(problem.is_backward() ? DNNL_ARG_DIFF_SRC : DNNL_ARG_DST),
          axis(problem.parameters().axis),
          rows(problem[input].dims[axis] / problem.parameters().group_size),
          columns(problem.parameters().group_size) {
        if (problem.is_backward()) std::swap(rows, columns);
    }

    // Views of an input and an output between which a reorder is the shuffle. Empty if the axis has blocks.
    std::optional<std::pair<Tensor, Tensor>> views(const Tensor& from, const Tensor& to) const {
        if (tile_extent(from, axis) > 1 || tile_extent(to, axis) > 1 || from.rank == DNNL_MAX_NDIMS)
            return std::nullopt;
        const auto as_matrix = [&](const Tensor& tensor, Dim row_step, Dim column_step) {
            Tensor view = insert_axis(tensor, axis);
            view.dims[axis] = view.padded_dims[axis] = rows;
            view.dims[axis + 1] = view.padded_dims[axis + 1] = columns;
            view.strides[axis] = tensor.strides[axis] * row_step;
            view.strides[axis + 1] = tensor.strides[axis] * column_step;
            return view;
        };
        return std::pair(as_matrix(from, columns, 1), as_matrix(to, 1, rows));
    }
};

} // namespace plugdnn

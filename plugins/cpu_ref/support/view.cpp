#include "support/view.hpp"

#include <plugdnn/sdk/layout.hpp>

namespace plugdnn::reference {

View::View(const Tensor& tensor, void* data) : tensor_(tensor), data_(data) {
    for (int axis = 0; axis < tensor.rank; ++axis)
        if (tensor.dims[axis] > 1) axes_[axis] = {tile_extent(tensor, axis) == 1, tensor.strides[axis]};
}

View::View(const Execution& execution, int id) : View(execution.problem()[id], execution.data(id)) {
    const ProblemView problem = execution.problem();
    if (problem.has_feature(plugdnn_feature_stochastic_rounding) &&
        id == rounded_argument(problem.propagation()))
        rounding_ = rounding_stream(execution);
}

Dim View::position_of(const Index& index) const {
    Dim position = 0;
    for (int axis = 0; axis < tensor_.rank; ++axis) position = position * tensor_.dims[axis] + index[axis];
    return position;
}

View View::spread_over(Shape shape, int first_axis) const {
    if (!*this) return *this;
    Tensor aligned = tensor_;
    for (int axis = 0; axis < first_axis; ++axis) aligned = insert_axis(aligned, 0);
    while (aligned.rank < std::ssize(shape)) aligned = insert_axis(aligned, aligned.rank);
    View spread(aligned, data_);
    spread.absent_value_ = absent_value_;
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
        const Dim own = aligned.dims[axis];
        if (own > 1 && shape[axis] > own)
            spread.axes_[axis] = {.is_regular = false, .repeats = shape[axis] / own};
    }
    return spread;
}

View View::or_else(double value) const {
    View view = *this;
    view.absent_value_ = value;
    return view;
}

View View::as_type(DataType type) const {
    View view = *this;
    view.tensor_.type = type;
    return view;
}

View View::pinned_to(Dim position) const {
    View view = *this;
    view.origin_ = axis_offset(tensor_, 0, position);
    view.axes_[0] = {};
    return view;
}

template <class Visit>
void View::for_each_offset(const Run& run, Visit visit) const {
    const Dim first = offset(run.start);
    if (const Axis rule = axes_[run.axis]; rule.is_regular) {
        for (Dim position = 0; position < run.size; ++position)
            visit(position, first + position * rule.stride);
        return;
    }
    const Dim start = run.start[run.axis];
    const Dim line = first - offset_along(run.axis, start);
    for (Dim position = 0; position < run.size; ++position)
        visit(position, line + offset_along(run.axis, start + position));
}

// The commonest type is spared a choice among all of them for every element.
void View::load(const Run& run, double* values) const {
    if (!*this) {
        std::fill_n(values, run.size, absent_value_);
    } else if (const auto* floats = static_cast<const float*>(data_); tensor_.type == dnnl_f32) {
        for_each_offset(run, [=](Dim position, Dim offset) { values[position] = floats[offset]; });
    } else {
        for_each_offset(run, [&](Dim position, Dim offset) {
            values[position] = load_value(data_, tensor_.type, offset);
        });
    }
}

void View::store(const Run& run, const double* values) const {
    if (!*this) return;
    if (rounding_) {
        for (Dim position = 0; position < run.size; ++position) set(run[position], values[position]);
    } else if (auto* floats = static_cast<float*>(data_); tensor_.type == dnnl_f32) {
        for_each_offset(run,
                        [=](Dim position, Dim offset) { floats[offset] = detail::to_f32(values[position]); });
    } else {
        for_each_offset(run, [&](Dim position, Dim offset) {
            store_value(data_, tensor_.type, offset, values[position]);
        });
    }
}

Operand::Operand(const Execution& execution, const View& stored, int id)
    : values(stored),
      scales(View(execution, scales_of(id)).spread_over(stored.shape()).or_else(1)),
      zero_points(View(execution, zero_points_of(id)).spread_over(stored.shape())) {}

void Operand::load(const Run& run, double* real) const {
    values.load(run, real);
    if (!scales && !zero_points) return;
    const Values scale = scales.load(run);
    const Values zero = zero_points.load(run);
    for (Dim i = 0; i < run.size; ++i) real[i] = scale[i] * (real[i] - zero[i]);
}

} // namespace plugdnn::reference

// Any tensor, of any type and layout, read and written as doubles by logical index.
//
// Values move in runs along one axis, so that the work of finding an element is shared by its
// neighbours, and no primitive needs a dense copy of a whole tensor.
#pragma once

#include <optional>
#include <plugdnn/sdk/random.hpp>
#include <plugdnn/sdk/values.hpp>

namespace plugdnn::reference {

struct Run {
    static constexpr Dim longest = 256;

    Index start;
    int axis;
    Dim size;

    Index operator[](Dim position) const {
        Index index = start;
        index[axis] += position;
        return index;
    }
};

// The values of a run.
class Values {
public:
    explicit Values(Dim size) : size_(size) {} // Not yet set.
    Values(Dim size, double value) : size_(size) { std::fill(begin(), end(), value); }

    double* begin() { return values_.data(); }
    double* end() { return begin() + size_; }
    double& operator[](Dim position) { return values_[position]; }
    double operator[](Dim position) const { return values_[position]; }
    const double* data() const { return values_.data(); }

private:
    std::array<double, Run::longest> values_;
    Dim size_;
};

// Positions along axes of size one, and beyond the tensor's rank, are ignored: that is broadcasting.
class View {
public:
    View(const Tensor& tensor, void* data);
    // If the argument is to be rounded stochastically, its stores do that.
    View(const Execution& execution, int id);

    // Indexed as the larger tensor of `shape` that it applies to, at whose `first_axis` its own axes start.
    View spread_over(Shape shape, int first_axis = 0) const;
    // What an absent tensor reads as, in place of zero. Writes to it are dropped.
    View or_else(double value) const;
    View as_type(DataType type) const;
    // Its part at one position of the first axis, which all positions there then read.
    View pinned_to(Dim position) const;

    explicit operator bool() const { return tensor_.rank > 0; }
    const Tensor& tensor() const { return tensor_; }
    Shape shape() const { return shape_of(tensor_); }

    // In row-major order.
    Dim position_of(const Index& index) const;

    double operator[](const Index& index) const {
        return *this ? load_value(data_, tensor_.type, offset(index)) : absent_value_;
    }
    void set(const Index& index, double value) const {
        if (*this) store_value(data_, tensor_.type, offset(index), rounding_ ? rounded(index, value) : value);
    }

    void load(const Run& run, double* values) const;
    void store(const Run& run, const double* values) const;
    Values load(const Run& run) const {
        Values values(run.size);
        load(run, values.begin());
        return values;
    }

private:
    struct Axis {
        bool is_regular = true; // Whether `stride` is all there is to it.
        Dim stride = 0;
        Dim repeats = 1; // The neighbouring positions that share an element.
    };

    Dim offset_along(int axis, Dim position) const {
        const Axis& rule = axes_[axis];
        return rule.is_regular ? position * rule.stride : axis_offset(tensor_, axis, position / rule.repeats);
    }
    Dim offset(const Index& index) const {
        Dim sum = origin_;
        for (int axis = 0; axis < tensor_.rank; ++axis) sum += offset_along(axis, index[axis]);
        return sum;
    }
    double rounded(const Index& index, double value) const {
        return round_stochastically(value, tensor_.type, (*rounding_)[position_of(index)]);
    }
    template <class Visit>
    void for_each_offset(const Run& run, Visit visit) const;

    Tensor tensor_;
    void* data_;
    Dim origin_ = 0;
    double absent_value_ = 0;
    std::optional<RandomStream> rounding_;
    std::array<Axis, DNNL_MAX_NDIMS> axes_;
};

// An input as the real numbers that it stands for: scale * (value - zero point).
struct Operand {
    View values, scales, zero_points;

    Operand(const Execution& execution, int id) : Operand(execution, View(execution, id), id) {}
    // `stored`, with the scales and zero points of argument `id`.
    Operand(const Execution& execution, const View& stored, int id);

    void load(const Run& run, double* real) const;
    Values load(const Run& run) const {
        Values real(run.size);
        load(run, real.begin());
        return real;
    }
};

} // namespace plugdnn::reference

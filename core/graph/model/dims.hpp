// The sizes of a tensor as a value. A scalar has none.
#pragma once

#include <boost/container/static_vector.hpp>

#include "base/error.hpp"

namespace plugdnn::core::graph {

struct Dims : boost::container::static_vector<Dim, DNNL_MAX_NDIMS> {
    Dims() = default;
    Dims(std::initializer_list<Dim> sizes) : Dims(Shape(sizes)) {}
    Dims(Shape sizes) { append(sizes); }

    static Dims filled(int rank, Dim size) {
        Dims dims;
        dims.resize(rank, size);
        return dims;
    }

    int rank() const { return int(size()); }
    operator Shape() const { return {data(), size()}; }

    Dims& append(Shape more) {
        require(size() + more.size() <= DNNL_MAX_NDIMS, "a tensor cannot have ", size() + more.size(),
                " dimensions");
        insert(end(), more.begin(), more.end());
        return *this;
    }
    // The axes from `first` up to `last`.
    Dims part(int first, int last) const { return Shape(*this).subspan(first, last - first); }
    Dims with(int axis, Dim size) const {
        Dims changed = *this;
        changed[axis] = size;
        return changed;
    }
    // With other axes in the place of one.
    Dims spliced(int axis, const Dims& others) const {
        return part(0, axis).append(others).append(part(axis + 1, rank()));
    }
    // What primitives see, which have no scalars.
    Dims stored() const { return empty() ? Dims{1} : *this; }
};

// Fails on a negative size, and on more elements than a tensor may have.
inline Dim checked_volume(Shape dims) {
    constexpr Dim most_elements = Dim{1} << 56;
    Dim product = 1;
    for (const Dim size : dims) {
        require(size >= 0, "shape ", dims, " has a negative size");
        require(
            !__builtin_mul_overflow(product, std::max<Dim>(size, 1), &product) && product <= most_elements,
            "shape ", dims, " has too many elements");
    }
    return volume(dims);
}

// An axis that may count from the end.
inline int checked_axis(Dim axis, int rank) {
    require(axis >= -rank && axis < rank, "there is no axis ", axis, " among ", rank);
    return int(axis < 0 ? axis + rank : axis);
}

} // namespace plugdnn::core::graph

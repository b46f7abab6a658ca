// The ops that make, view or move data, and compute nothing.
#include "graph/ops/lowerings.hpp"

namespace plugdnn::core::graph::lower {

using A = Attribute;

void constant(Site& site) {
    const std::vector<float> reals = site.reals(A::reals);
    const std::vector<Dim> integers = site.integers(A::integers);
    std::vector<double> contents(reals.begin(), reals.end());
    for (const Dim integer : integers) {
        require_support(integer >= -(Dim{1} << 53) && integer <= Dim{1} << 53, "the constant ", integer,
                        " is beyond 2^53");
        contents.push_back(double(integer));
    }
    const Dims dims(site.integers(A::shape));
    const Dims own = contents.size() == 1 ? Dims() : dims;
    site.results = {broadcast(literal(site.flow, std::move(contents), own, site.type()), dims)};
}

void gen_index(Site& site) {
    const Dims& dims = site[0]->dims;
    const int axis = site.axis(dims.rank());
    Value* positions = site.flow.add({.action = Action::index, .numbers = {axis}},
                                     Dims::filled(dims.rank(), 1).with(axis, dims[axis]), dnnl_s32);
    site.results = {broadcast(positions, dims)};
}

void identity(Site& site) { site.results = {site[0]}; }

void static_reshape(Site& site) {
    Dims dims(site.integers(A::shape));
    for (int axis = 0; axis < dims.rank() && site.flag(A::special_zero); ++axis)
        if (dims[axis] == 0) dims[axis] = site[0]->dims[checked_axis(axis, site[0]->rank())];
    if (const auto open = std::ranges::find(dims, -1); open != dims.end()) {
        *open = 1;
        *open = volume(site[0]->dims) / std::max<Dim>(checked_volume(dims), 1);
    }
    site.results = {reshape(site[0], dims)};
}

void static_transpose(Site& site) {
    Dims order(site.integers(A::order));
    if (order.empty()) {
        order = identity_order(site[0]->rank());
        std::ranges::reverse(order);
    }
    for (Dim& axis : order) axis = checked_axis(axis, site[0]->rank());
    site.results = {transpose(site[0], order)};
}

void slicing(Site& site) {
    const std::vector<Dim> range = site.integers(A::integers);
    if (range.size() != 3) fail(dnnl_invalid_graph_op, "`integers` must be a start, a count and a step");
    site.results = {slice(site[0], site.axis(site[0]->rank()), range[0], range[1], range[2])};
}

void broadcasting(Site& site) { site.results = {broadcast(site[0], Dims(site.integers(A::shape)))}; }

void concatenation(Site& site) {
    std::vector<Value*> parts(site.inputs.begin(), site.inputs.end());
    for (Value*& part : parts) part = cast(part, site.type());
    site.results = {concat(parts, site.axis(site[0]->rank()))};
}

void gathering(Site& site) { site.results = {gather(site[0], site[1], site.axis(site[0]->rank()))}; }

void scattering(Site& site) {
    site.results = {scatter(site[0], cast(site[1], site[0]->type), site[2], site.axis(site[0]->rank()))};
}

} // namespace plugdnn::core::graph::lower

// Where an output of a resampling lies among the inputs of one axis. It is found in integers, so that no
// rounding moves a tap.
#pragma once

#include <algorithm>
#include <plugdnn/sdk/types.hpp>

namespace plugdnn {

// Calls `visit(input, weight)` for the one or two inputs that `output` reads, by rising position.
template <class Visit>
void for_each_resampling_tap(dnnl_alg_kind_t algorithm, Dim inputs, Dim outputs, Dim output, Visit visit) {
    if (inputs == 0) return;
    const Dim unit = 2 * outputs; // of an input's width
    const Dim centre = (2 * output + 1) * inputs;
    const Dim point = algorithm == dnnl_resampling_nearest
                          ? centre / unit * unit
                          : std::clamp<Dim>(centre - outputs, 0, (inputs - 1) * unit);
    const double fraction = double(point % unit) / double(unit);
    visit(point / unit, 1 - fraction);
    if (fraction > 0) visit(point / unit + 1, fraction);
}

} // namespace plugdnn

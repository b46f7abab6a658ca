// The sliding window of convolution and pooling, always over three axes: depth, height and width.
// A problem of lower rank has leading axes of size one.
#pragma once

#include <plugdnn/sdk/layout.hpp>
#include <plugdnn/sdk/problem.hpp>

namespace plugdnn {

inline constexpr int spatial_axes = PLUGDNN_MAX_SPATIAL_RANK;

struct WindowAxis {
    Dim in = 1;
    Dim out = 1;
    Dim kernel = 1;
    Dim stride = 1;
    Dim step = 1; // From one tap to the next: the dilation plus one.
    Dim padding = 0;
    Dim padding_after = 0;

    // Outside [0, in) where the tap falls on padding.
    Dim input_position(Dim output, Dim tap) const { return output * stride + tap * step - padding; }
    Dim reach() const { return (kernel - 1) * step + 1; }
};

using Window = std::array<WindowAxis, spatial_axes>;

// The window that slides over `in` and yields `out`.
inline Window window_of(const Parameters& parameters, const Tensor& in, const Tensor& out) {
    Window window;
    const int rank = in.rank - 2;
    for (int axis = 0; axis < rank; ++axis) {
        window[spatial_axes - rank + axis] = {in.dims[axis + 2],
                                              out.dims[axis + 2],
                                              parameters.kernel[axis],
                                              parameters.strides[axis],
                                              parameters.dilations[axis] + 1,
                                              parameters.padding_left[axis],
                                              parameters.padding_right[axis]};
    }
    return window;
}

// The same memory as batch, channel, depth, height and width.
inline Tensor as_volume(Tensor tensor) {
    while (tensor.rank < 2 + spatial_axes) tensor = insert_axis(tensor, 2);
    return tensor;
}

} // namespace plugdnn

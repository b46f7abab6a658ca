// Scales that a matmul finds for its own destination, one for each group of neighbouring columns.
//
// A group's scale comes from its largest magnitude, and is rounded to the scales' type. Its elements are then
// divided by that, and clamped to the range of the destination's type. A NaN or an infinity makes the scale
// NaN.
#pragma once

#include <plugdnn/sdk/problem.hpp>
#include <plugdnn/sdk/values.hpp>

namespace plugdnn {

// scale = max(largest magnitude / divisor, least), or `of_zeros` for a group of zeros.
struct DynamicScales {
    Dim group;
    double highest; // of the destination's type
    double divisor, least, of_zeros;

    explicit DynamicScales(ProblemView problem) {
        const Tensor &result = problem[DNNL_ARG_DST], &scales = problem[scales_of(DNNL_ARG_DST)];
        group = shape_of(result).back() / shape_of(scales).back();
        highest = -lowest_value(result.type);
        // The MX formats match exponents, since e8m0 drops the fraction. NVFP4 matches values.
        const bool is_mx = scales.type == dnnl_e8m0;
        constexpr double least_e4m3 = 0x1p-9;
        divisor = is_mx ? std::ldexp(1, std::ilogb(highest)) : highest;
        least = is_mx ? 0 : least_e4m3;
        of_zeros = is_mx ? 0 : 1;
    }
};

} // namespace plugdnn

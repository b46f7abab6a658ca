// An integer RNN stores data as `scale * value + shift`, and weights as `scale * weight`.
#pragma once

#include <plugdnn/sdk/layout.hpp>

#include "support/view.hpp"

namespace plugdnn::reference {

// The scales of RNN weights, indexed as the weights are: one, or one for each gate and output channel.
inline View weight_scales(plugdnn_rnn_scales scales, const Tensor& weights) {
    if (scales.count <= 1) return View(no_tensor, nullptr).or_else(scales.count == 1 ? scales.values[0] : 1);
    constexpr int first_axis = 3;
    const View own(row_major(shape_of(weights).subspan(first_axis), dnnl_f32),
                   const_cast<float*>(scales.values));
    return own.spread_over(shape_of(weights), first_axis);
}

class DataQuantization {
public:
    explicit DataQuantization(ProblemView problem)
        : type_(problem[DNNL_ARG_SRC_LAYER].type),
          scale_(problem->rnn_data_scale),
          shift_(problem->rnn_data_shift) {}

    bool is_used() const { return is_integer(type_); }
    double to_stored(double real) const { return scale_ * real + shift_; }
    double to_real(double stored) const { return (stored - shift_) / scale_; }

    // The nearest value that the network can hold.
    double rounded(double real) const {
        int64_t stored = 0; // Room for any type.
        store_value(&stored, type_, 0, to_stored(real));
        return to_real(load_value(&stored, type_, 0));
    }

private:
    DataType type_;
    double scale_, shift_;
};

} // namespace plugdnn::reference

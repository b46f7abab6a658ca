// How each op becomes nodes. A lowering gives its results their shapes, so it is the op's shape rule too.
#pragma once

#include "graph/ops/site.hpp"

namespace plugdnn::core::graph::lower {

// elementwise.cpp
void activation(Site& site);
void dropout(Site& site);
void activation_backward(Site& site);
void any_eltwise(Site& site);
void arithmetic(Site& site);
void squared_difference(Site& site);
void selection(Site& site);
void type_cast(Site& site);
void bias_add(Site& site);
void prelu(Site& site);
void prelu_backward(Site& site);
void quantization(Site& site);
void dequantization(Site& site);
void rotary(Site& site);

// movement.cpp
void constant(Site& site);
void gen_index(Site& site);
void identity(Site& site);
void static_reshape(Site& site);
void static_transpose(Site& site);
void slicing(Site& site);
void broadcasting(Site& site);
void concatenation(Site& site);
void gathering(Site& site);
void scattering(Site& site);

// statistics.cpp
void reduction(Site& site);
void bias_add_backward(Site& site);
void softmax(Site& site);
void softmax_backward(Site& site);
void batch_norm_inference(Site& site);
void batch_norm_training(Site& site);
void batch_norm_backward(Site& site);
void layer_norm(Site& site);
void layer_norm_backward(Site& site);
void rms_norm(Site& site);
void group_norm(Site& site);

// products.cpp
void matmul(Site& site);
void attention(Site& site);
void attention_backward(Site& site);

// windows.cpp
void convolution(Site& site);
void convolution_backward_data(Site& site);
void convolution_backward_weights(Site& site);
void pooling(Site& site);
void pooling_backward(Site& site);
void interpolation(Site& site);
void interpolation_backward(Site& site);

} // namespace plugdnn::core::graph::lower

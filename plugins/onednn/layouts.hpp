// Tensors as oneDNN's memory descriptors, and back.
//
// What strides and blocks cannot say, such as packed RNN weights or int8 weights with their sums
// attached, becomes an opaque layout of this plugin.
#pragma once

#include <plugdnn/sdk/tensor.hpp>

#include "library.hpp"

namespace plugdnn::onednn {

using Desc = Owned<dnnl_memory_desc>;

// Null for an absent tensor. Throws if oneDNN has no name for the layout.
Desc to_desc(const Tensor& tensor);
// `tensor`, in the layout that oneDNN chose for it.
Tensor with_layout(const Tensor& tensor, const_dnnl_memory_desc_t chosen);

// Of a blocked descriptor. The same for equal ones, in every process.
int fingerprint(const_dnnl_memory_desc_t desc);

} // namespace plugdnn::onednn

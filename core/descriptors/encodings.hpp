// Descriptors of memory with several buffers: sparse, packed and grouped.
#pragma once

#include <plugdnn/sdk/encodings.hpp>

#include "descriptors/memory_desc.hpp"

namespace plugdnn::core {

struct Encoding {
    dnnl_sparse_encoding_t kind = dnnl_sparse_encoding_undef;
    Dim count = 0; // Of nonzeros, or of groups.
    std::array<DataType, 2> index_types{dnnl_s32, dnnl_s32};
    int axis = 0; // The one that is cut into groups.

    static Encoding of(const Tensor& tensor);
    bool operator==(const Encoding&) const = default;
};

// Fails if the encoding does not suit the tensor's shape or type.
Tensor with_encoding(const Tensor& tensor, Encoding encoding);
Desc desc_with_encoding(Shape shape, DataType type, const Encoding& encoding);

inline bool is_grouped(const Tensor& tensor) { return encoding_of(tensor) == dnnl_grouped; }
// A grouped tensor's values as a plain tensor. Any other tensor is unchanged.
Tensor ungrouped(const Tensor& tensor);

int buffer_count(const Tensor& tensor);
// A buffer after the first, as a vector.
Tensor index_buffer(const Tensor& tensor, int index);

} // namespace plugdnn::core

// A tensor as text says it: everything but its shape, which comes from another field.
//
// A trace spells it `type:properties:format:tag:strides:flags`, as in `f32:a:blocked:aBcd8b::f0`. An
// encoding stands in the place of the tag: `f32::sparse:csr::f0_nnz40`, or with its axis and number of
// groups, `f32::sparse:grouped:0:8::f0`.
#pragma once

#include "descriptors/encodings.hpp"
#include "text/words.hpp"

namespace plugdnn::core {

struct Layout {
    DataType type = dnnl_data_type_undef; // Undefined: the tensor is absent.
    std::string tag; // "any", letters, a name such as "nchw", or a pattern such as "axb".
    Dims strides;    // Only if the tag alone does not give them.
    Dim offset = 0;
    std::optional<int> mask;  // Of a tensor that is broadcast: the axes along which it varies.
    std::string opaque_owner; // If there is one, `strides` holds the layout's size and parameters.
    Encoding encoding;
    std::optional<double> sparsity; // The share of zeros, where the text does not count the nonzeros.

    bool is_absent() const { return type == dnnl_data_type_undef; }
    bool operator==(const Layout&) const = default;
};

// Strides along an axis of size one are dropped, since they place nothing.
Layout layout_of(const dnnl_memory_desc* desc);
Desc make_desc(Shape shape, const Layout& layout);

// Such as "csr" or "coo+0.99", where the number is the sparsity. An empty text changes nothing.
void read_encoding(std::string_view text, Layout& layout);
// "AXIS" and "COUNT" of a grouped tensor.
Encoding read_groups(std::string_view axis, std::string_view count);

// `parts` starts at the type. A layout that the library chose is read as `any`.
Layout read_layout(const Parts& parts);

struct LayoutMarks {
    bool chosen; // by the library
    bool masked; // The text gives the varying axes.
};
std::string layout_text(const dnnl_memory_desc* desc, LayoutMarks marks);

} // namespace plugdnn::core

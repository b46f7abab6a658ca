// A tensor as text says it: everything but its shape, which comes from another field.
//
// A trace spells it `type:properties:format:tag:strides:flags`, as in `f32:a:blocked:aBcd8b::f0`.
#pragma once

#include "descriptors/memory_desc.hpp"
#include "text/words.hpp"

namespace plugdnn::core {

struct Layout {
    DataType type = dnnl_data_type_undef; // Undefined: the tensor is absent.
    std::string tag; // "any", letters, a name such as "nchw", or a pattern such as "axb".
    Dims strides;    // Only if the tag alone does not give them.
    Dim offset = 0;
    std::optional<int> mask;  // Of a tensor that is broadcast: the axes along which it varies.
    std::string opaque_owner; // If there is one, `strides` holds the layout's size and parameters.

    bool is_absent() const { return type == dnnl_data_type_undef; }
    bool operator==(const Layout&) const = default;
};

// Strides along an axis of size one are dropped, since they place nothing.
Layout layout_of(const dnnl_memory_desc* desc);
Desc make_desc(Shape shape, const Layout& layout);

// `parts` starts at the type. A layout that the library chose is read as `any`.
Layout read_layout(const Parts& parts);

struct LayoutMarks {
    bool chosen; // by the library
    bool masked; // The text gives the varying axes.
};
std::string layout_text(const dnnl_memory_desc* desc, LayoutMarks marks);

} // namespace plugdnn::core

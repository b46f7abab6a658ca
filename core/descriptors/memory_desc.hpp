// Memory descriptors are immutable and shared, so cloning one is a count, and comparing two of
// them in a cache key is usually a comparison of pointers.
#pragma once

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>
#include <plugdnn/sdk/layout.hpp>

struct dnnl_memory_desc : boost::intrusive_ref_counter<dnnl_memory_desc> {
    dnnl_memory_desc(const plugdnn::Tensor& described, plugdnn::Dim first_element);

    const plugdnn::Tensor tensor;
    const plugdnn::Dim offset; // Of a submemory's first element, in elements.
    bool has_runtime_values = false;
    size_t size = 0;         // What oneDNN reports, and allocates.
    size_t byte_offset = 0;  // `offset` in bytes.
    size_t needed_bytes = 0; // Up to the end of the last element.
    uint64_t hash = 0;
};

namespace plugdnn::core {

using Desc = boost::intrusive_ptr<const dnnl_memory_desc>;

// The descriptor of an absent tensor.
const Desc& zero_desc();

// Each of these fails on sizes that are negative or overflow, and on layouts that overlap.
Desc make_desc(const Tensor& tensor, Dim offset = 0);
Desc desc_with_tag(Shape shape, DataType type, std::string_view tag); // "any", "acdb", "aBcd16b", ...
Desc desc_with_strides(Shape shape, DataType type, Shape strides);    // No strides: row-major.
Desc host_scalar_desc(DataType type);

// Whether both describe the same bytes, as `dnnl_memory_desc_equal` has it.
bool equivalent(const dnnl_memory_desc& a, const dnnl_memory_desc& b);
// Whether every query would answer the same.
bool identical(const Desc& a, const Desc& b);

constexpr bool is_runtime(Dim value) { return value == DNNL_RUNTIME_DIM_VAL; }

// The letters of a tag, such as "acdb" for `dnnl_nhwc`. Null for a value that is no tag.
const char* tag_letters(dnnl_format_tag_t tag);

} // namespace plugdnn::core

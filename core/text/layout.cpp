#include "text/layout.hpp"

#include <charconv>
#include <cmath>

#include "text/names.hpp"

namespace plugdnn::core {
namespace {

constexpr Named<std::string_view> tag_aliases[] = {
#define DNNL_FORMAT_ALIAS(name, canonical) {#canonical, #name},
#include <oneapi/dnnl/dnnl_format_aliases.def>
#undef DNNL_FORMAT_ALIAS
};

constexpr Named<dnnl_sparse_encoding_t> encoding_names[] = {
    {dnnl_csr, "csr"}, {dnnl_coo, "coo"}, {dnnl_packed, "packed"}};

std::string tag_of(Tensor tensor) {
    // A value that is known only at run time is taken to be large.
    for (Dim* values : {tensor.strides, tensor.padded_dims})
        std::replace_if(values, values + tensor.rank, is_runtime, INT64_MAX);
    const AxisOrder order = axis_order(tensor);
    std::string tag;
    for (int place = 0; place < tensor.rank; ++place)
        tag += char((tile_extent(tensor, order[place]) > 1 ? 'A' : 'a') + order[place]);
    for (int block = 0; block < tensor.block_count; ++block)
        tag += std::to_string(tensor.block_sizes[block]) + char('a' + tensor.block_axes[block]);
    return tag;
}

// In a pattern, "x" stands for the axes that it does not name, and axes beyond the rank drop out.
std::string letters_of(std::string_view tag, size_t rank) {
    if (const std::string_view* canonical = find_named(tag_aliases, tag)) return std::string(*canonical);
    if (tag.empty()) tag = "abx";
    if (tag.find('x') == std::string_view::npos) return std::string(tag);
    const std::string lower = lower_case(tag);
    std::string letters;
    for (size_t place = 0; place < tag.size(); ++place) {
        if (tag[place] == 'x') {
            for (char axis = 'a'; axis < char('a' + rank); ++axis)
                if (lower.find(axis) == std::string::npos) letters += axis;
        } else if (lower[place] < char('a' + rank)) {
            letters += tag[place];
        }
    }
    return letters;
}

Desc make_opaque(Shape shape, const Layout& layout) {
    Tensor tensor = with_opaque_layout(any_tensor(shape, layout.type), 0, {});
    require(layout.opaque_owner.size() < sizeof tensor.opaque.owner &&
                layout.strides.size() == 1 + std::size(tensor.opaque.parameters),
            "the opaque layout of '", layout.opaque_owner, "' is damaged");
    layout.opaque_owner.copy(tensor.opaque.owner, layout.opaque_owner.size());
    tensor.opaque.size = layout.strides[0];
    std::copy(layout.strides.begin() + 1, layout.strides.end(), tensor.opaque.parameters);
    return make_desc(tensor);
}

Desc make_encoded(Shape shape, const Layout& layout) {
    Encoding encoding = layout.encoding;
    if (layout.sparsity) {
        double elements = 1;
        for (const Dim dim : shape) elements *= double(std::max<Dim>(dim, 0));
        const double nonzeros = std::max(std::round(elements * (1 - *layout.sparsity)), 1.0);
        encoding.count = Dim(std::min({nonzeros, elements, double(largest_size)}));
    }
    return desc_with_encoding(shape, layout.type, encoding);
}

std::string encoded_text(const Tensor& tensor) {
    const Encoding encoding = Encoding::of(tensor);
    const std::string head = join(name_of(type_names, tensor.type), "::sparse:");
    if (is_grouped(tensor)) return join(head, "grouped:", encoding.axis, ":", encoding.count, "::f0");
    return join(head, name_of(encoding_names, encoding.kind), "::f0_nnz", encoding.count);
}

// Flags are "f0", then any of "_mask4", "_offset128" and "_nnz40". oneDNN's own bits concern its own kernels.
void read_flags(std::string_view flags, Layout& layout) {
    for (const std::string_view flag : split(flags, '_')) {
        if (flag.starts_with("mask")) layout.mask = int(read_integer(flag.substr(4), "a mask", 0));
        if (flag.starts_with("offset"))
            layout.offset = read_integer(flag.substr(6), "an offset", 0, largest_size);
        if (flag.starts_with("nnz") && layout.sparsity) {
            layout.encoding.count = read_integer(flag.substr(3), "a number of nonzeros", 0, largest_size);
            layout.sparsity.reset();
        }
    }
}

} // namespace

Layout layout_of(const dnnl_memory_desc* desc) {
    if (!desc) return {};
    const Tensor& tensor = desc->tensor;
    Layout layout{.type = tensor.type, .offset = desc->offset};
    if (is_any(tensor)) {
        layout.tag = "any";
    } else if (is_encoded(tensor)) {
        layout.encoding = Encoding::of(tensor);
    } else if (is_opaque(tensor)) {
        layout.opaque_owner = tensor.opaque.owner;
        layout.strides.assign(std::begin(tensor.opaque.parameters), std::end(tensor.opaque.parameters));
        layout.strides.insert(layout.strides.begin(), Dim(tensor.opaque.size));
    } else {
        layout.tag = tag_of(tensor);
        const Desc dense = desc_with_tag(shape_of(tensor), tensor.type, layout.tag);
        if (!equivalent(*dense, dnnl_memory_desc(tensor, 0)))
            layout.strides.assign(tensor.strides, tensor.strides + tensor.rank);
    }
    return layout;
}

Desc make_desc(Shape full_shape, const Layout& layout) {
    if (layout.is_absent()) return nullptr;
    Dims shape(full_shape.begin(), full_shape.end());
    for (size_t axis = 0; axis < shape.size(); ++axis)
        if (layout.mask && !(*layout.mask >> axis & 1)) shape[axis] = 1;
    if (layout.encoding.kind) return make_encoded(shape, layout);
    if (!layout.opaque_owner.empty()) return make_opaque(shape, layout);
    Tensor tensor = desc_with_tag(shape, layout.type, letters_of(layout.tag, shape.size()))->tensor;
    if (!layout.strides.empty()) {
        require(layout.strides.size() == shape.size(), "the strides ", Shape(layout.strides),
                " do not fit the shape ", Shape(shape));
        tensor.format = dnnl_blocked;
        std::copy(layout.strides.begin(), layout.strides.end(), tensor.strides);
    }
    return make_desc(tensor, layout.offset);
}

void read_encoding(std::string_view text, Layout& layout) {
    if (text.empty()) return;
    const size_t plus = text.find('+');
    layout.encoding.kind = named(encoding_names, text.substr(0, plus), "sparse encoding");
    double sparsity = 0.9; // benchdnn's
    if (plus != std::string_view::npos) {
        const auto [end, error] =
            std::from_chars(text.data() + plus + 1, text.data() + text.size(), sparsity);
        require(error == std::errc() && end == text.data() + text.size() && sparsity >= 0 && sparsity <= 1,
                "the sparsity in '", text, "' is not a number from 0 to 1");
    }
    layout.sparsity = sparsity;
}

Encoding read_groups(std::string_view axis, std::string_view count) {
    return {.kind = dnnl_grouped,
            .count = read_integer(count, "a number of groups", 1),
            .axis = int(read_integer(axis, "the axis of the groups", 0, 1))};
}

Layout read_layout(const Parts& parts) {
    Layout layout{.type = type_named(parts[0])};
    if (layout.is_absent()) return layout;
    const std::string_view format = parts[2];
    if (format == "sparse") {
        require(!parts[3].empty(), "a sparse tensor needs an encoding");
        if (parts[3] == "grouped") return {.type = layout.type, .encoding = read_groups(parts[4], parts[5])};
        read_encoding(parts[3], layout);
        read_flags(parts[5], layout);
        return layout;
    }
    // Before oneDNN 3.2 the flags came straight after the tag.
    const bool has_strides = !parts[4].starts_with('f');
    read_flags(parts[has_strides ? 5 : 4], layout);
    if (parts[1].find('a') != std::string_view::npos || format == "any") {
        layout.tag = "any";
    } else if (format == "opaque" && has_strides && !parts[4].empty()) {
        layout.opaque_owner = parts[3];
        for (const std::string_view value : split(parts[4], 'x'))
            layout.strides.push_back(
                read_integer(value, "a parameter of an opaque layout", INT64_MIN, INT64_MAX));
    } else if (format != "host_scalar") {
        require(!format.empty(), "a tensor needs a format after its data type");
        require_support(format == "blocked", "the format '", format, "' is not supported");
        if (parts[3] != "*") layout.tag = parts[3];
        if (has_strides) layout.strides = read_dims(parts[4], "a stride");
    }
    return layout;
}

std::string layout_text(const dnnl_memory_desc* desc, LayoutMarks marks) {
    if (!desc) return "undef::undef:::";
    const Tensor& tensor = desc->tensor;
    if (is_encoded(tensor)) return encoded_text(tensor);
    const Layout layout = layout_of(desc);
    const char* format = is_opaque(tensor) ? "opaque" : "blocked";
    std::string text =
        join(name_of(type_names, tensor.type), ":", marks.chosen ? "a" : "", has_padding(tensor) ? "p" : "",
             layout.offset ? "0" : "", ":", is_any(tensor) ? "any" : format, ":", layout.tag,
             layout.opaque_owner, ":", Shape(layout.strides), ":f0");
    if (marks.masked) text += join("_mask", varying_axes(shape_of(tensor)));
    if (layout.offset) text += join("_offset", layout.offset);
    return text;
}

} // namespace plugdnn::core

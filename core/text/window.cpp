#include "text/window.hpp"

namespace plugdnn::core {
namespace {

// The padding, before and after together, with which the last window ends exactly at the edge.
Dim exact_padding(WindowAxis axis, dnnl_primitive_kind_t kind) {
    if (kind == dnnl_deconvolution) std::swap(axis.in, axis.out);
    return (axis.out - 1) * axis.stride + axis.reach() - axis.in;
}

// With the same padding on both sides.
Dim deduced_output(const WindowAxis& axis, dnnl_primitive_kind_t kind) {
    if (kind == dnnl_deconvolution) return (axis.in - 1) * axis.stride + axis.reach() - 2 * axis.padding;
    const Dim room = axis.in + 2 * axis.padding - axis.reach();
    require(room >= 0, "a kernel that spans ", axis.reach(), " does not fit the padded input");
    return room / axis.stride + 1;
}

WindowAxis read_axis(Options& options, char letter, const WindowAxis* previous, dnnl_primitive_kind_t kind) {
    const auto has = [&](char prefix) { return options.has(std::string{prefix, letter}); };
    // The limit keeps the products of these sizes within 64 bits.
    const auto size = [&](char prefix, Dim otherwise) {
        return options.take_size(std::string{prefix, letter}, otherwise, INT32_MAX);
    };
    require(previous || has('k'), "the sizes lack ", std::string{'k', letter});
    WindowAxis axis = previous ? *previous : WindowAxis{};
    axis.in = size('i', axis.in);
    axis.kernel = size('k', axis.kernel);
    axis.stride = size('s', axis.stride);
    axis.step = size('d', axis.step - 1) + 1;
    axis.padding = size('p', axis.padding);
    require(axis.stride > 0 && axis.kernel > 0, "kernel sizes and strides must be positive");
    if (has('o')) {
        axis.out = size('o', 0);
        if (!has('p')) axis.padding = std::clamp<Dim>(exact_padding(axis, kind) / 2, 0, INT32_MAX);
    } else if (!previous || has('i') || has('k') || has('s') || has('d') || has('p')) {
        axis.out = deduced_output(axis, kind);
    }
    axis.padding_after = implied_padding_after(axis, kind);
    return axis;
}

} // namespace

std::string_view spatial_letters(const Options& options) {
    std::string_view letters = spatial_letters(spatial_axes);
    while (!letters.empty() && !options.has(std::string{'i', letters[0]})) letters.remove_prefix(1);
    return letters;
}

std::vector<WindowAxis> read_window(Options& options, dnnl_primitive_kind_t kind) {
    std::vector<WindowAxis> axes;
    for (const char letter : spatial_letters(options))
        axes.push_back(read_axis(options, letter, axes.empty() ? nullptr : &axes.back(), kind));
    require(!axes.empty(), "the sizes lack an input size: id, ih or iw");
    if (const auto text = options.take("padding_r")) {
        const Parts paddings = split(*text, 'x');
        require(paddings.size() == axes.size(), "padding_r needs one value per spatial axis");
        for (size_t place = 0; place < axes.size(); ++place)
            axes[place].padding_after = read_integer(paddings[place], "padding_r");
    }
    return axes;
}

Dim implied_padding_after(WindowAxis axis, dnnl_primitive_kind_t kind) {
    const Dim least = exact_padding(axis, kind) - axis.padding;
    const Dim most = least + axis.stride - 1;
    return axis.padding >= least && axis.padding <= most ? axis.padding : std::clamp<Dim>(0, least, most);
}

} // namespace plugdnn::core

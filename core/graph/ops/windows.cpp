// Convolutions, pooling and interpolation.
#include "graph/ops/lowerings.hpp"

namespace plugdnn::core::graph::lower {
namespace {

using A = Attribute;

Dims spatial_dims(const Dims& data) {
    require(data.rank() >= 3 && data.rank() <= 2 + PLUGDNN_MAX_SPATIAL_RANK, "shape ", data,
            " does not have one to three spatial axes");
    return data.part(2, data.rank());
}

// A shape in the op's format, with its channels second.
Dims channels_second(const Site& site, const Dims& dims) {
    spatial_dims(dims);
    return site.has_channels_last() ? Dims{dims[0], dims.back()}.append(dims.part(1, dims.rank() - 1)) : dims;
}

// How a window slides over a wide tensor to give a narrow one.
class Window {
public:
    Window(const Site& site, const Dims& kernel)
        : site_(site),
          rank_(kernel.rank()),
          kernel_(kernel),
          strides_(list(A::strides, 1)),
          dilations_(list(A::dilations, 1)),
          before_(list(A::pads_begin, 0)),
          after_(list(A::pads_end, 0)),
          padding_(Padding(site.choice(A::auto_pad, {"none", "valid", "same_upper", "same_lower"}))) {
        for (const Dim size : kernel)
            require(size > 0 && size <= INT32_MAX, "kernel size ", size, " is out of range");
        if (padding_ == Padding::valid) before_ = after_ = Dims::filled(rank_, 0);
    }

    Dims narrow_of(const Dims& wide) const {
        const bool rounds_up = site_.choice(A::rounding_type, {"floor", "ceil"}) != 0;
        Dims narrow = wide;
        for (int axis = 0; axis < rank_; ++axis) {
            const Dim room = wide[axis] + before_[axis] + after_[axis] - reach(axis);
            require(is_same_padded() || room + (rounds_up ? strides_[axis] - 1 : 0) >= 0, "a window of ",
                    reach(axis), " does not fit an axis of ", wide[axis]);
            narrow[axis] = is_same_padded()
                               ? ceil_div(wide[axis], strides_[axis])
                               : (room + (rounds_up ? strides_[axis] - 1 : 0)) / strides_[axis] + 1;
        }
        return narrow;
    }

    Dims wide_of(const Dims& narrow) const {
        Dims wide = list(A::output_padding, 0);
        for (int axis = 0; axis < rank_; ++axis)
            wide[axis] += is_same_padded() ? narrow[axis] * strides_[axis]
                                           : covered(narrow, axis) - before_[axis] - after_[axis];
        return wide;
    }

    // The padding at the end is what the op gives, unless the sizes need another.
    Parameters between(const Dims& wide, const Dims& narrow) const {
        require(wide.rank() == rank_ && narrow.rank() == rank_, "the tensors do not have the ", rank_,
                " spatial axes of the kernel");
        Parameters parameters{};
        for (int axis = 0; axis < rank_; ++axis) {
            const Dim needed = covered(narrow, axis) - wide[axis], total = std::max<Dim>(needed, 0);
            const Dim before = !is_same_padded()                 ? before_[axis]
                               : padding_ == Padding::same_upper ? total / 2
                                                                 : total - total / 2;
            const Dim after = is_same_padded() ? total - before : after_[axis];
            const Dim spare = before + after - needed;
            require(spare > -strides_[axis] || site_.has(A::output_padding), "a window cannot make ",
                    narrow[axis], " elements of ", wide[axis]);
            parameters.strides[axis] = strides_[axis];
            parameters.dilations[axis] = dilations_[axis] - 1;
            parameters.kernel[axis] = kernel_[axis];
            parameters.padding_left[axis] = before;
            parameters.padding_right[axis] = spare >= 0 && spare < strides_[axis] ? after : needed - before;
        }
        return parameters;
    }

private:
    enum class Padding { given, valid, same_upper, same_lower };

    Dims list(Attribute attribute, Dim least) const {
        Dims values(site_.integers(attribute));
        // oneDNN's default for pooling has a one for every axis that a tensor can have.
        if (std::ranges::all_of(values, [&](Dim value) { return value == least; }))
            return Dims::filled(rank_, least);
        require(values.rank() == rank_, "`", name_of(attribute), "` has ", values.rank(), " values for ",
                rank_, " spatial axes");
        for (const Dim value : values)
            require(value >= least && value <= INT32_MAX, "`", name_of(attribute), "` cannot hold ", value);
        return values;
    }

    bool is_same_padded() const { return padding_ >= Padding::same_upper; }
    Dim reach(int axis) const { return (kernel_[axis] - 1) * dilations_[axis] + 1; }
    Dim covered(const Dims& narrow, int axis) const {
        return checked_volume(Dims{std::max<Dim>(narrow[axis] - 1, 0), strides_[axis]}) + reach(axis);
    }

    const Site& site_;
    int rank_;
    Dims kernel_, strides_, dilations_, before_, after_;
    Padding padding_;
};

bool is_transposed(const Site& site) { return site.algorithm == dnnl_deconvolution_direct; }

// Weights in an op's format become the primitive's [groups,] outputs, inputs, taps by a reshape and a
// transpose.
class Filter {
public:
    // One of the two counts of channels may be zero, for unknown.
    Filter(const Site& site, const Dims& given, Dim inputs, Dim outputs)
        : given_(given), split_(given), groups_(site.integer(A::groups, 1)) {
        const int taps = spatial_dims(given).rank();
        const size_t format = is_transposed(site)
                                  ? site.choice(A::weights_format, {"xoi", "iox", "xio", "oix"})
                                  : site.choice(A::weights_format, {"xio", "oix"}) + 2;
        const bool taps_first = format % 2 == 0;
        const int first_channel = taps_first ? taps : 0;
        const bool outputs_first = is_one_of(format, 0U, 3U);
        const int output_axis = first_channel + !outputs_first, input_axis = first_channel + outputs_first;
        order_ = Dims{output_axis, input_axis}.append(
            identity_order(given.rank()).part(taps_first ? 0 : 2, taps_first ? taps : taps + 2));
        if (groups_ == 1) return;

        // The axis that counts the channels of all groups. A transposed convolution may have either.
        const bool splits_inputs =
            is_transposed(site) && (inputs ? given[input_axis] == inputs : given[output_axis] != outputs);
        const int whole = splits_inputs ? input_axis : output_axis;
        require(groups_ > 0 && given[whole] % groups_ == 0, groups_,
                " groups do not divide weights of shape ", given);
        split_ = given.spliced(whole, {groups_, given[whole] / groups_});
        for (Dim& axis : order_) axis += axis >= whole;
        order_.insert(order_.begin(), whole);
    }

    Dims dims() const {
        Dims dims;
        for (const Dim axis : order_) dims.push_back(split_[axis]);
        return dims;
    }
    Dims kernel() const { return dims().part(first() + 2, order_.rank()); }
    Dim outputs() const { return groups_ * dims()[first()]; }
    Dim inputs() const { return groups_ * dims()[first() + 1]; }

    Value* from_format(Value* weights) const { return transpose(reshape(weights, split_), order_); }
    Value* to_format(Value* weights) const {
        return reshape(transpose(weights, inverse_order(order_)), given_);
    }

private:
    int first() const { return groups_ == 1 ? 0 : 1; }

    Dims given_, split_, order_;
    Dim groups_;
};

Node convolution_node(const Site& site, dnnl_prop_kind_t propagation, const Filter& filter,
                      const Dims& source, const Dims& destination) {
    require(filter.inputs() == source[1] && filter.outputs() == destination[1], "weights for ",
            filter.inputs(), " and ", filter.outputs(), " channels do not fit ", source[1], " and ",
            destination[1]);
    const Window window(site, filter.kernel());
    const Dims in = spatial_dims(source), out = spatial_dims(destination);
    return {.kind = is_transposed(site) ? dnnl_deconvolution : dnnl_convolution,
            .propagation = propagation,
            .algorithm = site.algorithm,
            .parameters = is_transposed(site) ? window.between(out, in) : window.between(in, out)};
}

// The data on the other side of a filter.
Dims across(const Site& site, const Filter& filter, const Dims& data, Dim channels, bool widens) {
    const Window window(site, filter.kernel());
    const Dims sizes = spatial_dims(data);
    require(sizes.size() == filter.kernel().size(), "data of shape ", data, " does not fit a kernel of ",
            filter.kernel());
    return Dims{data[0], channels}.append(widens ? window.wide_of(sizes) : window.narrow_of(sizes));
}

Node pooling_node(const Site& site, dnnl_prop_kind_t propagation, const Window& window, const Dims& source,
                  const Dims& destination) {
    const bool excludes = site.algorithm != dnnl_pooling_max && site.flag(A::exclude_pad);
    return {.kind = dnnl_pooling,
            .propagation = propagation,
            .algorithm = excludes ? dnnl_pooling_avg_exclude_padding : site.algorithm,
            .parameters = window.between(spatial_dims(source), spatial_dims(destination))};
}

Window pooling_window(const Site& site, const Dims& source) {
    const Dims kernel(site.integers(A::kernel));
    require(kernel.size() == spatial_dims(source).size(), "data of shape ", source,
            " does not fit a kernel of ", kernel);
    return {site, kernel};
}

Node interpolation_node(const Site& site, dnnl_prop_kind_t propagation) {
    const bool is_nearest = site.choice(A::mode, {"nearest", "linear", "bilinear", "trilinear"}) == 0;
    return {.kind = dnnl_resampling,
            .propagation = propagation,
            .algorithm = is_nearest ? dnnl_resampling_nearest : dnnl_resampling_linear};
}

} // namespace

void convolution(Site& site) {
    Value* source = site.from_format(site[0]);
    const Filter filter(site, site[1]->dims, source->dims[1], 0);
    const Dims dims = across(site, filter, source->dims, filter.outputs(), is_transposed(site));
    Node node = convolution_node(site, dnnl_forward_inference, filter, source->dims, dims);
    node.with(DNNL_ARG_SRC, source)
        .with(DNNL_ARG_WEIGHTS, filter.from_format(site[1]))
        .with(DNNL_ARG_BIAS, site[2] ? reshape(site[2], {dims[1]}) : nullptr);
    site.results = {site.to_format(site.flow.add(std::move(node), dims, site.type()))};
}

void convolution_backward_data(Site& site) {
    Value* gradient = site.from_format(site[0]);
    const Filter filter(site, site[1]->dims, 0, gradient->dims[1]);
    const bool is_given =
        !is_transposed(site) && (!site.integers(A::dst_shape).empty() || has_dims(site.op.outputs.front()));
    const Dims dims = is_given ? channels_second(site, site.given_shape(A::dst_shape))
                               : across(site, filter, gradient->dims, filter.inputs(), !is_transposed(site));
    Node node = convolution_node(site, dnnl_backward_data, filter, dims, gradient->dims);
    node.with(DNNL_ARG_DIFF_DST, gradient).with(DNNL_ARG_WEIGHTS, filter.from_format(site[1]));
    site.results = {site.to_format(site.flow.add(std::move(node), dims, site.type()))};
}

void convolution_backward_weights(Site& site) {
    Value* source = site.from_format(site[0]);
    Value* gradient = site.from_format(site[1]);
    const Filter filter(site, site.given_shape(A::weights_shape), source->dims[1], gradient->dims[1]);
    Node node = convolution_node(site, dnnl_backward_weights, filter, source->dims, gradient->dims);
    node.with(DNNL_ARG_SRC, source).with(DNNL_ARG_DIFF_DST, gradient);
    const Result result{DNNL_ARG_DIFF_WEIGHTS, filter.dims(), site.type()};
    site.results = {filter.to_format(site.flow.add(std::move(node), {&result, 1}).result())};
}

void pooling(Site& site) {
    Value* source = site.from_format(site[0]);
    const Window window = pooling_window(site, source->dims);
    const Dims dims = source->dims.part(0, 2).append(window.narrow_of(spatial_dims(source->dims)));
    Node node = pooling_node(site, dnnl_forward_inference, window, source->dims, dims);
    site.results = {site.to_format(site.flow.add(node.with(DNNL_ARG_SRC, source), dims, site.type()))};
}

// A maximum also has its source, since the forward pass must run again to say which taps won.
void pooling_backward(Site& site) {
    Value* source = site.algorithm == dnnl_pooling_max ? site.from_format(site[0]) : nullptr;
    Value* gradient = site.from_format(site[source ? 1 : 0]);
    const Dims dims = source ? source->dims : channels_second(site, site.given_shape(A::src_shape));
    Node node = pooling_node(site, dnnl_backward_data, pooling_window(site, dims), dims, gradient->dims);
    node.with(DNNL_ARG_DIFF_DST, gradient).with(DNNL_ARG_SRC, source);
    site.results = {site.to_format(site.flow.add(std::move(node), dims, site.type()))};
}

void interpolation(Site& site) {
    Value* source = site.from_format(site[0]);
    const Dims old_sizes = spatial_dims(source->dims);
    Dims sizes(site.integers(A::sizes));
    if (const std::vector<float> scales = site.reals(A::scales);
        sizes.empty() && scales.size() == old_sizes.size()) {
        for (size_t axis = 0; axis < scales.size(); ++axis) {
            const float size = float(old_sizes[axis]) * scales[axis];
            require(size >= 0 && size < 0x1p56F, "the scale ", scales[axis], " is out of range");
            sizes.push_back(Dim(size));
        }
    }
    require(sizes.size() == old_sizes.size(), "`sizes` or `scales` must have a value for each of ",
            old_sizes.size(), " spatial axes");
    Node node = interpolation_node(site, dnnl_forward_inference);
    site.results = {site.to_format(
        site.flow.add(node.with(DNNL_ARG_SRC, source), source->dims.part(0, 2).append(sizes), site.type()))};
}

void interpolation_backward(Site& site) {
    Node node = interpolation_node(site, dnnl_backward_data);
    node.with(DNNL_ARG_DIFF_DST, site.from_format(site[1]));
    site.results = {
        site.to_format(site.flow.add(std::move(node), channels_second(site, site[0]->dims), site.type()))};
}

} // namespace plugdnn::core::graph::lower

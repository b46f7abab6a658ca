// Convolution and deconvolution as implicit matrix products: the windows are a view of the source.
//
// The tiled product skips narrow padding. Any other is copied around the source first. The
// gradient of the data is one product for each residue of the position modulo the stride, because
// positions with one residue are reached through the same taps.
#include <numeric>
#include <plugdnn/sdk/lowering/convolution.hpp>

#include "primitives/primitives.hpp"

namespace plugdnn::opencl {
namespace {

// The axes of every pass's contraction. The *source* is the tensor that windows slide over, and the
// *plane* is the other data tensor, which has one element for each window.
enum {
    image,
    group,
    plane_channel,
    source_channel,
    first_position,
    first_tap = first_position + spatial_axes
};

constexpr int first_spatial = 2; // Of a data tensor.
constexpr Dim widest_marked_border = (1 << (counter_bits - 1)) - 1;

// Some positions along one axis of the plane, with the taps and source positions that go with them.
struct Sweep {
    Dim count = 0, taps = 0;
    Dim source_first = 0, source_stride = 1,
        source_step = 1; // From position to position, and from tap to tap.
    Dim plane_first = 0, plane_stride = 1;
    Dim tap_first = 0, tap_stride = 1;

    bool reads_source() const { return count > 0 && taps > 0; }
    Dim source_end() const {
        return source_first + (count - 1) * source_stride + (taps - 1) * source_step + 1;
    }
};

using Sweeps = std::array<Sweep, spatial_axes>;

Sweep forward_sweep(const WindowAxis& window) {
    return {window.out, window.kernel, -window.padding, window.stride, window.step};
}

// The inputs at `residue` modulo the stride. Their taps go last first, so that the outputs ascend.
Sweep backward_sweep(const WindowAxis& window, Dim residue) {
    const Dim common = std::gcd(window.stride, window.step);
    const Dim period = window.stride / common;
    const auto distance = [&](Dim tap) { return residue - window.input_position(0, tap); };
    Dim last = window.kernel - 1;
    while (last >= 0 && distance(last) % window.stride != 0) --last;
    const Dim count = ceil_div(window.in - residue, window.stride);
    Sweep sweep{.count = count, .plane_first = residue, .plane_stride = window.stride};
    if (last < 0) return sweep; // No tap reaches these inputs.
    sweep.taps = last / period + 1;
    sweep.source_first = distance(last) / window.stride;
    sweep.source_step = window.step / common;
    sweep.tap_first = last;
    sweep.tap_stride = -period;
    return sweep;
}

Dim residue_count(const WindowAxis& window) { return std::min(window.stride, window.in); }

std::vector<Sweep> backward_sweeps(const WindowAxis& window) {
    std::vector<Sweep> sweeps(residue_count(window));
    for (Dim residue = 0; residue < std::ssize(sweeps); ++residue)
        sweeps[residue] = backward_sweep(window, residue);
    return sweeps;
}

// Marks the windows' elements that lie in one border of an axis, in the counter of that number.
//
// Counted from that end, an element is in a border of b where position * stride + tap * step < b. With
// each of the two terms cut off at b, what they fall short of it adds up to more than b just there.
void mark_border(View& windows, int axis, const Sweep& sweep, bool is_end, Dim border) {
    if (border <= 0) return;
    const Dim unit = Dim{1} << (offset_bits + (2 * axis + int(is_end)) * counter_bits);
    const auto add_shortfall = [&](Axis& own, Dim count, Dim step) {
        const Digit shortfall{is_end ? step : -step, is_end ? border - (count - 1) * step : border, 1,
                              no_modulus, unit};
        Digits digits = own.terms_after({1, 0, 1, no_modulus});
        digits.push_back(shortfall);
        own = Axis::of_terms(count, std::move(digits));
        windows.origin += std::max<Dim>(shortfall.phase, 0) * unit;
    };
    add_shortfall(windows.axes[first_position + axis], sweep.count, sweep.source_stride);
    add_shortfall(windows.axes[first_tap + axis], sweep.taps, sweep.source_step);
    windows.origin += (widest_marked_border - border) * unit;
    windows.padding = padding_counted;
}

// Appends the axes that play depth, height and width in a view whose spatial axes start at `first`.
Axes with_spatial_axes(Axes order, const View& view, int first) {
    for (int axis = view.rank() - spatial_axes; axis < view.rank(); ++axis)
        order.push_back(axis >= first ? axis : new_axis);
    return order;
}

// Any tensor of the data's rank as image, channel, depth, height and width.
View as_volume(const View& view) { return view.arranged(with_spatial_axes({0, 1}, view, first_spatial)); }

class ConvolutionWriter {
public:
    ConvolutionWriter(Schedule& schedule, Method method)
        : schedule_(schedule),
          method_(method),
          sizes_(schedule.problem()),
          is_backward_data_(sizes_.pass == Convolution::Pass::backward_data),
          source_id_(is_backward_data_ ? sizes_.output : sizes_.input),
          plane_id_(is_backward_data_ ? sizes_.input : sizes_.output),
          source_channels_(is_backward_data_ ? sizes_.out_channels : sizes_.in_channels),
          plane_channels_(is_backward_data_ ? sizes_.in_channels : sizes_.out_channels) {
        for (int axis = 0; axis < spatial_axes; ++axis)
            sweeps_[axis] = is_backward_data_ ? backward_sweeps(sizes_.window[axis])
                                              : std::vector{forward_sweep(sizes_.window[axis])};
        choose_layouts();
    }

    void write() {
        if (method_ == Method::direct && schedule_depthwise(schedule_)) return;
        sizes_.pass == Convolution::Pass::backward_weights ? write_weights_gradient() : write_plane();
    }

private:
    // Channels go last. So do the plane's in the weights, in panels where the kernel wants those.
    void choose_layouts() const {
        const ProblemView problem = schedule_.problem();
        const Planner& planner = schedule_.planner();
        if (is_any(problem[source_id_]) && is_any(problem[plane_id_]))
            planner.choose_layout(source_id_, channels_last(problem[source_id_]));
        const Tensor weights = sizes_.canonical_weights(problem[sizes_.weights]);
        // Its axes are the group, the output channel, the input channel, and the taps.
        const int own = is_backward_data_ ? 2 : 1;
        const int other = 3 - own;
        const Block panel{own, preferred_panel(schedule_, method_, weights.type, plane_channels_)};
        Tensor chosen = with_order(weights, method_ == Method::direct ? AxisOrder{3, 4, 5, other, 0, own}
                                                                      : AxisOrder{0, 3, 4, 5, other, own});
        if (sizes_.weights == DNNL_ARG_WEIGHTS && panel.size > 1)
            chosen = with_order(weights, {0, own, 3, 4, 5, other}, {&panel, 1});
        planner.choose_layout(sizes_.weights, sizes_.user_weights(chosen));
        planner.choose_default_layouts();
    }

    // ---- Each tensor along the contraction's axes ----

    std::vector<Walk> walk_channels(int role, Dim channels) const {
        std::vector<Walk> walks(first_tap + spatial_axes);
        walks[image] = {0, sizes_.batch};
        walks[group] = {1, sizes_.groups, channels};
        walks[role] = {1, channels};
        return walks;
    }

    std::optional<View> windows_of(View source, const Sweeps& sweeps) const {
        std::vector<Walk> walks = walk_channels(source_channel, source_channels_);
        const Sizes shape = source.shape();
        for (int axis = 0; axis < spatial_axes; ++axis) {
            const Sweep& sweep = sweeps[axis];
            if (!sweep.reads_source()) continue;
            const int own = first_spatial + axis;
            source = source.slice(own, sweep.source_first + border_[axis],
                                  sweep.source_end() - sweep.source_first);
            walks[first_position + axis] = {own, sweep.count, sweep.source_stride};
            walks[first_tap + axis] = {own, sweep.taps, sweep.source_step};
        }
        std::optional<View> windows = source.walked(walks);
        for (int axis = 0; axis < spatial_axes && windows; ++axis) {
            const Sweep& sweep = sweeps[axis];
            if (!sweep.reads_source()) continue;
            mark_border(*windows, axis, sweep, false, -sweep.source_first - border_[axis]);
            mark_border(*windows, axis, sweep, true,
                        sweep.source_end() + border_[axis] - shape[first_spatial + axis]);
        }
        return windows;
    }

    // False where a group of channels straddles the blocks of the layout.
    bool splits_into_groups(const View& plane) const {
        return plane.walked(walk_channels(plane_channel, plane_channels_)).has_value();
    }

    View plane_of(View plane, const Sweeps& sweeps) const {
        std::vector<Walk> walks = walk_channels(plane_channel, plane_channels_);
        for (int axis = 0; axis < spatial_axes; ++axis) {
            const Sweep& sweep = sweeps[axis];
            plane = plane.slice(first_spatial + axis, sweep.plane_first, sweep.count, sweep.plane_stride);
            walks[first_position + axis] = {first_spatial + axis, sweep.count};
        }
        return *plane.walked(walks);
    }

    View filters_of(const View& weights, const Sweeps& sweeps) const {
        const int first = int(sizes_.has_group_axis);
        const bool plane_is_second = is_backward_data_ != sizes_.transposed;
        const Axes order{
            new_axis, first - 1, first + int(plane_is_second), first + int(!plane_is_second), new_axis,
            new_axis, new_axis};
        View filters = weights.arranged(with_spatial_axes(order, weights, first + 2));
        for (int axis = 0; axis < spatial_axes; ++axis)
            filters = filters.slice(first_tap + axis, sweeps[axis].tap_first, sweeps[axis].taps,
                                    sweeps[axis].tap_stride);
        return filters;
    }

    // The product of the windows and `b`, summed over each window.
    Contraction over_windows(const View& source, const Expression& b, const Sweeps& sweeps) const {
        return {.shape = {sizes_.batch, sizes_.groups, plane_channels_, source_channels_, sweeps[0].count,
                          sweeps[1].count, sweeps[2].count, sweeps[0].taps, sweeps[1].taps, sweeps[2].taps},
                .batch = {group},
                .rows = {image, first_position, first_position + 1, first_position + 2},
                .depth = {first_tap, first_tap + 1, first_tap + 2, source_channel},
                .columns = {plane_channel},
                .a = *windows_of(source, sweeps),
                .b = b};
    }

    std::vector<Sweeps> all_sweeps() const {
        std::vector<Sweeps> all;
        for (const Sweep& depth : sweeps_[0])
            for (const Sweep& height : sweeps_[1])
                for (const Sweep& width : sweeps_[2]) all.push_back({depth, height, width});
        return all;
    }

    // ---- The source's copy ----

    // The positions that windows reach before the source's first, and after its last.
    std::pair<Dim, Dim> borders_of(const View& source, int axis) const {
        Dim before = 0, after = 0;
        for (const Sweep& sweep : sweeps_[axis]) {
            if (!sweep.reads_source()) continue;
            before = std::max(before, -sweep.source_first);
            after = std::max(after, sweep.source_end() - source.axes[first_spatial + axis].size);
        }
        return {before, after};
    }

    bool has_windows_in_place(const View& source) const {
        for (int axis = 0; axis < spatial_axes; ++axis) {
            const Axis& own = source.axes[first_spatial + axis];
            const bool can_mark = reads_padding(schedule_, method_) && !own.pattern && own.size > 1 &&
                                  own.size <= longest_table;
            const auto [before, after] = borders_of(source, axis);
            if (std::max(before, after) > (can_mark ? widest_marked_border : 0)) return false;
        }
        const std::vector<Sweeps> all = all_sweeps();
        return std::all_of(all.begin(), all.end(),
                           [&](const Sweeps& sweeps) { return windows_of(source, sweeps).has_value(); });
    }

    // The source as a tensor that holds every window: itself if it can be. A copy sets `border_`.
    View readable_source(const Expression& value, bool is_integer) {
        View source = as_volume(schedule_.view(source_id_));
        // Beside weights that may not be finite, the padding needs a type that has a negative zero.
        const bool keeps_type = value.view() && (is_integer || !plugdnn::is_integer(source.type));
        const DataType type =
            required_type(schedule_, method_, is_integer).value_or(keeps_type ? source.type : dnnl_f32);
        if (value.view() && type == source.type && has_windows_in_place(source)) return source;
        Sizes shape = source.shape();
        for (int axis = 0; axis < spatial_axes; ++axis) {
            const auto [before, after] = borders_of(source, axis);
            border_[axis] = before;
            shape[first_spatial + axis] += before + after;
        }
        View copy = schedule_.temporary(shape, type, source);
        View interior = copy;
        for (int axis = 0; axis < spatial_axes; ++axis) {
            const int own = first_spatial + axis;
            const Dim end = border_[axis] + source.axes[own].size;
            map(schedule_, {{interior.slice(own, 0, border_[axis]), -0.0F}});
            map(schedule_, {{interior.slice(own, end, shape[own] - end), -0.0F}});
            interior = interior.slice(own, border_[axis], source.axes[own].size);
        }
        if (shape != source.shape() && !is_integer) copy.padding = padding_negative_zero;
        // Adding zero makes every zero positive.
        const Expression stored = copy.padding == padding_none ? value : Expression(op_add, value, 0);
        map(schedule_, {{interior, with_views(stored, as_volume)}});
        return copy;
    }

    // ---- The passes ----

    void write_plane() {
        // Only forward passes have scales, and there the weights are summed over all but their leading axes.
        Axes summed = all_axes(schedule_.problem()[sizes_.weights].rank);
        summed.erase(summed.begin(), summed.begin() + int(sizes_.has_group_axis) + 1);
        const Factor data = factor_of(schedule_, source_id_, all_axes(first_spatial + sizes_.spatial_rank));
        const Factor weights = factor_of(schedule_, sizes_.weights, summed);
        const bool is_integer = data.is_integer && weights.is_integer;
        const View source = readable_source(data.value, is_integer);

        const Expression bias =
            schedule_.operand(DNNL_ARG_BIAS, shape_of(schedule_.problem()[plane_id_]), 0, 1);
        const Stores finish = with_views(
            write_result(schedule_, Expression::result() * data.later_scale + bias, plane_id_), as_volume);
        const View& target = finish.front().target;
        const std::vector<View> views = views_of(finish);
        const bool is_fused = std::all_of(views.begin(), views.end(),
                                          [&](const View& view) { return splits_into_groups(view); });
        const DataType sum_type = is_integer && weights.later_scale.is(1) ? dnnl_s32 : dnnl_f32;
        const View sums = is_fused ? View{} : schedule_.temporary(target.shape(), sum_type, target);
        const Stores first_finish = is_fused ? finish : Stores{{sums, Expression::result()}};

        for (const Sweeps& sweeps : all_sweeps()) {
            const ViewChange as_filters = [&](const View& view) { return filters_of(view, sweeps); };
            Contraction contraction = over_windows(source, with_views(weights.value, as_filters), sweeps);
            contraction.is_integer = is_integer;
            const Stores own =
                with_views(first_finish, [&](const View& view) { return plane_of(view, sweeps); });
            contract(schedule_, method_, contraction,
                     with_result(own, Expression::result() * with_views(weights.later_scale, as_filters)));
        }
        if (!is_fused) map(schedule_, with_result(finish, sums));
    }

    void write_weights_gradient() {
        const Sweeps sweeps = all_sweeps().front();
        const View source = readable_source(schedule_.view(source_id_), false);
        View plane = as_volume(schedule_.view(plane_id_));
        if (!splits_into_groups(plane)) {
            const View copy = schedule_.temporary(plane.shape(), plane.type, plane);
            map(schedule_, {{copy, plane}});
            plane = copy;
        }
        Contraction contraction = over_windows(source, plane_of(plane, sweeps), sweeps);
        std::swap(contraction.rows, contraction.depth);
        contract(schedule_, method_, contraction,
                 with_views(write_result(schedule_, Expression::result(), sizes_.weights),
                            [&](const View& view) { return filters_of(view, sweeps); }));
        write_bias_gradient(schedule_);
    }

    Schedule& schedule_;
    Method method_;
    Convolution sizes_;
    bool is_backward_data_;
    int source_id_, plane_id_;
    Dim source_channels_, plane_channels_; // Of one group.
    std::array<std::vector<Sweep>, spatial_axes> sweeps_;
    std::array<Dim, spatial_axes> border_{}; // The zeros before the source's first position.
};

} // namespace

void schedule_convolution(Schedule& schedule, Method method) {
    if (is_one_of(schedule.problem().algorithm(), dnnl_convolution_winograd, dnnl_deconvolution_winograd))
        throw Error(dnnl_unimplemented, "it has no Winograd algorithm");
    constexpr Dim most_products = 1 << 16;
    const Convolution sizes(schedule.problem());
    const auto& [depth, height, width] = sizes.window;
    if (sizes.pass == Convolution::Pass::backward_data &&
        residue_count(depth) * residue_count(height) * residue_count(width) > most_products)
        throw Error(dnnl_unimplemented, "its strides would take more than 65536 launches");
    ConvolutionWriter(schedule, method).write();
}

} // namespace plugdnn::opencl

#include "compose/cuts.hpp"

#include <plugdnn/sdk/lowering/convolution.hpp>

namespace plugdnn::jit {
namespace {

// `tensor` has the axes of one of `size` along the slice, or is broadcast or grouped there.
std::optional<Half::View> sliced(Tensor tensor, Slice slice, Dim size) {
    const auto [axis, range] = slice;
    if (axis < 0 || tensor.dims[axis] == 1) return Half::View{tensor, 0};
    if (!is_blocked(tensor) || range.size() <= 0) return std::nullopt;
    const Dim group = size / tensor.dims[axis], tile = tile_extent(tensor, axis);
    const bool is_last = range.end == size;
    if (range.begin % (group * tile) != 0 || (!is_last && range.end % (group * tile) != 0))
        return std::nullopt;
    const Dim bits = axis_offset(tensor, axis, range.begin / group) * bit_width(tensor.type);
    if (bits % 8 != 0) return std::nullopt;
    tensor.dims[axis] = range.size() / group;
    tensor.padded_dims[axis] = round_up(tensor.dims[axis], tile);
    return Half::View{tensor, bits / 8};
}

class CutList {
public:
    explicit CutList(ProblemView problem) : problem_(problem) {}

    // Cuts [0, size) near its middle, at the roundest place that every argument allows.
    template <class HalfOf>
    void add(Dim size, bool adds_results, const HalfOf& half_of) {
        for (const Dim unit : {192, 64, 16, 8, 2, 1}) {
            const Dim middle = (size + unit) / (2 * unit) * unit;
            if (middle == 0 || middle >= size || std::abs(2 * middle - size) > size / 3) continue;
            const Cut cut{{half_of(Range{0, middle}), half_of(Range{middle, size})}, adds_results};
            if (is_possible(cut.halves[0]) && is_possible(cut.halves[1])) return cuts.push_back(cut);
        }
    }

    // Along an axis that some of the tensors share. Those that lack it have -1.
    void add_shared(int source, int weights, int destination, bool adds_results = false) {
        const Dim size =
            destination >= 0 ? tensor(DNNL_ARG_DST).dims[destination] : tensor(DNNL_ARG_SRC).dims[source];
        add(size, adds_results, [&](Range range) {
            return Half{{source, range}, {weights, range}, {destination, range}, problem_.parameters()};
        });
    }

    const Tensor& tensor(int id) const { return problem_[problem_.primal_or_gradient(id)]; }

    std::vector<Cut> cuts;

private:
    bool is_possible(const Half& half) const {
        return std::all_of(problem_.arguments().begin(), problem_.arguments().end(),
                           [&](const Argument& argument) { return half.view_of(problem_, argument); });
    }

    ProblemView problem_;
};

// Halves may overlap only in what they read, and not in what a bias sums.
bool cuts_input(const Convolution& convolution) {
    return convolution.pass == Convolution::Pass::backward_weights
               ? convolution.transposed
               : convolution.pass == Convolution::Pass::backward_data;
}

// The half that has these positions of the convolution's input or output.
Half spatial_half(ProblemView problem, const Convolution& convolution, int axis, Range range) {
    const WindowAxis& window = convolution.window[spatial_axes - convolution.spatial_rank + axis];
    Range inputs = range, outputs = range;
    if (cuts_input(convolution)) {
        outputs = {
            ceil_div(std::max<Dim>(inputs.begin + window.padding - window.reach() + 1, 0), window.stride),
            std::min(ceil_div(std::max<Dim>(inputs.end + window.padding, 0), window.stride), window.out)};
    } else {
        inputs = {std::max<Dim>(window.input_position(outputs.begin, 0), 0),
                  std::min(window.input_position(outputs.end - 1, 0) + window.reach(), window.in)};
    }
    Half half{{axis + 2, inputs}, {}, {axis + 2, outputs}, problem.parameters()};
    half.parameters.padding_left[axis] = inputs.begin - window.input_position(outputs.begin, 0);
    half.parameters.padding_right[axis] =
        window.input_position(outputs.end - 1, 0) + window.reach() - inputs.end;
    if (convolution.transposed) std::swap(half.source, half.destination);
    return half;
}

void add_spatial_cuts(ProblemView problem, CutList& list) {
    const Convolution convolution(problem);
    const bool adds_results = convolution.pass == Convolution::Pass::backward_weights;
    const Tensor &input = problem[convolution.input], &output = problem[convolution.output];
    for (int axis = 0; axis < convolution.spatial_rank; ++axis) {
        if (input.dims[axis + 2] == 1 || output.dims[axis + 2] == 1) continue;
        list.add((cuts_input(convolution) ? input : output).dims[axis + 2], adds_results,
                 [&](Range range) { return spatial_half(problem, convolution, axis, range); });
    }
}

void add_channel_cuts(ProblemView problem, CutList& list) {
    const Tensor &source = list.tensor(DNNL_ARG_SRC), &weights = list.tensor(DNNL_ARG_WEIGHTS);
    const int first = weights.rank - source.rank;
    if (const Dim groups = weights.dims[0]; first > 0 && groups > 1) {
        return list.add(groups, false, [&](Range range) {
            const auto channels = [&](Dim each) { return Slice{1, {range.begin * each, range.end * each}}; };
            return Half{
                channels(weights.dims[2]), {0, range}, channels(weights.dims[1]), problem.parameters()};
        });
    }
    const bool writes_source = problem.propagation() == dnnl_backward_data;
    if (!writes_source) list.add_shared(-1, first, 1);
    list.add_shared(1, first + 1, -1, !problem.is_backward());
    if (writes_source) list.add_shared(-1, first, 1, true);
}

void add_tap_cuts(ProblemView problem, CutList& list) {
    const Tensor &source = list.tensor(DNNL_ARG_SRC), &weights = list.tensor(DNNL_ARG_WEIGHTS);
    const bool adds_results = problem.kind() == dnnl_inner_product
                                  ? !problem.is_backward()
                                  : problem.propagation() != dnnl_backward_weights;
    for (int axis = weights.rank - source.rank + 2; axis < weights.rank; ++axis)
        list.add(weights.dims[axis], adds_results, [&](Range range) {
            return part_of_sums(problem, {axis, range});
        });
}

} // namespace

std::optional<Half::View> Half::view_of(ProblemView problem, const Argument& argument) const {
    const int owner = argument.id >= DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE
                          ? DNNL_ARG_DST
                          : primal_of(argument.id & ~(DNNL_ARG_ATTR_SCALES | DNNL_ARG_ATTR_ZERO_POINTS));
    const auto follow = [&](int id, Slice slice, int own_axis) {
        const Tensor& whole = problem[problem.primal_or_gradient(id)];
        return sliced(*argument.tensor, {own_axis, slice.range}, slice.axis < 0 ? 1 : whole.dims[slice.axis]);
    };
    const auto follow_channels = [&] {
        return follow(DNNL_ARG_DST, destination, destination.axis == 1 ? 0 : -1);
    };
    switch (owner) {
        case DNNL_ARG_SRC: return follow(owner, source, source.axis);
        case DNNL_ARG_WEIGHTS: return follow(owner, weights, weights.axis);
        case DNNL_ARG_DST:
        case DNNL_ARG_ATTR_DROPOUT_MASK:
        case DNNL_ARG_ATTR_POST_OP_DW | DNNL_ARG_DST:
            return follow(DNNL_ARG_DST, destination, destination.axis);
        case DNNL_ARG_BIAS:
            return problem.kind() == dnnl_matmul ? follow(DNNL_ARG_DST, destination, destination.axis)
                                                 : follow_channels();
        case DNNL_ARG_ATTR_POST_OP_DW | DNNL_ARG_WEIGHTS:
        case DNNL_ARG_ATTR_POST_OP_DW | DNNL_ARG_BIAS: return follow_channels();
        case DNNL_ARG_ATTR_DROPOUT_PROBABILITY:
        case DNNL_ARG_ATTR_DROPOUT_SEED:
        case DNNL_ARG_ATTR_DROPOUT_OFFSET:
        case DNNL_ARG_ATTR_ROUNDING_SEED: return View{*argument.tensor, 0};
        default: return std::nullopt;
    }
}

Half part_of_sums(ProblemView problem, Slice weights) {
    const Tensor& all = problem[problem.primal_or_gradient(DNNL_ARG_WEIGHTS)];
    const int rank = problem[problem.primal_or_gradient(DNNL_ARG_SRC)].rank;
    const int axis = problem.kind() == dnnl_matmul ? rank - 1 : weights.axis + rank - all.rank;
    Half half{{axis, weights.range}, weights, {}, problem.parameters()};
    if (axis == 1 || !is_one_of(problem.kind(), dnnl_convolution, dnnl_deconvolution)) return half;
    // Some of the taps read all of the source, with the padding that keeps them in their places.
    const Dim step = half.parameters.dilations[axis - 2] + 1;
    half.source = {};
    half.parameters.kernel[axis - 2] = weights.range.size();
    half.parameters.padding_left[axis - 2] -= weights.range.begin * step;
    half.parameters.padding_right[axis - 2] -= (all.dims[weights.axis] - weights.range.end) * step;
    return half;
}

std::vector<Cut> cuts_of(ProblemView problem) {
    CutList list(problem);
    if (problem.kind() == dnnl_matmul) {
        const int columns = problem[DNNL_ARG_DST].rank - 1;
        if (problem.has_feature(plugdnn_feature_dynamic_scales)) {
            // Only the outermost axis leaves each half with whole groups, and its scales with no gaps.
            for (int axis = 0; axis < columns; ++axis) {
                list.add_shared(axis, axis == columns - 1 ? -1 : axis, axis);
                if (problem[DNNL_ARG_DST].dims[axis] > 1) break;
            }
            return list.cuts;
        }
        for (int axis = 0; axis <= columns; ++axis)
            list.add_shared(axis == columns ? -1 : axis, axis == columns - 1 ? -1 : axis, axis);
        list.add_shared(columns, columns - 1, -1, true);
        return list.cuts;
    }
    list.add_shared(0, -1, 0, problem.propagation() == dnnl_backward_weights);
    if (problem.kind() != dnnl_inner_product && !problem.has_feature(plugdnn_feature_depthwise))
        add_spatial_cuts(problem, list);
    add_channel_cuts(problem, list);
    add_tap_cuts(problem, list);
    // Sums cannot be carried into the middle of a chain.
    if (problem.has_feature(plugdnn_feature_depthwise))
        std::erase_if(list.cuts, [](const Cut& cut) { return cut.adds_results; });
    return list.cuts;
}

} // namespace plugdnn::jit

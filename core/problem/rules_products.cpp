// Shape rules of the matrix products and the sliding windows.
#include "descriptors/encodings.hpp"
#include "problem/rules.hpp"

namespace plugdnn::core {
namespace {

// Keeps every position that a kernel computes from a window within 64 bits.
constexpr Dim largest_window_value = (Dim{1} << 31) - 1;

int weights_id(const Problem& problem) {
    return problem.propagation == dnnl_backward_weights ? DNNL_ARG_DIFF_WEIGHTS : DNNL_ARG_WEIGHTS;
}

void expect_optional_bias(const Problem& problem, Dim channels) {
    const int bias = problem.primal_or_gradient(DNNL_ARG_BIAS);
    if (problem.has(bias)) expect_shape(problem, bias, {channels});
}

// The shape that the window yields from `in`.
Index slide_window(const Problem& problem, const Tensor& in, Dim channels) {
    const Parameters& window = problem.parameters;
    Index out{in.dims[0], channels};
    for (int axis = 0; axis < in.rank - 2; ++axis) {
        const Dim stride = window.strides[axis];
        const Dim before = window.padding_left[axis];
        const Dim after = window.padding_right[axis];
        require(stride > 0, "stride ", stride, " is not positive");
        require(window.kernel[axis] > 0, "kernel size ", window.kernel[axis], " is not positive");
        require(window.dilations[axis] >= 0, "dilation ", window.dilations[axis], " is negative");
        // Pooling may leave out whole windows at the end.
        const Dim deepest_cut =
            problem.kind == dnnl_pooling ? std::max(in.dims[axis + 2], stride - 1) : stride - 1;
        require(before >= 0 && after >= -deepest_cut, "padding ", before, " and ", after,
                " cuts into the input");
        require_support(std::max({stride, before, after, window.kernel[axis], window.dilations[axis]}) <=
                            largest_window_value,
                        "kernel sizes, strides, dilations and padding are limited to ", largest_window_value);
        const Dim reach = (window.kernel[axis] - 1) * (window.dilations[axis] + 1) + 1;
        out[axis + 2] = (in.dims[axis + 2] + before + after - reach) / stride + 1;
    }
    return out;
}

} // namespace

void complete_convolution(Problem& problem) {
    const bool transposed = problem.kind == dnnl_deconvolution;
    if (transposed) {
        expect_algorithm(problem, dnnl_deconvolution_direct, dnnl_deconvolution_winograd);
    } else {
        expect_algorithm(problem, dnnl_convolution_direct, dnnl_convolution_auto);
    }
    // A fused depthwise step has already replaced the destination if the problem was completed before.
    if (const Desc own_destination = problem.find(depthwise_input_id))
        problem.set(DNNL_ARG_DST, own_destination);

    const Tensor& source = expect_tensor(problem, source_id(problem), 3, 5);
    const Tensor& destination = expect_tensor(problem, destination_id(problem), source.rank, source.rank);
    const Tensor& weights = expect_tensor(problem, weights_id(problem), source.rank, source.rank + 1);
    const int first = weights.rank - source.rank;
    const Dim groups = first ? weights.dims[0] : 1;
    require(groups > 0, "the weights have no groups");
    require(groups * weights.dims[first + 1] == source.dims[1] &&
                groups * weights.dims[first] == destination.dims[1],
            "weights of shape ", shape_of(weights), " do not map the ", source.dims[1],
            " channels of src to the ", destination.dims[1], " of dst");
    expect_optional_bias(problem, destination.dims[1]);

    std::copy_n(weights.dims + first + 2, source.rank - 2, problem.parameters.kernel);
    const Tensor& in = transposed ? destination : source;
    const Tensor& out = transposed ? source : destination;
    const Index expected = slide_window(problem, in, out.dims[1]);
    expect_shape(problem, transposed ? source_id(problem) : destination_id(problem),
                 {expected.data(), size_t(in.rank)});
}

void complete_pooling(Problem& problem) {
    require(is_one_of(problem.algorithm, dnnl_pooling_max, dnnl_pooling_avg_include_padding,
                      dnnl_pooling_avg_exclude_padding),
            "algorithm ", int(problem.algorithm), " is not a pooling algorithm");
    const Tensor& source = expect_tensor(problem, source_id(problem), 3, 5);
    const Index expected = slide_window(problem, source, source.dims[1]);
    expect_shape(problem, destination_id(problem), {expected.data(), size_t(source.rank)});
}

void complete_inner_product(Problem& problem) {
    const Tensor& source = expect_tensor(problem, source_id(problem), 2, 5);
    const Dim outputs = expect_tensor(problem, destination_id(problem), 2, 2).dims[1];
    Tensor weights = source;
    weights.dims[0] = outputs;
    expect_shape(problem, weights_id(problem), shape_of(weights));
    expect_shape(problem, destination_id(problem), {source.dims[0], outputs});
    expect_optional_bias(problem, outputs);
}

void complete_matmul(Problem& problem) {
    if (is_grouped(problem[DNNL_ARG_SRC])) return complete_grouped_matmul(problem);
    const Tensor& source = expect_tensor(problem, DNNL_ARG_SRC, 2);
    const int rank = source.rank;
    const Tensor& weights = expect_tensor(problem, DNNL_ARG_WEIGHTS, rank, rank);
    require(source.dims[rank - 1] == weights.dims[rank - 2], "src of shape ", shape_of(source),
            " cannot be multiplied by weights of shape ", shape_of(weights));
    Tensor result = source;
    result.dims[rank - 1] = weights.dims[rank - 1];
    for (int axis = 0; axis < rank - 2; ++axis) {
        require(source.dims[axis] == 1 || is_one_of(weights.dims[axis], 1, source.dims[axis]),
                "the batches of src ", shape_of(source), " and weights ", shape_of(weights),
                " do not broadcast");
        if (source.dims[axis] == 1) result.dims[axis] = weights.dims[axis];
    }
    expect_shape(problem, DNNL_ARG_DST, shape_of(result));
    if (problem.has(DNNL_ARG_BIAS)) expect_broadcast(problem, DNNL_ARG_BIAS, shape_of(result));
}

void complete_brgemm(Problem& problem) {
    expect_tensor(problem, DNNL_ARG_SRC, 2, 2);
    complete_matmul(problem);
    expect_shape(problem, DNNL_ARG_SRC_1, {expect_tensor(problem, DNNL_ARG_SRC_1, 2, 2).dims[0], 2});
    if (problem.has(DNNL_ARG_SRC_2)) expect_shape(problem, DNNL_ARG_SRC_2, shape_of(problem[DNNL_ARG_DST]));
}

} // namespace plugdnn::core

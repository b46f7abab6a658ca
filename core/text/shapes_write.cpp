#include "text/attention.hpp"
#include "text/operands.hpp"
#include "text/shapes.hpp"
#include "text/window.hpp"

namespace plugdnn::core {
namespace {

const Tensor& tensor_of(const Problem& problem, int id) { return problem[problem.primal_or_gradient(id)]; }

std::string list_text(const Problem& problem, const std::vector<int>& ids) {
    std::string text;
    for (const int id : ids)
        if (const Tensor& tensor = tensor_of(problem, id); tensor.rank)
            append_item(text, ':', join(shape_of(tensor)));
    return text;
}

std::string image_text(const Tensor& source) {
    if (source.rank > 2 + spatial_axes) return join(shape_of(source));
    std::string text = join("mb", source.dims[0], "ic", source.dims[1]);
    int axis = 2;
    for (const char letter : spatial_letters(source.rank - 2))
        text += join(std::string{'i', letter}, source.dims[axis++]);
    return text;
}

// One group of sizes per axis, as in "_ih9oh4kh3sh2dh0ph1". `keys` says which of the six it has.
std::string axes_text(const Problem& problem, std::string_view keys, std::string& auxiliary) {
    const Tensor& source = tensor_of(problem, DNNL_ARG_SRC);
    const Window window =
        window_of(problem.parameters, source,
                  tensor_of(problem, problem.has(depthwise_input_id) ? depthwise_input_id : DNNL_ARG_DST));
    const size_t rank = source.rank - 2;
    std::string text;
    bool implies_padding = true;
    for (size_t place = 0; place < rank; ++place) {
        const WindowAxis& axis = window[spatial_axes - rank + place];
        const std::array values{axis.in, axis.out, axis.kernel, axis.stride, axis.step - 1, axis.padding};
        text += '_';
        for (size_t key = 0; key < keys.size(); ++key)
            text += join(std::string{keys[key], spatial_letters(rank)[place]}, values[key]);
        if (keys.ends_with('p'))
            implies_padding &= axis.padding_after == implied_padding_after(axis, problem.kind);
    }
    if (!implies_padding)
        append_item(auxiliary, ' ', join("padding_r:", Shape(problem.parameters.padding_right, rank)));
    return text;
}

std::string convolution_text(const Problem& problem, std::string& auxiliary) {
    const Tensor& source = tensor_of(problem, DNNL_ARG_SRC);
    const Tensor& weights = tensor_of(problem, DNNL_ARG_WEIGHTS);
    return join(weights.rank > source.rank ? join("g", weights.dims[0]) : "", "mb", source.dims[0], "_ic",
                source.dims[1], "oc", tensor_of(problem, DNNL_ARG_DST).dims[1],
                axes_text(problem, "ioksdp", auxiliary));
}

std::string recurrent_text(const Problem& problem) {
    const Tensor& source = problem[DNNL_ARG_SRC_LAYER];
    const Tensor& weights = problem[DNNL_ARG_WEIGHTS_ITER];
    const Tensor& projection = problem[DNNL_ARG_WEIGHTS_PROJECTION];
    return join("l", weights.dims[0], "t", source.dims[0], "mb", source.dims[1], "sic", weights.dims[2],
                "slc", source.dims[2], "dhc", weights.dims[4], "dic",
                projection.rank ? projection.dims[3] : weights.dims[4]);
}

} // namespace

std::string shapes_text(const Problem& problem, std::string& auxiliary) {
    if (problem.kind == plugdnn_attention) return attention_shapes_text(problem);
    const Tensor& source = tensor_of(problem, DNNL_ARG_SRC);
    const Parameters& parameters = problem.parameters;
    switch (problem.kind == plugdnn_brgemm ? dnnl_matmul : problem.kind) {
        case dnnl_convolution:
        case dnnl_deconvolution: return convolution_text(problem, auxiliary);
        case dnnl_pooling:
        case dnnl_resampling:
            return join("mb", source.dims[0], "ic", source.dims[1],
                        axes_text(problem, problem.kind == dnnl_pooling ? "ioksdp" : "io", auxiliary));
        case dnnl_inner_product:
            return join(image_text(source), "oc", tensor_of(problem, DNNL_ARG_DST).dims[1]);
        case dnnl_batch_normalization: return image_text(source);
        case dnnl_group_normalization:
            if (source.rank <= 2 + spatial_axes) return join("g", parameters.group_size, image_text(source));
            append_item(auxiliary, ' ', join("g:", parameters.group_size));
            return image_text(source);
        case dnnl_lrn:
            return join(image_text(source), "ls", parameters.local_size, "beta", float_text(parameters.beta));
        case dnnl_rnn: return recurrent_text(problem);
        case dnnl_matmul:
        case dnnl_prelu: return list_text(problem, {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_SRC_1});
        case dnnl_binary: return list_text(problem, {DNNL_ARG_SRC_0, DNNL_ARG_SRC_1, DNNL_ARG_SRC_2});
        case dnnl_reduction: return list_text(problem, {DNNL_ARG_SRC, DNNL_ARG_DST});
        case dnnl_sum: return list_text(problem, {DNNL_ARG_DST});
        case dnnl_concat: {
            std::vector<int> ids(source_count_of(problem));
            std::iota(ids.begin(), ids.end(), DNNL_ARG_MULTIPLE_SRC);
            return list_text(problem, ids);
        }
        default: return join(shape_of(source));
    }
}

} // namespace plugdnn::core

// Post-ops as text, joined by '+':
//     sum[:scale[:zero_point[:type]]]      eltwise_NAME[:alpha[:beta]]      prelu[:mask]
//     binary_NAME:OPERAND[/OPERAND]        dw:k3s1p1[:dst_type[:weights_type[:bias_type]]]
// An OPERAND is type[:mask[:tag[:strides[:offset]]]], and the second is the condition of a select. Beside a
// grouped destination, mask 0 stands for one value for each group, and the tag may be "grouped".
#include <bit>

#include "text/attributes.hpp"
#include "text/layout.hpp"
#include "text/names.hpp"
#include "text/parameters.hpp"
#include "text/shapes.hpp"

namespace plugdnn::core {
namespace {

constexpr std::string_view usual_condition = "s8:per_tensor";

DataType type_or(std::string_view name, DataType otherwise) {
    return name.empty() ? otherwise : type_named(name);
}

float float_or(std::string_view text, float otherwise) {
    return text.empty() ? otherwise : read_float(text, "a post-op's parameter");
}

DataType usual_depthwise_weights(const Problem& problem) { return problem[DNNL_ARG_WEIGHTS].type; }

Desc read_operand(std::string_view text, const Problem& problem, Shape result) {
    const Parts parts = split(text, ':');
    const DataType type = type_or(parts[0], dnnl_f32);
    if (parts[1] == "host_scalar") return host_scalar_desc(type);
    const Encoding groups = Encoding::of(problem[DNNL_ARG_DST]);
    const bool has_groups = groups.kind == dnnl_grouped;
    const int mask = read_mask(parts[1], problem, DNNL_ARG_DST);
    const std::array<Dim, 2> per_group{groups.count, 1};
    const bool is_per_group = has_groups && mask == 0;
    return make_desc(is_per_group ? per_group : result,
                     {.type = type,
                      .tag = std::string(parts[2]),
                      .strides = read_dims(parts[3], "a stride"),
                      .offset = parts[4].empty() ? 0 : read_integer(parts[4], "an offset", 0, largest_size),
                      .mask = is_per_group ? 1 : mask,
                      .encoding = has_groups && parts[2] == "grouped" ? groups : Encoding{}});
}

PostOpEntry read_binary(dnnl_alg_kind_t algorithm, std::string_view text, const Problem& problem,
                        Shape result) {
    const Parts operands = split(text, '/');
    PostOpEntry entry{.step = {.kind = dnnl_binary, .algorithm = algorithm},
                      .operand = read_operand(operands[0], problem, result)};
    if (algorithm == dnnl_binary_select)
        entry.condition = read_operand(operands.size() > 1 ? operands[1] : usual_condition, problem, result);
    return entry;
}

// Shrinks `result` to what the later post-ops see.
PostOpEntry read_depthwise(const Parts& parts, const Problem& problem, Dims& result) {
    Options sizes;
    add_named_sizes(parts[1], sizes);
    const auto size = [&](const char* key) { return int(sizes.take_size(key, 0, INT32_MAX)); };
    const PostOp step{
        .kind = dnnl_convolution, .kernel = size("k"), .stride = size("s"), .padding = size("p")};
    require(step.stride > 0, "a depthwise post-op needs sizes such as k3s1p1");
    for (size_t axis = 2; axis < result.size(); ++axis) result[axis] = ceil_div(result[axis], step.stride);
    return {.step = step,
            .depthwise_weights = type_or(parts[3], usual_depthwise_weights(problem)),
            .depthwise_bias = type_or(parts[4], dnnl_f32),
            .depthwise_result = type_or(parts[2], dnnl_f32)};
}

PostOpEntry read_post_op(std::string_view text, const Problem& problem, Dims& result) {
    const Parts parts = split(text, ':');
    const std::string name = lower_case(parts[0]);
    if (name == "sum") {
        const auto zero_point = int32_t(parts[2].empty() ? 0 : read_integer(parts[2], "a zero point"));
        return {.step = {.kind = dnnl_sum,
                         .scale = float_or(parts[1], 1),
                         .zero_point = zero_point,
                         .type = type_or(parts[3], dnnl_data_type_undef)}};
    }
    if (name == "prelu")
        return {.step = {.kind = dnnl_prelu}, .prelu_mask = read_mask(parts[1], problem, DNNL_ARG_DST)};
    if (name == "dw") return read_depthwise(parts, problem, result);
    if (const auto algorithm = find_algorithm(name, "eltwise"); algorithm && is_eltwise(*algorithm)) {
        require_support(float_or(parts[3], 1) == 1, "an eltwise post-op takes no scale");
        return {.step = {.kind = dnnl_eltwise,
                         .algorithm = *algorithm,
                         .alpha = float_or(parts[1], 0),
                         .beta = float_or(parts[2], 0)}};
    }
    const auto algorithm = find_algorithm(name, "binary");
    if (!algorithm) fail(dnnl_invalid_arguments, "unknown post-op '", text, "'");
    return read_binary(*algorithm, text.substr(std::min(name.size() + 1, text.size())), problem, result);
}

struct OptionalPart {
    std::string text;
    bool is_default;
};

// `head`, then the parts up to the last that is not at its default.
std::string with_parts(std::string head, std::vector<OptionalPart> parts) {
    while (!parts.empty() && parts.back().is_default) parts.pop_back();
    for (const OptionalPart& part : parts) append_item(head, ':', part.text);
    return head;
}

OptionalPart part(float value, float usual) { return {float_text(value), value == usual}; }
OptionalPart part(DataType type, DataType usual) { return {name_of(type_names, type), type == usual}; }
OptionalPart part(Dim value) { return {std::to_string(value), value == 0}; }

std::string operand_text(const Desc& desc, const Tensor& result) {
    const Tensor& tensor = desc->tensor;
    const char* type = name_of(type_names, tensor.type);
    if (tensor.format == dnnl_format_kind_host_scalar) return join(type, ":host_scalar");
    const Layout layout = layout_of(desc.get());
    int mask = varying_axes(shape_of(tensor));
    if (is_grouped(result) && tensor.dims[1] == 1) mask = tensor.dims[0] == result.dims[0] ? 1 : 0;
    if (is_grouped(tensor)) return join(type, ":", mask, ":grouped");
    const bool order_is_moot = std::popcount(unsigned(mask)) <= 1 && is_strided(tensor);
    return with_parts(join(type, ":", mask), {{layout.tag, order_is_moot},
                                              {join(Shape(layout.strides)), layout.strides.empty()},
                                              part(layout.offset)});
}

std::string post_op_text(const PostOpEntry& entry, const Problem& problem) {
    const PostOp& step = entry.step;
    const char* name = name_of(algorithm_names, step.algorithm);
    switch (step.kind) {
        case dnnl_sum:
            return with_parts(
                "sum", {part(step.scale, 1), part(step.zero_point), part(step.type, dnnl_data_type_undef)});
        case dnnl_eltwise: return with_parts(name, {part(step.alpha, 0), part(step.beta, 0)});
        case dnnl_prelu: return with_parts("prelu", {part(entry.prelu_mask)});
        case dnnl_binary:
            return join(name, ":", operand_text(entry.operand, problem[DNNL_ARG_DST]),
                        entry.condition ? "/" + operand_text(entry.condition, problem[DNNL_ARG_DST]) : "");
        default:
            return with_parts(join("dw:k", step.kernel, "s", step.stride, "p", step.padding),
                              {part(entry.depthwise_result, dnnl_f32),
                               part(entry.depthwise_weights, usual_depthwise_weights(problem)),
                               part(entry.depthwise_bias, dnnl_f32)});
    }
}

} // namespace

void read_post_ops(std::string_view text, Problem& problem) {
    if (text.empty()) return;
    require_support(!problem.is_backward(), "a backward pass takes no post-ops");
    const Shape destination = shape_of(problem[DNNL_ARG_DST]);
    Dims result(destination.begin(), destination.end());
    for (const std::string_view step : split(text, '+'))
        problem.attributes.post_ops.append(read_post_op(step, problem, result));
}

std::string post_ops_text(const Problem& problem) {
    std::string text;
    for (const PostOpEntry& entry : problem.attributes.post_ops.entries)
        append_item(text, '+', post_op_text(entry, problem));
    return text;
}

} // namespace plugdnn::core

#include "descriptors/attributes.hpp"

#include "base/error.hpp"
#include "platform/settings.hpp"

using namespace plugdnn;
using namespace plugdnn::core;

namespace {

constexpr size_t most_post_ops = 32;

void check_operand(const Desc& operand, const char* name) {
    require(operand && operand->tensor.rank > 0, "the ", name, " of a binary post-op is missing");
}

void check_depthwise(const PostOpEntry& entry) {
    const PostOp& step = entry.step;
    require(bit_width(entry.depthwise_weights) > 0 && bit_width(entry.depthwise_result) > 0 &&
                (entry.depthwise_bias == dnnl_data_type_undef || bit_width(entry.depthwise_bias) > 0),
            "a depthwise post-op has an invalid data type");
    require(step.kernel > 0 && step.stride > 0 && step.padding >= 0 && step.padding < step.kernel,
            "a depthwise post-op needs a positive kernel and stride, and padding below the kernel size");
}

} // namespace

void plugdnn::core::check_eltwise(dnnl_alg_kind_t algorithm, float alpha, float beta) {
    require(is_eltwise(algorithm), "algorithm ", int(algorithm), " is not an eltwise algorithm");
    if (is_one_of(algorithm, dnnl_eltwise_clip, dnnl_eltwise_clip_v2, dnnl_eltwise_clip_v2_use_dst_for_bwd))
        require(alpha <= beta, "clip's lower bound ", alpha, " is above its upper bound ", beta);
    if (is_one_of(algorithm, dnnl_eltwise_relu_use_dst_for_bwd, dnnl_eltwise_elu_use_dst_for_bwd))
        require(alpha >= 0, "alpha must not be negative when the backward pass uses dst");
    if (algorithm == dnnl_eltwise_soft_relu) require(alpha != 0, "soft_relu's alpha must not be zero");
}

bool PostOpEntry::operator==(const PostOpEntry& other) const {
    return same_bytes(step, other.step) && identical(operand, other.operand) &&
           identical(condition, other.condition) && prelu_mask == other.prelu_mask &&
           depthwise_weights == other.depthwise_weights && depthwise_bias == other.depthwise_bias &&
           depthwise_result == other.depthwise_result;
}

void dnnl_post_ops::append(PostOpEntry entry) {
    const PostOp& step = entry.step;
    if (entries.size() == most_post_ops)
        fail(dnnl_out_of_memory, "a primitive takes at most ", most_post_ops, " post-ops");
    if (step.kind == dnnl_eltwise) check_eltwise(step.algorithm, step.alpha, step.beta);
    if (step.kind == dnnl_convolution) check_depthwise(entry);
    if (step.kind == dnnl_prelu) require(entry.prelu_mask >= 0, "a PReLU post-op's mask is negative");
    if (step.kind == dnnl_sum)
        require(step.type == dnnl_data_type_undef || bit_width(step.type) > 0,
                "a sum post-op has an invalid data type");
    if (step.kind == dnnl_binary) {
        require(is_binary(step.algorithm), "algorithm ", int(step.algorithm), " is not a binary algorithm");
        check_operand(entry.operand, "operand");
        if (step.algorithm == dnnl_binary_select) {
            check_operand(entry.condition, "condition");
        } else {
            entry.condition = nullptr;
        }
    }
    entries.push_back(std::move(entry));
}

dnnl_primitive_attr::dnnl_primitive_attr() : fpmath_mode(settings().fpmath_mode) {}

void dnnl_primitive_attr::set_quantization(const Quantization& entry) {
    const bool is_scale = (entry.id & DNNL_ARG_ATTR_SCALES) != 0;
    require(entry.mask >= 0, "a quantization mask is negative");
    require(entry.groups[0] > 0 && entry.groups[1] > 0, "a quantization group is not positive");
    require(!entry.on_host || entry.mask == 0, "a host scalar must have mask 0");
    require(
        entry.mode >= dnnl_quantization_mode_static_sazp && entry.mode <= dnnl_quantization_mode_dynamic_fp,
        "quantization mode ", int(entry.mode), " is not valid");
    require(bit_width(entry.type) > 0 && is_integer(entry.type) != is_scale,
            is_scale ? "scales need a floating-point type" : "zero points need an integer type");
    const auto place = std::find_if(quantization.begin(), quantization.end(),
                                    [&](const Quantization& other) { return other.id >= entry.id; });
    if (place != quantization.end() && place->id == entry.id) {
        *place = entry;
    } else {
        quantization.insert(place, entry);
    }
}

bool DropoutAttribute::operator==(const DropoutAttribute& other) const {
    return identical(mask, other.mask) && seed_type == other.seed_type && has_offset == other.has_offset &&
           on_host == other.on_host;
}

void dnnl_primitive_attr::set_dropout(const DropoutAttribute& entry) {
    require(is_one_of(entry.seed_type, dnnl_s32, dnnl_s64), "a dropout's seed must be s32 or s64");
    dropout = entry;
    if (entry.mask && entry.mask->tensor.rank == 0) dropout.mask = nullptr;
}

void dnnl_primitive_attr::set_rounding_mode(int argument, dnnl_rounding_mode_t mode) {
    require(is_one_of(mode, dnnl_rounding_mode_environment, dnnl_rounding_mode_stochastic), "rounding mode ",
            int(mode), " is not valid");
    for (size_t place = 0; place < stochastic.size(); ++place)
        if (roundable_arguments[place] == argument) stochastic[place] = mode == dnnl_rounding_mode_stochastic;
    require(rounding_mode(argument) == mode,
            "only dst, diff_src and diff_weights can be rounded stochastically");
}

dnnl_rounding_mode_t dnnl_primitive_attr::rounding_mode(int argument) const {
    for (size_t place = 0; place < stochastic.size(); ++place)
        if (roundable_arguments[place] == argument && stochastic[place]) return dnnl_rounding_mode_stochastic;
    return dnnl_rounding_mode_environment;
}

void dnnl_primitive_attr::add_to(Hasher& hasher) const {
    hasher.add(scratchpad_mode | fpmath_mode << 4 | accumulation_mode << 8 | int(fpmath_on_integers) << 12 |
               int(deterministic) << 13 | dropout.seed_type << 16);
    for (const Quantization& entry : quantization) {
        hasher.add(uint64_t(entry.id) << 32 | uint64_t(entry.mask) << 8 | entry.type);
        hasher.add_bytes(entry.groups);
    }
    for (const PostOpEntry& entry : post_ops.entries) {
        hasher.add_bytes(entry.step);
        hasher.add(entry.operand ? entry.operand->hash : entry.prelu_mask);
    }
    if (!rnn_weights_scales.values.empty())
        hasher.add_bytes(std::array{rnn_data_scale, rnn_weights_scales.values.front()});
    if (!backends.empty()) hasher.add(std::hash<std::string>{}(backends));
}

dnnl_fpmath_mode_t plugdnn::core::checked_fpmath_mode(dnnl_fpmath_mode_t mode) {
    require(unsigned(mode) <= dnnl_fpmath_mode_tf32, "fpmath mode ", int(mode), " is not valid");
    return mode;
}

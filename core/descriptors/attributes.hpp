// Primitive attributes and post-ops, as the application set them. They are plain values.
#pragma once

#include <optional>
#include <plugdnn/sdk/problem.hpp>
#include <string>
#include <vector>

#include "base/hash.hpp"
#include "descriptors/memory_desc.hpp"

namespace plugdnn::core {

struct PostOpEntry {
    PostOp step{};  // For a depthwise step, `step.type` is filled in from the convolution's destination.
    Desc operand;   // Binary
    Desc condition; // Binary select
    int prelu_mask = 0;
    DataType depthwise_weights = dnnl_data_type_undef;
    DataType depthwise_bias = dnnl_data_type_undef;
    DataType depthwise_result = dnnl_data_type_undef;

    bool operator==(const PostOpEntry& other) const;
};

// The scales or the zero points of one argument.
struct Quantization {
    int id; // `scales_of(argument)` or `zero_points_of(argument)`
    int mask = 0;
    std::array<Dim, 2> groups{1, 1}; // Over the last two axes.
    DataType type = dnnl_f32;
    bool on_host = false;
    dnnl_quantization_mode_t mode = dnnl_quantization_mode_static_sazp;

    bool is_dynamic() const { return mode != dnnl_quantization_mode_static_sazp; }
    bool operator==(const Quantization&) const = default;
};

struct DropoutAttribute {
    Desc mask; // Null if none is written.
    DataType seed_type = dnnl_data_type_undef;
    bool has_offset = false;
    bool on_host = false;

    explicit operator bool() const { return seed_type != dnnl_data_type_undef; }
    bool operator==(const DropoutAttribute& other) const;
};

struct RnnScales {
    int mask = 0;
    std::vector<float> values;

    // Scales that were never set are a single one.
    plugdnn_rnn_scales effective() const {
        static constexpr float one = 1;
        return values.empty() ? plugdnn_rnn_scales{1, &one}
                              : plugdnn_rnn_scales{int64_t(values.size()), values.data()};
    }

    bool operator==(const RnnScales&) const = default;
};

} // namespace plugdnn::core

struct dnnl_post_ops {
    std::vector<plugdnn::core::PostOpEntry> entries;

    // Fails on an entry that is invalid in itself, or one too many.
    void append(plugdnn::core::PostOpEntry entry);
    bool operator==(const dnnl_post_ops&) const = default;
};

struct dnnl_primitive_attr {
    dnnl_primitive_attr(); // With the process's default fpmath mode.

    dnnl_scratchpad_mode_t scratchpad_mode = dnnl_scratchpad_mode_library;
    dnnl_fpmath_mode_t fpmath_mode;
    bool fpmath_on_integers = false;
    dnnl_accumulation_mode_t accumulation_mode = dnnl_accumulation_mode_strict;
    bool deterministic = false;
    std::vector<plugdnn::core::Quantization> quantization; // Ordered by id.
    dnnl_post_ops post_ops;
    plugdnn::core::DropoutAttribute dropout;
    std::array<bool, 3> stochastic{}; // For each of `roundable_arguments`.
    float rnn_data_scale = 1;
    float rnn_data_shift = 0;
    plugdnn::core::RnnScales rnn_weights_scales;
    plugdnn::core::RnnScales rnn_projection_scales;
    std::string backends; // Empty: PLUGDNN_BACKENDS.

    // Replaces an earlier entry with the same id. Fails on one that is invalid in itself.
    void set_quantization(const plugdnn::core::Quantization& entry);
    void set_dropout(const plugdnn::core::DropoutAttribute& entry);
    static constexpr std::array roundable_arguments{DNNL_ARG_DST, DNNL_ARG_DIFF_SRC, DNNL_ARG_DIFF_WEIGHTS};
    void set_rounding_mode(int argument, dnnl_rounding_mode_t mode);
    dnnl_rounding_mode_t rounding_mode(int argument) const;
    void add_to(plugdnn::core::Hasher& hasher) const;
    bool operator==(const dnnl_primitive_attr&) const = default;
};

namespace plugdnn::core {

using Attributes = dnnl_primitive_attr;

constexpr bool is_eltwise(dnnl_alg_kind_t algorithm) {
    return (algorithm >= dnnl_eltwise_relu && algorithm <= dnnl_eltwise_hardswish) ||
           (algorithm >= dnnl_eltwise_relu_use_dst_for_bwd &&
            algorithm <= dnnl_eltwise_clip_v2_use_dst_for_bwd);
}

constexpr bool differentiates_from_result(dnnl_alg_kind_t algorithm) {
    return algorithm >= dnnl_eltwise_relu_use_dst_for_bwd;
}

constexpr bool is_binary(dnnl_alg_kind_t algorithm) {
    return algorithm >= dnnl_binary_add && algorithm <= dnnl_binary_select;
}

dnnl_fpmath_mode_t checked_fpmath_mode(dnnl_fpmath_mode_t mode);

// Fails unless the algorithm is an eltwise one that takes these parameters.
void check_eltwise(dnnl_alg_kind_t algorithm, float alpha, float beta);

} // namespace plugdnn::core

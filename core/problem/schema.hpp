// One schema per primitive: its names, the parameters and attributes that it takes, and its shape rules.
#pragma once

#include "problem/problem.hpp"

namespace plugdnn::core {

// The fields of `Parameters`, in the groups in which primitives take them.
enum ParameterGroup : unsigned {
    has_algorithm = 1U << 0,
    has_window = 1U << 1, // Strides, dilations and padding.
    has_kernel = 1U << 2,
    has_alpha_beta = 1U << 3,
    has_epsilon = 1U << 4,
    has_flags = 1U << 5,
    has_axis = 1U << 6,
    has_local_size_and_k = 1U << 7,
    has_p = 1U << 8,
    has_factors = 1U << 9,
    has_cell = 1U << 10, // Cell kind, direction and activation.
    has_group_size = 1U << 11,
    has_window_and_cap = 1U << 12, // Attention's, in `local_size` and `alpha`.
};

enum class Passes {
    none,             // No propagation kind.
    data,             // Forward and backward_data.
    data_and_weights, // Forward, backward_data and backward_weights.
    joint,            // Forward and backward.
    data_or_joint,    // Forward, backward_data and backward.
};

struct Schema {
    dnnl_primitive_kind_t kind;
    std::string_view name;       // As in a trace: "convolution".
    std::string_view short_name; // As in the short form: "conv".
    Passes passes;
    unsigned parameters;
    uint32_t features;          // The attributes that its forward pass takes.
    void (*complete)(Problem&); // Checks the shapes, and adds the primitive's implied arguments.
};

std::span<const Schema> schemas();
const Schema& schema_of(dnnl_primitive_kind_t kind);
// By either name. Null if there is none.
const Schema* find_schema(std::string_view name);

// The first of these plugdnn_feature_... values, in words.
const char* feature_name(uint32_t features);

} // namespace plugdnn::core

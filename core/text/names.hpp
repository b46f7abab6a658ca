// The names of the enum values that appear in a problem's text. dnnl_debug.h reports the same ones.
#pragma once

#include "base/error.hpp"

namespace plugdnn::core {

template <class Enum>
struct Named {
    Enum value;
    const char* name;
};

inline constexpr Named<dnnl_quantization_mode_t> quantization_mode_names[] = {
    {dnnl_quantization_mode_undef, "undef"},
    {dnnl_quantization_mode_static_sazp, "static_sazp"},
    {dnnl_quantization_mode_dynamic_mx, "dynamic_mx"},
    {dnnl_quantization_mode_dynamic_fp, "dynamic_fp"},
};

inline constexpr Named<DataType> type_names[] = {
    {dnnl_data_type_undef, "undef"},
    {dnnl_f32, "f32"},
    {dnnl_bf16, "bf16"},
    {dnnl_f16, "f16"},
    {dnnl_f64, "f64"},
    {dnnl_s32, "s32"},
    {dnnl_s8, "s8"},
    {dnnl_u8, "u8"},
    {dnnl_s4, "s4"},
    {dnnl_u4, "u4"},
    {dnnl_s64, "s64"},
    {dnnl_f8_e5m2, "f8_e5m2"},
    {dnnl_f8_e4m3, "f8_e4m3"},
    {dnnl_f4_e2m1, "f4_e2m1"},
    {dnnl_f4_e3m0, "f4_e3m0"},
    {dnnl_e8m0, "e8m0"},
    {dnnl_boolean, "boolean"},
};

inline constexpr Named<dnnl_prop_kind_t> propagation_names[] = {
    {dnnl_prop_kind_undef, "undef"},
    {dnnl_forward_training, "forward_training"},
    {dnnl_forward_inference, "forward_inference"},
    {dnnl_backward, "backward"},
    {dnnl_backward_data, "backward_data"},
    {dnnl_backward_weights, "backward_weights"},
    {dnnl_backward_bias, "backward_bias"},
};

inline constexpr Named<dnnl_alg_kind_t> algorithm_names[] = {
    {dnnl_alg_kind_undef, "undef"},
#define DNNL_ALGORITHM(name, value) {dnnl_##name, #name},
#include <oneapi/dnnl/dnnl_algorithms.def>
#undef DNNL_ALGORITHM
};

inline constexpr Named<dnnl_rnn_direction_t> direction_names[] = {
    {dnnl_rnn_direction_undef, "undef"},
    {dnnl_unidirectional_left2right, "unidirectional_left2right"},
    {dnnl_unidirectional_right2left, "unidirectional_right2left"},
    {dnnl_bidirectional_concat, "bidirectional_concat"},
    {dnnl_bidirectional_sum, "bidirectional_sum"},
};

inline constexpr Named<dnnl_fpmath_mode_t> fpmath_names[] = {
    {dnnl_fpmath_mode_strict, "strict"}, {dnnl_fpmath_mode_bf16, "bf16"}, {dnnl_fpmath_mode_f16, "f16"},
    {dnnl_fpmath_mode_tf32, "tf32"},     {dnnl_fpmath_mode_any, "any"},
};

inline constexpr Named<dnnl_accumulation_mode_t> accumulation_names[] = {
    {dnnl_accumulation_mode_strict, "strict"}, {dnnl_accumulation_mode_relaxed, "relaxed"},
    {dnnl_accumulation_mode_any, "any"},       {dnnl_accumulation_mode_s32, "s32"},
    {dnnl_accumulation_mode_f32, "f32"},       {dnnl_accumulation_mode_f16, "f16"},
};

template <class Enum, size_t count>
const char* name_of(const Named<Enum> (&table)[count], Enum value, const char* otherwise = "unknown") {
    for (const Named<Enum>& entry : table)
        if (entry.value == value) return entry.name;
    return otherwise;
}

// Null if the table has no such name.
template <class Enum, size_t count>
const Enum* find_named(const Named<Enum> (&table)[count], std::string_view name) {
    for (const Named<Enum>& entry : table)
        if (entry.name == name) return &entry.value;
    return nullptr;
}

// Fails with the names that there are. `what` says what kind of thing they name.
template <class Enum, size_t count>
Enum named(const Named<Enum> (&table)[count], std::string_view name, const char* what) {
    if (const Enum* value = find_named(table, name)) return *value;
    std::string choices;
    for (const Named<Enum>& entry : table) choices += join(" ", entry.name);
    fail(dnnl_invalid_arguments, "unknown ", what, " '", name, "'; expected one of:", choices);
}

inline DataType type_named(std::string_view name) { return named(type_names, name, "data type"); }

} // namespace plugdnn::core

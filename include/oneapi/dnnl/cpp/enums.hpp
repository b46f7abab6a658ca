// The scoped twins of the C enums. Each value equals its twin's, so a cast converts either way.
#pragma once

#include <type_traits>

#include "oneapi/dnnl/dnnl_types.h"

namespace dnnl {

enum class status {
    success = dnnl_success,
    out_of_memory = dnnl_out_of_memory,
    invalid_arguments = dnnl_invalid_arguments,
    unimplemented = dnnl_unimplemented,
    last_impl_reached = dnnl_last_impl_reached,
    runtime_error = dnnl_runtime_error,
    not_required = dnnl_not_required,
};

enum class prop_kind {
    undef = dnnl_prop_kind_undef,
    forward_training = dnnl_forward_training,
    forward_inference = dnnl_forward_inference,
    forward = dnnl_forward,
    backward = dnnl_backward,
    backward_data = dnnl_backward_data,
    backward_weights = dnnl_backward_weights,
    backward_bias = dnnl_backward_bias,
};

enum class algorithm {
    undef = dnnl_alg_kind_undef,
#define DNNL_ALGORITHM(name, value) name = (value),
#include "oneapi/dnnl/dnnl_algorithms.def"
#undef DNNL_ALGORITHM
};

enum class query {
#define DNNL_QUERY(name, value) name = (value),
#include "oneapi/dnnl/dnnl_queries.def"
#undef DNNL_QUERY
};

enum class normalization_flags : unsigned {
    none = dnnl_normalization_flags_none,
    use_global_stats = dnnl_use_global_stats,
    use_scale = dnnl_use_scale,
    use_shift = dnnl_use_shift,
    fuse_norm_relu = dnnl_fuse_norm_relu,
    fuse_norm_add_relu = dnnl_fuse_norm_add_relu,
    rms_norm = dnnl_rms_norm,
};

enum class rnn_flags : unsigned {
    undef = dnnl_rnn_flags_undef,
    diff_weights_overwrite = dnnl_rnn_flags_diff_weights_overwrite,
};

enum class rnn_direction {
    undef = dnnl_rnn_direction_undef,
    unidirectional_left2right = dnnl_unidirectional_left2right,
    unidirectional_right2left = dnnl_unidirectional_right2left,
    bidirectional_concat = dnnl_bidirectional_concat,
    bidirectional_sum = dnnl_bidirectional_sum,
};

enum class scratchpad_mode {
    library = dnnl_scratchpad_mode_library,
    user = dnnl_scratchpad_mode_user,
};

enum class fpmath_mode {
    strict = dnnl_fpmath_mode_strict,
    bf16 = dnnl_fpmath_mode_bf16,
    f16 = dnnl_fpmath_mode_f16,
    tf32 = dnnl_fpmath_mode_tf32,
    any = dnnl_fpmath_mode_any,
};

enum class accumulation_mode {
    strict = dnnl_accumulation_mode_strict,
    relaxed = dnnl_accumulation_mode_relaxed,
    any = dnnl_accumulation_mode_any,
    s32 = dnnl_accumulation_mode_s32,
    f32 = dnnl_accumulation_mode_f32,
    f16 = dnnl_accumulation_mode_f16,
};

enum class rounding_mode {
    environment = dnnl_rounding_mode_environment,
    stochastic = dnnl_rounding_mode_stochastic,
};

enum class quantization_mode {
    undef = dnnl_quantization_mode_undef,
    static_sazp = dnnl_quantization_mode_static_sazp,
    dynamic_mx = dnnl_quantization_mode_dynamic_mx,
    dynamic_fp = dnnl_quantization_mode_dynamic_fp,
};

enum class cpu_isa {
    isa_default = dnnl_cpu_isa_default,
    sse41 = dnnl_cpu_isa_sse41,
    avx = dnnl_cpu_isa_avx,
    avx2 = dnnl_cpu_isa_avx2,
    avx2_vnni = dnnl_cpu_isa_avx2_vnni,
    avx2_vnni_2 = dnnl_cpu_isa_avx2_vnni_2,
    avx512_core = dnnl_cpu_isa_avx512_core,
    avx512_core_vnni = dnnl_cpu_isa_avx512_core_vnni,
    avx512_core_bf16 = dnnl_cpu_isa_avx512_core_bf16,
    avx512_core_fp16 = dnnl_cpu_isa_avx512_core_fp16,
    avx512_core_amx = dnnl_cpu_isa_avx512_core_amx,
    avx512_core_amx_fp16 = dnnl_cpu_isa_avx512_core_amx_fp16,
    avx10_1_512 = dnnl_cpu_isa_avx10_1_512,
    avx10_1_512_amx = dnnl_cpu_isa_avx10_1_512_amx,
    avx10_1_512_amx_fp16 = dnnl_cpu_isa_avx10_1_512_amx_fp16,
    avx10_2 = dnnl_cpu_isa_avx10_2,
    avx10_2_512 = dnnl_cpu_isa_avx10_2_512,
    avx10_2_amx_2 = dnnl_cpu_isa_avx10_2_amx_2,
    avx10_2_512_amx_2 = dnnl_cpu_isa_avx10_2_512_amx_2,
};

enum class cpu_isa_hints {
    no_hints = dnnl_cpu_isa_no_hints,
    prefer_ymm = dnnl_cpu_isa_prefer_ymm,
};

constexpr auto convert_to_c(prop_kind value) { return dnnl_prop_kind_t(value); }
constexpr auto convert_to_c(algorithm value) { return dnnl_alg_kind_t(value); }
constexpr auto convert_to_c(query value) { return dnnl_query_t(value); }
constexpr auto convert_to_c(normalization_flags value) { return dnnl_normalization_flags_t(value); }
constexpr auto convert_to_c(rnn_flags value) { return dnnl_rnn_flags_t(value); }
constexpr auto convert_to_c(rnn_direction value) { return dnnl_rnn_direction_t(value); }
constexpr auto convert_to_c(scratchpad_mode value) { return dnnl_scratchpad_mode_t(value); }
constexpr auto convert_to_c(fpmath_mode value) { return dnnl_fpmath_mode_t(value); }
constexpr auto convert_to_c(accumulation_mode value) { return dnnl_accumulation_mode_t(value); }
constexpr auto convert_to_c(rounding_mode value) { return dnnl_rounding_mode_t(value); }
constexpr auto convert_to_c(quantization_mode value) { return dnnl_quantization_mode_t(value); }

namespace detail {

// The enums whose values combine as bits.
template <typename E>
inline constexpr bool is_bitmask = std::is_same_v<E, normalization_flags> || std::is_same_v<E, rnn_flags>;

template <typename E>
using if_bitmask = std::enable_if_t<is_bitmask<E>, int>;

} // namespace detail

template <typename E, detail::if_bitmask<E> = 0>
constexpr E operator|(E a, E b) {
    return E(unsigned(a) | unsigned(b));
}
template <typename E, detail::if_bitmask<E> = 0>
constexpr E operator&(E a, E b) {
    return E(unsigned(a) & unsigned(b));
}
template <typename E, detail::if_bitmask<E> = 0>
constexpr E operator^(E a, E b) {
    return E(unsigned(a) ^ unsigned(b));
}
template <typename E, detail::if_bitmask<E> = 0>
constexpr E operator~(E a) {
    return E(~unsigned(a));
}
template <typename E, detail::if_bitmask<E> = 0>
constexpr E& operator|=(E& a, E b) {
    return a = a | b;
}
template <typename E, detail::if_bitmask<E> = 0>
constexpr E& operator&=(E& a, E b) {
    return a = a & b;
}
template <typename E, detail::if_bitmask<E> = 0>
constexpr E& operator^=(E& a, E b) {
    return a = a ^ b;
}

} // namespace dnnl

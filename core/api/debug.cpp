// The names of enum values, spelt as oneDNN spells them.
#include <oneapi/dnnl/dnnl_debug.h>

#include "problem/schema.hpp"
#include "text/names.hpp"

using namespace plugdnn::core;

const char* dnnl_dt2str(dnnl_data_type_t value) { return name_of(type_names, value, "unknown dt"); }

const char* dnnl_prop_kind2str(dnnl_prop_kind_t value) {
    return name_of(propagation_names, value, "unknown prop_kind");
}

const char* dnnl_alg_kind2str(dnnl_alg_kind_t value) {
    return name_of(algorithm_names, value, "unknown alg_kind");
}

const char* dnnl_rnn_direction2str(dnnl_rnn_direction_t value) {
    return name_of(direction_names, value, "unknown rnn_direction");
}

const char* dnnl_fpmath_mode2str(dnnl_fpmath_mode_t value) {
    return name_of(fpmath_names, value, "unknown fpmath_mode");
}

const char* dnnl_accumulation_mode2str(dnnl_accumulation_mode_t value) {
    return name_of(accumulation_names, value, "unknown accumulation_mode");
}

const char* dnnl_prim_kind2str(dnnl_primitive_kind_t value) {
    for (const Schema& schema : schemas())
        if (schema.kind == value) return schema.name.data();
    static constexpr Named<dnnl_primitive_kind_t> others[] = {{dnnl_undefined_primitive, "undef"},
                                                              {dnnl_gemm, "gemm"}};
    return name_of(others, value, "unknown prim_kind");
}

const char* dnnl_fmt_tag2str(dnnl_format_tag_t value) {
    static constexpr Named<dnnl_format_tag_t> others[] = {{dnnl_format_tag_undef, "undef"},
                                                          {dnnl_format_tag_last, "format_tag_last"}};
    const char* letters = tag_letters(value);
    return letters ? letters : name_of(others, value, "unknown fmt_tag");
}

const char* dnnl_fmt_kind2str(dnnl_format_kind_t value) {
    static constexpr Named<dnnl_format_kind_t> names[] = {
        {dnnl_format_kind_undef, "undef"},   {dnnl_format_kind_any, "any"},
        {dnnl_blocked, "blocked"},           {dnnl_format_kind_opaque, "opaque"},
        {dnnl_format_kind_sparse, "sparse"}, {dnnl_format_kind_host_scalar, "host_scalar"}};
    return name_of(names, value, "unknown fmt_kind");
}

const char* dnnl_status2str(dnnl_status_t value) {
    static constexpr Named<dnnl_status_t> names[] = {{dnnl_success, "success"},
                                                     {dnnl_out_of_memory, "out_of_memory"},
                                                     {dnnl_invalid_arguments, "invalid_arguments"},
                                                     {dnnl_unimplemented, "unimplemented"},
                                                     {dnnl_last_impl_reached, "last_impl_reached"},
                                                     {dnnl_runtime_error, "runtime_error"},
                                                     {dnnl_not_required, "not_required"},
                                                     {dnnl_invalid_graph, "invalid_graph"},
                                                     {dnnl_invalid_graph_op, "invalid_graph_op"},
                                                     {dnnl_invalid_shape, "invalid_shape"},
                                                     {dnnl_invalid_data_type, "invalid_data_type"}};
    return name_of(names, value, "unknown status");
}

const char* dnnl_engine_kind2str(dnnl_engine_kind_t value) {
    static constexpr Named<dnnl_engine_kind_t> names[] = {
        {dnnl_any_engine, "any"}, {dnnl_cpu, "cpu"}, {dnnl_gpu, "gpu"}};
    return name_of(names, value, "unknown engine_kind");
}

const char* dnnl_sparse_encoding2str(dnnl_sparse_encoding_t value) {
    static constexpr Named<dnnl_sparse_encoding_t> names[] = {{dnnl_sparse_encoding_undef, "undef"},
                                                              {dnnl_csr, "csr"},
                                                              {dnnl_packed, "packed"},
                                                              {dnnl_coo, "coo"},
                                                              {dnnl_grouped, "grouped"}};
    return name_of(names, value, "unknown sparse_encoding");
}

const char* dnnl_rnn_flags2str(dnnl_rnn_flags_t value) {
    static constexpr Named<dnnl_rnn_flags_t> names[] = {
        {dnnl_rnn_flags_undef, "undef"},
        {dnnl_rnn_flags_diff_weights_overwrite, "rnn_flags_diff_weights_overwrite"}};
    return name_of(names, value, "unknown rnn_flags");
}

const char* dnnl_scratchpad_mode2str(dnnl_scratchpad_mode_t value) {
    static constexpr Named<dnnl_scratchpad_mode_t> names[] = {{dnnl_scratchpad_mode_library, "library"},
                                                              {dnnl_scratchpad_mode_user, "user"}};
    return name_of(names, value, "unknown scratchpad_mode");
}

const char* dnnl_rounding_mode2str(dnnl_rounding_mode_t value) {
    static constexpr Named<dnnl_rounding_mode_t> names[] = {{dnnl_rounding_mode_environment, "environment"},
                                                            {dnnl_rounding_mode_stochastic, "stochastic"}};
    return name_of(names, value, "unknown rounding_mode");
}

const char* dnnl_quantization_mode2str(dnnl_quantization_mode_t value) {
    return name_of(quantization_mode_names, value, "unknown quantization_mode");
}

const char* dnnl_cpu_isa2str(dnnl_cpu_isa_t value) {
    static constexpr Named<dnnl_cpu_isa_t> names[] = {
        {dnnl_cpu_isa_default, "cpu_isa_default"},
        {dnnl_cpu_isa_sse41, "cpu_isa_sse41"},
        {dnnl_cpu_isa_avx, "cpu_isa_avx"},
        {dnnl_cpu_isa_avx2, "cpu_isa_avx2"},
        {dnnl_cpu_isa_avx2_vnni, "cpu_isa_avx2_vnni"},
        {dnnl_cpu_isa_avx2_vnni_2, "cpu_isa_avx2_vnni_2"},
        {dnnl_cpu_isa_avx512_core, "cpu_isa_avx512_core"},
        {dnnl_cpu_isa_avx512_core_vnni, "cpu_isa_avx512_core_vnni"},
        {dnnl_cpu_isa_avx512_core_bf16, "cpu_isa_avx512_core_bf16"},
        {dnnl_cpu_isa_avx10_1_512, "cpu_isa_avx10_1_512"},
        {dnnl_cpu_isa_avx10_1_512_amx, "cpu_isa_avx10_1_512_amx"},
        {dnnl_cpu_isa_avx10_1_512_amx_fp16, "cpu_isa_avx10_1_512_amx_fp16"},
        {dnnl_cpu_isa_avx10_2, "cpu_isa_avx10_2"},
        {dnnl_cpu_isa_avx10_2_amx_2, "cpu_isa_avx10_2_amx_2"}};
    return name_of(names, value, "unknown cpu_isa");
}

const char* dnnl_cpu_isa_hints2str(dnnl_cpu_isa_hints_t value) {
    static constexpr Named<dnnl_cpu_isa_hints_t> names[] = {{dnnl_cpu_isa_no_hints, "cpu_isa_no_hints"},
                                                            {dnnl_cpu_isa_prefer_ymm, "cpu_isa_prefer_ymm"}};
    return name_of(names, value, "unknown cpu_isa_hints");
}

const char* dnnl_runtime2str(unsigned value) {
    static constexpr Named<unsigned> names[] = {
        {DNNL_RUNTIME_NONE, "none"}, {DNNL_RUNTIME_SEQ, "sequential"},        {DNNL_RUNTIME_OMP, "OpenMP"},
        {DNNL_RUNTIME_TBB, "TBB"},   {DNNL_RUNTIME_THREADPOOL, "threadpool"}, {DNNL_RUNTIME_OCL, "OpenCL"},
        {DNNL_RUNTIME_SYCL, "SYCL"}, {DNNL_RUNTIME_ZE, "Level Zero"}};
    return name_of(names, value);
}

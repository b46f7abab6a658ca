// Engines, streams, the settings of the whole process, and the BLAS-style calls.
#pragma once

#include "oneapi/dnnl/cpp/enums.hpp"
#include "oneapi/dnnl/cpp/handle.hpp"

namespace dnnl {

struct engine : handle<dnnl_engine_t> {
    enum class kind { any = dnnl_any_engine, cpu = dnnl_cpu, gpu = dnnl_gpu };

    using handle::handle;
    engine() = default;
    engine(kind which, size_t index)
        : handle(detail::create("cannot create an engine", dnnl_engine_create, which, index)) {}

    static size_t get_count(kind which) { return detail::call(dnnl_engine_get_count, which); }
    kind get_kind() const {
        return kind(detail::fetch("cannot get the engine's kind", dnnl_engine_get_kind, *this));
    }
};

constexpr auto convert_to_c(engine::kind value) { return dnnl_engine_kind_t(value); }

struct stream : handle<dnnl_stream_t> {
    enum class flags : unsigned {
        in_order = dnnl_stream_in_order,
        out_of_order = dnnl_stream_out_of_order,
        default_flags = dnnl_stream_default_flags,
        profiling = dnnl_stream_profiling,
    };

    using handle::handle;
    stream() = default;
    explicit stream(const engine& on, flags order = flags::default_flags)
        : handle(detail::create("cannot create a stream", dnnl_stream_create, on, order)) {}

    engine get_engine() const {
        return engine(detail::fetch("cannot get the stream's engine", dnnl_stream_get_engine, *this), true);
    }
    stream& wait() {
        detail::check("cannot wait for the stream", dnnl_stream_wait, *this);
        return *this;
    }
};

template <>
inline constexpr bool detail::is_bitmask<stream::flags> = true;

enum class profiling_data_kind {
    undef = dnnl_profiling_data_kind_undef,
    time = dnnl_profiling_data_kind_time
};

inline void reset_profiling(stream& of) {
    detail::check("cannot reset the profile", dnnl_reset_profiling, of);
}
inline std::vector<uint64_t> get_profiling_data(stream& of, profiling_data_kind kind) {
    int count = 0;
    const auto query = [&](uint64_t* data) {
        error::wrap_c_api(dnnl_query_profiling_data(of.get(), dnnl_profiling_data_kind_t(kind), &count, data),
                          "cannot read the profile");
    };
    query(nullptr);
    std::vector<uint64_t> entries(count);
    query(entries.data());
    return entries;
}

using version_t = dnnl_version_t;
inline const version_t* version() { return dnnl_version(); }

inline status set_verbose(int level) { return status(dnnl_set_verbose(level)); }
inline bool verbose_profiling_enabled() {
    return detail::fetch("cannot get the verbose level", dnnl_verbose_profiling_enabled) != 0;
}

inline status set_default_fpmath_mode(fpmath_mode mode) {
    return status(detail::call(dnnl_set_default_fpmath_mode, mode));
}
inline fpmath_mode get_default_fpmath_mode() {
    return fpmath_mode(detail::fetch("cannot get the default fpmath mode", dnnl_get_default_fpmath_mode));
}

inline void set_primitive_cache_capacity(int capacity) {
    detail::check("cannot set the cache's capacity", dnnl_set_primitive_cache_capacity, capacity);
}
inline int get_primitive_cache_capacity() {
    return detail::fetch("cannot get the cache's capacity", dnnl_get_primitive_cache_capacity);
}

inline status set_max_cpu_isa(cpu_isa isa) { return status(detail::call(dnnl_set_max_cpu_isa, isa)); }
inline cpu_isa get_effective_cpu_isa() { return cpu_isa(dnnl_get_effective_cpu_isa()); }
inline status set_cpu_isa_hints(cpu_isa_hints hints) {
    return status(detail::call(dnnl_set_cpu_isa_hints, hints));
}
inline cpu_isa_hints get_cpu_isa_hints() { return cpu_isa_hints(dnnl_get_cpu_isa_hints()); }

inline status set_jit_dump(int enable) { return status(dnnl_set_jit_dump(enable)); }
inline status set_jit_profiling_flags(unsigned flags) { return status(dnnl_set_jit_profiling_flags(flags)); }
inline status set_jit_profiling_jitdumpdir(const std::string& directory) {
    return status(dnnl_set_jit_profiling_jitdumpdir(directory.c_str()));
}

namespace detail {

// A C function with its own parameters, returning the scoped status. `Pointer` stands in for its
// `void*`, so that a pointer to a derived class is converted before it loses its type.
template <auto function, typename Pointer = void*>
struct scoped;

template <typename... P, dnnl_status_t (*function)(P...), typename Pointer>
struct scoped<function, Pointer> {
    static status call(std::conditional_t<std::is_same_v<P, void*>, Pointer, P>... arguments) {
        return status(function(arguments...));
    }
};

} // namespace detail

// c/gemm.h has the parameters.
inline constexpr auto& sgemm = detail::scoped<dnnl_sgemm>::call;
inline constexpr auto& gemm_u8s8s32 = detail::scoped<dnnl_gemm_u8s8s32>::call;
inline constexpr auto& gemm_s8s8s32 = detail::scoped<dnnl_gemm_s8s8s32>::call;

} // namespace dnnl

// Engines, streams and the process-wide controls.
#include <oneapi/dnnl/dnnl.h>
#include <oneapi/dnnl/dnnl_threadpool.h>

#include "api/blas_services.hpp"
#include "api/handles.hpp"
#include "observe/observe.hpp"
#include "platform/processor.hpp"
#include "platform/profilers.hpp"
#include "platform/settings.hpp"

using namespace plugdnn;
using namespace plugdnn::core;

namespace {
std::atomic<dnnl_cpu_isa_hints_t> isa_hints = dnnl_cpu_isa_no_hints;

Profile& profile_of(dnnl_stream_t stream) {
    require(non_null(stream, "the stream").profile != nullptr, "the stream was not made for profiling");
    return *stream->profile;
}
} // namespace

const char* plugdnn_last_error() { return last_error(); }

const dnnl_version_t* dnnl_version() {
    static const dnnl_version_t version{DNNL_VERSION_MAJOR,         DNNL_VERSION_MINOR, DNNL_VERSION_PATCH,
                                        "plugdnn-" PLUGDNN_VERSION, DNNL_CPU_RUNTIME,   DNNL_GPU_RUNTIME};
    return &version;
}

size_t dnnl_engine_get_count(dnnl_engine_kind_t kind) {
    size_t count = kind == dnnl_cpu ? 1 : 0;
    if (kind == dnnl_gpu) answer(&count, gpu_count);
    return count;
}

dnnl_status_t dnnl_engine_create(dnnl_engine_t* result, dnnl_engine_kind_t kind, size_t index) {
    return answer(result, [&] {
        if (kind == dnnl_gpu) return &gpu_engine(index);
        require(kind == dnnl_cpu, "engine kind ", int(kind), " is neither cpu nor gpu");
        require(index == 0, "there is only cpu engine 0");
        return &cpu_engine();
    });
}

dnnl_status_t dnnl_engine_get_kind(dnnl_engine_t engine, dnnl_engine_kind_t* kind) {
    return answer(kind, [&] { return non_null(engine, "the engine").kind(); });
}

dnnl_status_t dnnl_engine_destroy(dnnl_engine_t engine) {
    if (engine) intrusive_ptr_release(engine);
    return dnnl_success;
}

dnnl_status_t dnnl_stream_create(dnnl_stream_t* result, dnnl_engine_t engine, unsigned flags) {
    return answer(result, [&] {
        // Running in order is one of the things that an out-of-order stream may do.
        require(flags != 0 && is_one_of(int(flags & ~dnnl_stream_profiling), 0, dnnl_stream_in_order,
                                        dnnl_stream_out_of_order),
                "stream flags ", flags, " are not valid");
        auto stream = std::make_unique<Stream>(non_null(engine, "the engine"));
        if (flags & dnnl_stream_profiling) stream->profile = std::make_unique<Profile>();
        return stream.release();
    });
}

dnnl_status_t dnnl_stream_get_engine(const_dnnl_stream_t stream, dnnl_engine_t* engine) {
    return answer(engine, [&] { return non_null(stream, "the stream").engine.get(); });
}

dnnl_status_t dnnl_stream_wait(dnnl_stream_t stream) {
    return guarded([&] { non_null(stream, "the stream").wait(); });
}

dnnl_status_t dnnl_stream_destroy(dnnl_stream_t stream) {
    delete stream;
    return dnnl_success;
}

dnnl_status_t dnnl_reset_profiling(dnnl_stream_t stream) {
    return guarded([&] { profile_of(stream).reset(); });
}

dnnl_status_t dnnl_query_profiling_data(dnnl_stream_t stream, dnnl_profiling_data_kind_t kind, int* count,
                                        uint64_t* data) {
    return answer(count, [&] {
        const std::vector<uint64_t> times = profile_of(stream).times();
        if (!data) return int(times.size());
        require(kind == dnnl_profiling_data_kind_time, "profiling data of kind ", int(kind), " is not kept");
        const int copied = std::clamp(*count, 0, int(times.size()));
        std::copy_n(times.begin(), copied, data);
        return copied;
    });
}

dnnl_status_t dnnl_threadpool_interop_stream_create(dnnl_stream_t* result, dnnl_engine_t engine,
                                                    void* threadpool) {
    return answer(result, [&] {
        require(non_null(engine, "the engine").is_cpu(), "a thread pool needs a cpu engine");
        auto* stream = new Stream(*engine);
        stream->pool = pool_or_serial(threadpool);
        return stream;
    });
}

dnnl_status_t dnnl_threadpool_interop_stream_get_threadpool(dnnl_stream_t stream, void** threadpool) {
    return answer(threadpool, [&] { return applications_pool(non_null(stream, "the stream").pool); });
}

dnnl_status_t dnnl_threadpool_interop_set_max_concurrency(int threads) {
    return guarded([&] {
        require(threads > 0, "the concurrency must be positive");
        limit_planning_threads(threads);
    });
}

dnnl_status_t dnnl_threadpool_interop_get_max_concurrency(int* threads) {
    return answer(threads, current_planning_threads);
}

dnnl_status_t dnnl_set_verbose(int level) {
    return guarded([&] {
        set_verbose_level(level);
        plugdnn_blas_may_be_steered = true;
    });
}

dnnl_status_t dnnl_verbose_profiling_enabled(int* enabled) { return answer(enabled, traces_executions); }

dnnl_status_t dnnl_get_default_fpmath_mode(dnnl_fpmath_mode_t* mode) {
    return answer(mode, [] { return settings().fpmath_mode.load(); });
}

dnnl_status_t dnnl_set_default_fpmath_mode(dnnl_fpmath_mode_t mode) {
    return guarded([&] { settings().fpmath_mode = checked_fpmath_mode(mode); });
}

dnnl_status_t dnnl_get_primitive_cache_capacity(int* capacity) {
    return answer(capacity, [] { return settings().cache_capacity.load(); });
}

dnnl_status_t dnnl_set_primitive_cache_capacity(int capacity) {
    return guarded([&] { set_cache_capacity(capacity); });
}

dnnl_status_t dnnl_set_max_cpu_isa(dnnl_cpu_isa_t isa) {
    return guarded([&] { cap_isa(isa); });
}

dnnl_cpu_isa_t dnnl_get_effective_cpu_isa() {
    dnnl_cpu_isa_t isa = dnnl_cpu_isa_default;
    answer(&isa, effective_isa);
    return isa;
}

dnnl_status_t dnnl_set_cpu_isa_hints(dnnl_cpu_isa_hints_t hints) {
    return guarded([&] {
        require(is_one_of(hints, dnnl_cpu_isa_no_hints, dnnl_cpu_isa_prefer_ymm), "hint ", int(hints),
                " is not valid");
        isa_hints = hints;
    });
}

dnnl_cpu_isa_hints_t dnnl_get_cpu_isa_hints() { return isa_hints; }

dnnl_status_t dnnl_set_jit_dump(int enable) {
    return guarded([&] { set_code_dumping(enable != 0); });
}

dnnl_status_t dnnl_set_jit_profiling_flags(unsigned flags) {
    return guarded([&] { set_code_profiling(flags); });
}

dnnl_status_t dnnl_set_jit_profiling_jitdumpdir(const char* directory) {
    return guarded([&] { set_jitdump_folder(directory); });
}

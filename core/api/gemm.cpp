// The BLAS-style calls. Each is a matmul problem, so plugins serve it and traces show it like any other.
#include <emmintrin.h>
#include <oneapi/dnnl/dnnl.h>
#include <oneapi/dnnl/dnnl_threadpool.h>
#include <pthread.h>

#include <cmath>
#include <cstring>
#include <oneapi/dnnl/dnnl_threadpool_iface.hpp>
#include <plugdnn/sdk/parallel.hpp>

#include "api/handles.hpp"
#include "dispatch/direct_call.hpp"

using namespace plugdnn;
using namespace plugdnn::core;

namespace {

struct Matrix {
    const void* data;
    DataType type;
    Dim leading; // The step from one stored row to the next.
    char transposition = 'N';
    int32_t zero_point = 0;
};

// What an integer GEMM adds to C: one value, one per row or one per column.
struct Offsets {
    const int32_t* values = nullptr;
    bool per_row = false;
    bool per_column = false;
    bool is_zero() const { return !values || (!per_row && !per_column && *values == 0); }
};

struct Gemm {
    Dim m, n, k;
    float alpha;
    Matrix a, b;
    float beta;
    Matrix c;
    void* pool;
    Offsets offsets;
};

// What a plan depends on: everything but the data. It has no padding, so it compares as bytes.
struct GemmKey {
    struct Operand {
        Dim leading;
        DataType type;
        int16_t transposed;
        int16_t has_zero_point;
    };
    Dim m, n, k;
    Operand a, b, c;
    Dim offset_rows, offset_columns; // Zero without offsets.
    float beta;
    int16_t has_alpha;
    int16_t threads;
};

GemmKey::Operand key_of(const Matrix& matrix) {
    require(is_one_of(matrix.transposition, 'N', 'n', 'T', 't'), "transa and transb must be 'N' or 'T'");
    return {matrix.leading, matrix.type, is_one_of(matrix.transposition, 'T', 't'), matrix.zero_point != 0};
}

int threads_of(const Gemm& gemm) {
    const auto* pool = static_cast<const dnnl::threadpool_interop::threadpool_iface*>(gemm.pool);
    return std::clamp<int>(pool ? pool->get_num_threads() : planning_threads(), 1, INT16_MAX);
}

GemmKey key_of(const Gemm& gemm) {
    // As in BLAS, an alpha of zero means that A and B are not read.
    const Dim depth = gemm.alpha == 0 ? std::min<Dim>(gemm.k, 0) : gemm.k;
    const auto offset_size = [&](bool varies, Dim size) {
        return varies ? size : Dim{!gemm.offsets.is_zero()};
    };
    return {gemm.m,
            gemm.n,
            depth,
            key_of(gemm.a),
            key_of(gemm.b),
            key_of(gemm.c),
            offset_size(gemm.offsets.per_row, gemm.m),
            offset_size(gemm.offsets.per_column, gemm.n),
            gemm.beta,
            gemm.alpha != 1,
            int16_t(threads_of(gemm))};
}

void check_leading(const char* name, Dim leading, Dim row_length) {
    require(leading >= std::max<Dim>(row_length, 1), name, " is ", leading, ", less than a row of ",
            row_length);
}

Desc matrix_desc(const char* leading_name, Dim rows, Dim columns, const GemmKey::Operand& operand) {
    check_leading(leading_name, operand.leading, operand.transposed ? rows : columns);
    std::array<Dim, 2> strides{operand.leading, 1};
    if (operand.transposed) std::swap(strides[0], strides[1]);
    return desc_with_strides(std::array{rows, columns}, operand.type, strides);
}

Problem problem_of(const GemmKey& key) {
    require(key.m >= 0 && key.n >= 0 && key.k >= 0, "M, N and K must not be negative");
    Problem problem{dnnl_matmul};
    problem.set(DNNL_ARG_SRC, matrix_desc("lda", key.m, key.k, key.a));
    problem.set(DNNL_ARG_WEIGHTS, matrix_desc("ldb", key.k, key.n, key.b));
    problem.set(DNNL_ARG_DST, matrix_desc("ldc", key.m, key.n, key.c));
    if (key.offset_rows > 0 && key.offset_columns > 0)
        problem.set(DNNL_ARG_BIAS, make_desc(row_major({key.offset_rows, key.offset_columns}, dnnl_s32)));
    Attributes& attributes = problem.attributes;
    attributes.fpmath_mode = dnnl_fpmath_mode_strict;
    if (key.has_alpha) attributes.set_quantization({.id = scales_of(DNNL_ARG_SRC)});
    if (key.a.has_zero_point)
        attributes.set_quantization({.id = zero_points_of(DNNL_ARG_SRC), .type = dnnl_s32});
    if (key.b.has_zero_point)
        attributes.set_quantization({.id = zero_points_of(DNNL_ARG_WEIGHTS), .type = dnnl_s32});
    if (key.beta != 0) attributes.post_ops.append({.step = {.kind = dnnl_sum, .scale = key.beta}});
    return problem;
}

// A thread's latest shapes. These calls have no descriptor to keep, and describing a problem to the
// primitive cache would cost more than a small product does.
class RecentCalls {
public:
    // Freed when the thread ends, but not at `exit`, after which static destructors may still call.
    static RecentCalls& of_this_thread() {
        static const pthread_key_t slot = [] {
            pthread_key_t created{};
            if (pthread_key_create(&created, [](void* calls) { delete static_cast<RecentCalls*>(calls); }) !=
                0)
                throw std::bad_alloc();
            return created;
        }();
        auto* calls = static_cast<RecentCalls*>(pthread_getspecific(slot));
        if (!calls) {
            calls = new RecentCalls;
            pthread_setspecific(slot, calls);
        }
        return *calls;
    }

    // Shared, because a pool may run another call on this thread while it waits for this one.
    std::shared_ptr<const DirectCall> find(const GemmKey& key) {
        for (const Entry& entry : entries_)
            if (entry.call && same_bytes(entry.key, key)) return entry.call;
        auto call = std::make_shared<const DirectCall>(problem_of(key), key.threads);
        call->prepare();
        entries_[misses_++ % entries_.size()] = {key, call};
        return call;
    }

private:
    struct Entry {
        GemmKey key{};
        std::shared_ptr<const DirectCall> call;
    };
    std::array<Entry, 16> entries_;
    size_t misses_ = 0;
};

void multiply(const Gemm& gemm) {
    const auto locate = [&](int id) -> const void* {
        switch (id) {
            case DNNL_ARG_SRC: return gemm.a.data;
            case DNNL_ARG_WEIGHTS: return gemm.b.data;
            case DNNL_ARG_BIAS: return gemm.offsets.values;
            case DNNL_ARG_DST: return gemm.c.data;
            case zero_points_of(DNNL_ARG_SRC): return &gemm.a.zero_point;
            case zero_points_of(DNNL_ARG_WEIGHTS): return &gemm.b.zero_point;
            default: return &gemm.alpha;
        }
    };
    RecentCalls::of_this_thread().find(key_of(gemm))->run(locate, gemm.pool, true);
}

Offsets offsets_of(char kind, const int32_t* values) {
    require(is_one_of(kind, 'F', 'f', 'C', 'c', 'R', 'r'), "offsetc must be 'F', 'C' or 'R'");
    require(values != nullptr, "the pointer to the offsets of C is null");
    return {values, is_one_of(kind, 'C', 'c'), is_one_of(kind, 'R', 'r')};
}

// Of two values, each to the nearest.
__m128i saturated(__m128d values) {
    return _mm_cvtpd_epi32(_mm_min_pd(_mm_max_pd(values, _mm_set1_pd(INT32_MIN)), _mm_set1_pd(INT32_MAX)));
}

// One row of C = alpha * sums + beta * C + offsets, two columns at a time.
void finish_row(const Gemm& gemm, Dim row, const int32_t* sums) {
    int32_t* c = static_cast<int32_t*>(const_cast<void*>(gemm.c.data)) + row * gemm.c.leading;
    const int32_t* old = gemm.beta == 0 ? sums : c; // So that C is not read.
    const Offsets offsets = gemm.offsets;
    const __m128d shared = _mm_set1_pd(offsets.per_column ? 0 : offsets.values[offsets.per_row ? row : 0]);
    const double alpha = gemm.alpha;
    const double beta = gemm.beta;
    const auto finish = [&](Dim column, size_t bytes) {
        const auto load = [&](const int32_t* values) {
            int64_t pair = 0;
            std::memcpy(&pair, values + column, bytes);
            return _mm_cvtepi32_pd(_mm_cvtsi64_si128(pair));
        };
        const __m128i results = saturated(alpha * load(sums) + beta * load(old) +
                                          (offsets.per_column ? load(offsets.values) : shared));
        std::memcpy(c + column, &results, bytes);
    };
    const Dim even = gemm.n & ~1;
    for (Dim column = 0; column < even; column += 2) finish(column, 2 * sizeof *c);
    if (even < gemm.n) finish(even, sizeof *c);
}

// Whether the product plus its offsets might saturate, before C has had its say.
bool may_saturate(const Gemm& gemm) {
    const Offsets& offsets = gemm.offsets;
    const Dim count = offsets.per_row ? gemm.m : offsets.per_column ? gemm.n : 1;
    const auto room = int32_t(std::max(INT32_MAX - 255.0 * 255 * double(std::max<Dim>(gemm.k, 0)), 0.0));
    return std::any_of(offsets.values, offsets.values + std::max<Dim>(count, 0),
                       [&](int32_t offset) { return offset > room || offset < -room; });
}

// A matmul adds integers exactly, but its factors work in f32, which holds 24 bits. So where there are any,
// it gives only the s32 product, and the rest is done here.
void multiply_integers(const Gemm& gemm) {
    if (gemm.alpha == 1 && (gemm.beta == 0 || (gemm.beta == 1 && !may_saturate(gemm)))) return multiply(gemm);
    require(std::isfinite(gemm.alpha) && std::isfinite(gemm.beta), "alpha and beta must be finite");
    const Desc result = matrix_desc("ldc", gemm.m, gemm.n, key_of(gemm.c));
    require(gemm.c.data || result->needed_bytes == 0, "the pointer to C is null");
    const ScratchLease scratch(bytes_of(dnnl_s32, volume(result->tensor)));
    const auto* sums = static_cast<const int32_t*>(scratch.get());
    multiply({gemm.m,
              gemm.n,
              gemm.k,
              1,
              gemm.a,
              gemm.b,
              0,
              {sums, dnnl_s32, std::max<Dim>(gemm.n, 1)},
              gemm.pool});

    constexpr Dim results_per_worker = 2048;
    const Dim workers = std::clamp<Dim>(gemm.m * gemm.n / results_per_worker, 1, threads_of(gemm));
    auto finish_share = [&](int worker) {
        const Range rows = even_share(gemm.m, workers, worker);
        for (Dim row = rows.begin; row < rows.end; ++row) finish_row(gemm, row, sums + row * gemm.n);
    };
    if (workers == 1) return finish_share(0);
    const auto task = [](void* body, int32_t worker) {
        (*static_cast<decltype(finish_share)*>(body))(worker);
    };
    run_parallel({task, &finish_share, int(workers)}, gemm.pool);
}

dnnl_status_t float_gemm(DataType type, char transa, char transb, Dim m, Dim n, Dim k, float alpha,
                         const void* a, Dim lda, const void* b, Dim ldb, float beta, float* c, Dim ldc,
                         void* pool) {
    return guarded([&] {
        multiply(
            {m, n, k, alpha, {a, type, lda, transa}, {b, type, ldb, transb}, beta, {c, dnnl_f32, ldc}, pool});
    });
}

template <class Byte>
dnnl_status_t integer_gemm(char transa, char transb, char offsetc, Dim m, Dim n, Dim k, float alpha,
                           const Byte* a, Dim lda, Byte a_offset, const int8_t* b, Dim ldb, int8_t b_offset,
                           float beta, int32_t* c, Dim ldc, const int32_t* c_offsets, void* pool) {
    constexpr DataType a_type = std::is_signed_v<Byte> ? dnnl_s8 : dnnl_u8;
    return guarded([&] {
        multiply_integers({m,
                           n,
                           k,
                           alpha,
                           {a, a_type, lda, transa, a_offset},
                           {b, dnnl_s8, ldb, transb, b_offset},
                           beta,
                           {c, dnnl_s32, ldc},
                           pool,
                           offsets_of(offsetc, c_offsets)});
    });
}

} // namespace

dnnl_status_t dnnl_sgemm(char transa, char transb, Dim M, Dim N, Dim K, float alpha, const float* A, Dim lda,
                         const float* B, Dim ldb, float beta, float* C, Dim ldc) {
    return float_gemm(dnnl_f32, transa, transb, M, N, K, alpha, A, lda, B, ldb, beta, C, ldc, nullptr);
}

dnnl_status_t dnnl_threadpool_interop_sgemm(char transa, char transb, Dim M, Dim N, Dim K, float alpha,
                                            const float* A, Dim lda, const float* B, Dim ldb, float beta,
                                            float* C, Dim ldc, void* threadpool) {
    return float_gemm(dnnl_f32, transa, transb, M, N, K, alpha, A, lda, B, ldb, beta, C, ldc, threadpool);
}

// oneDNN exports this without declaring it, and frameworks bring their own declarations.
extern "C" DNNL_API dnnl_status_t dnnl_gemm_bf16bf16f32(char transa, char transb, Dim M, Dim N, Dim K,
                                                        float alpha, const uint16_t* A, Dim lda,
                                                        const uint16_t* B, Dim ldb, float beta, float* C,
                                                        Dim ldc) {
    return float_gemm(dnnl_bf16, transa, transb, M, N, K, alpha, A, lda, B, ldb, beta, C, ldc, nullptr);
}

dnnl_status_t dnnl_gemm_u8s8s32(char transa, char transb, char offsetc, Dim M, Dim N, Dim K, float alpha,
                                const uint8_t* A, Dim lda, uint8_t a_offset, const int8_t* B, Dim ldb,
                                int8_t b_offset, float beta, int32_t* C, Dim ldc, const int32_t* c_offsets) {
    return integer_gemm(transa, transb, offsetc, M, N, K, alpha, A, lda, a_offset, B, ldb, b_offset, beta, C,
                        ldc, c_offsets, nullptr);
}

dnnl_status_t dnnl_threadpool_interop_gemm_u8s8s32(char transa, char transb, char offsetc, Dim M, Dim N,
                                                   Dim K, float alpha, const uint8_t* A, Dim lda,
                                                   uint8_t a_offset, const int8_t* B, Dim ldb,
                                                   int8_t b_offset, float beta, int32_t* C, Dim ldc,
                                                   const int32_t* c_offsets, void* threadpool) {
    return integer_gemm(transa, transb, offsetc, M, N, K, alpha, A, lda, a_offset, B, ldb, b_offset, beta, C,
                        ldc, c_offsets, threadpool);
}

dnnl_status_t dnnl_gemm_s8s8s32(char transa, char transb, char offsetc, Dim M, Dim N, Dim K, float alpha,
                                const int8_t* A, Dim lda, int8_t a_offset, const int8_t* B, Dim ldb,
                                int8_t b_offset, float beta, int32_t* C, Dim ldc, const int32_t* c_offsets) {
    return integer_gemm(transa, transb, offsetc, M, N, K, alpha, A, lda, a_offset, B, ldb, b_offset, beta, C,
                        ldc, c_offsets, nullptr);
}

dnnl_status_t dnnl_threadpool_interop_gemm_s8s8s32(char transa, char transb, char offsetc, Dim M, Dim N,
                                                   Dim K, float alpha, const int8_t* A, Dim lda,
                                                   int8_t a_offset, const int8_t* B, Dim ldb, int8_t b_offset,
                                                   float beta, int32_t* C, Dim ldc, const int32_t* c_offsets,
                                                   void* threadpool) {
    return integer_gemm(transa, transb, offsetc, M, N, K, alpha, A, lda, a_offset, B, ldb, b_offset, beta, C,
                        ldc, c_offsets, threadpool);
}

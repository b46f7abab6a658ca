#include "api/gemm_call.hpp"

#include <pthread.h>

#include "base/error.hpp"

namespace plugdnn::core {
namespace {

// What a plan depends on: everything but the data. It has no padding, so it compares as bytes.
struct GemmKey {
    struct Operand {
        Dim leading, batch_stride;
        DataType type;
        int16_t transposed;
        int16_t has_zero_point;
    };
    Dim m, n, k, batch;
    Operand a, b, c;
    Dim offset_rows, offset_columns; // Zero without offsets.
    const char* backends;
    float beta;
    bool has_alpha;
    bool only_finishes; // see finish_integers()
    int16_t threads;
};

// As in BLAS, an alpha of zero means that A and B are not read.
Dim depth_of(const Gemm& gemm) { return gemm.alpha == 0 ? std::min<Dim>(gemm.k, 0) : gemm.k; }

GemmKey key_of(const Gemm& gemm, bool only_finishes) {
    const auto operand = [&](const GemmCall::Matrix& matrix, int32_t zero_point) {
        return GemmKey::Operand{matrix.leading, gemm.batch == 1 ? 0 : matrix.batch_stride, matrix.type,
                                matrix.transposed, zero_point != 0};
    };
    const bool has_offsets = !gemm.offsets.is_zero();
    return {.m = gemm.m,
            .n = gemm.n,
            .k = depth_of(gemm),
            .batch = gemm.batch,
            .a = operand(gemm.a, gemm.a_zero_point),
            .b = operand(gemm.b, gemm.b_zero_point),
            .c = operand(gemm.c, 0),
            .offset_rows = has_offsets ? gemm.offsets.rows(gemm.m) : 0,
            .offset_columns = has_offsets ? gemm.offsets.columns(gemm.n) : 0,
            .backends = backends_override.load(),
            .beta = gemm.beta,
            .has_alpha = gemm.alpha != 1,
            .only_finishes = only_finishes,
            .threads = int16_t(gemm.threads)};
}

Problem problem_of(const Gemm& gemm, const GemmKey& key) {
    require(key.m >= 0 && key.n >= 0 && key.k >= 0, "M, N and K must not be negative");
    Problem problem{dnnl_matmul};
    problem.set(DNNL_ARG_SRC, matrix_desc("lda", gemm.a, key.m, key.k, key.batch));
    problem.set(DNNL_ARG_WEIGHTS, matrix_desc("ldb", gemm.b, key.k, key.n, key.batch));
    problem.set(DNNL_ARG_DST, matrix_desc("ldc", gemm.c, key.m, key.n, key.batch));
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

Problem finishing_problem(const Gemm& gemm) {
    Problem problem{.kind = dnnl_binary, .algorithm = dnnl_binary_add};
    problem.set(DNNL_ARG_SRC_0, make_desc(row_major({gemm.m, gemm.n}, dnnl_s32)));
    problem.set(DNNL_ARG_SRC_1,
                make_desc(row_major({gemm.offsets.rows(gemm.m), gemm.offsets.columns(gemm.n)}, dnnl_s32)));
    problem.set(DNNL_ARG_DST, matrix_desc("ldc", gemm.c, gemm.m, gemm.n));
    problem.attributes.set_quantization({.id = scales_of(DNNL_ARG_SRC_0)});
    if (gemm.beta != 0) problem.attributes.post_ops.append({.step = {.kind = dnnl_sum, .scale = gemm.beta}});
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
    std::shared_ptr<const DirectCall> find(const Gemm& gemm, bool only_finishes = false) {
        const GemmKey key = key_of(gemm, only_finishes);
        for (const Entry& entry : entries_)
            if (entry.key.n == key.n && entry.key.k == key.k && entry.call && same_bytes(entry.key, key))
                return entry.call;
        auto call = std::make_shared<const DirectCall>(
            only_finishes ? finishing_problem(gemm) : problem_of(gemm, key), key.threads);
        call->prepare();
        entries_[misses_++ % entries_.size()] = {key, call};
        return call;
    }

private:
    struct Entry {
        GemmKey key{};
        std::shared_ptr<const DirectCall> call;
    };
    std::array<Entry, 32> entries_;
    size_t misses_ = 0;
};

} // namespace

Desc matrix_desc(const char* name, const GemmCall::Matrix& matrix, Dim rows, Dim columns, Dim batch) {
    const Dim row_length = matrix.transposed ? rows : columns;
    require(matrix.leading >= std::max<Dim>(row_length, 1), name, " is ", matrix.leading,
            ", less than a row of ", row_length);
    const std::array shape{matrix.batch_stride == 0 ? 1 : batch, rows, columns};
    std::array<Dim, 3> strides{std::max<Dim>(matrix.batch_stride, 1), matrix.leading, 1};
    if (matrix.transposed) std::swap(strides[1], strides[2]);
    const size_t rank = batch == 1 ? 2 : 3;
    return desc_with_strides(Shape(shape).last(rank), matrix.type, Shape(strides).last(rank));
}

void multiply(const Gemm& gemm, bool observed) {
    const auto locate = [&](int id) -> const void* {
        switch (id) {
            case DNNL_ARG_SRC: return gemm.a.data;
            case DNNL_ARG_WEIGHTS: return gemm.b.data;
            case DNNL_ARG_BIAS: return gemm.offsets.values;
            case DNNL_ARG_DST: return gemm.c.data;
            case zero_points_of(DNNL_ARG_SRC): return &gemm.a_zero_point;
            case zero_points_of(DNNL_ARG_WEIGHTS): return &gemm.b_zero_point;
            default: return &gemm.alpha;
        }
    };
    RecentCalls::of_this_thread().find(gemm)->run(locate, gemm.pool, observed);
}

void finish_integers(const Gemm& gemm, const void* sums) {
    const auto locate = [&](int id) -> const void* {
        switch (id) {
            case DNNL_ARG_SRC_0: return sums;
            case DNNL_ARG_SRC_1: return gemm.offsets.values;
            case DNNL_ARG_DST: return gemm.c.data;
            default: return &gemm.alpha;
        }
    };
    RecentCalls::of_this_thread().find(gemm, true)->run(locate, gemm.pool, true);
}

} // namespace plugdnn::core

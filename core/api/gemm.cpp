// oneDNN's BLAS-style calls. Each is a matmul problem, so plugins serve it and traces show it like any other.
#include <oneapi/dnnl/dnnl.h>
#include <oneapi/dnnl/dnnl_threadpool.h>
#include <plugdnn/plugdnn.h>

#include <cmath>

#include "api/gemm_call.hpp"
#include "api/handles.hpp"

using namespace plugdnn;
using namespace plugdnn::core;

namespace {

bool is_transposed(char letter) {
    require(is_one_of(letter, 'N', 'n', 'T', 't'), "transa and transb must be 'N' or 'T'");
    return is_one_of(letter, 'T', 't');
}

Offsets offsets_of(char kind, const int32_t* values) {
    require(is_one_of(kind, 'F', 'f', 'C', 'c', 'R', 'r'), "offsetc must be 'F', 'C' or 'R'");
    require(values != nullptr, "the pointer to the offsets of C is null");
    return {values, is_one_of(kind, 'C', 'c'), is_one_of(kind, 'R', 'r')};
}

// Whether the product plus its offsets might saturate, before C has had its say.
bool may_saturate(const Gemm& gemm) {
    const Offsets& offsets = gemm.offsets;
    const Dim count = offsets.rows(gemm.m) * offsets.columns(gemm.n);
    const auto room = int32_t(std::max(INT32_MAX - 255.0 * 255 * double(std::max<Dim>(gemm.k, 0)), 0.0));
    return std::any_of(offsets.values, offsets.values + std::max<Dim>(count, 0),
                       [&](int32_t offset) { return offset > room || offset < -room; });
}

// Fast kernels add integers exactly, but apply factors in f32, which holds 24 bits. So where there are any,
// the matmul gives only the s32 product.
void multiply_integers(const Gemm& gemm) {
    if (gemm.alpha == 1 && (gemm.beta == 0 || (gemm.beta == 1 && !may_saturate(gemm)))) return multiply(gemm);
    require(std::isfinite(gemm.alpha) && std::isfinite(gemm.beta), "alpha and beta must be finite");
    require(gemm.m >= 0 && gemm.n >= 0, "M, N and K must not be negative");
    require(gemm.c.data || gemm.m == 0 || gemm.n == 0, "the pointer to C is null");
    Dim bytes = 0;
    require(!__builtin_mul_overflow(gemm.m, gemm.n, &bytes) && !__builtin_mul_overflow(bytes, 4, &bytes),
            "C is too large");
    const ScratchLease sums(bytes);
    Gemm product = gemm;
    product.alpha = 1;
    product.beta = 0;
    product.c = {sums.get(), dnnl_s32, std::max<Dim>(gemm.n, 1)};
    product.offsets = {};
    multiply(product);
    finish_integers(gemm, sums.get());
}

dnnl_status_t float_gemm(DataType type, char transa, char transb, Dim m, Dim n, Dim k, float alpha,
                         const void* a, Dim lda, const void* b, Dim ldb, float beta, float* c, Dim ldc,
                         void* pool) {
    return guarded([&] {
        const GemmCall::Matrix left{a, type, lda, is_transposed(transa)},
            right{b, type, ldb, is_transposed(transb)};
        multiply({{m, n, k, alpha, left, right, beta, {c, dnnl_f32, ldc}}, threads_now(pool), pool});
    });
}

template <class Byte>
dnnl_status_t integer_gemm(char transa, char transb, char offsetc, Dim m, Dim n, Dim k, float alpha,
                           const Byte* a, Dim lda, Byte a_offset, const int8_t* b, Dim ldb, int8_t b_offset,
                           float beta, int32_t* c, Dim ldc, const int32_t* c_offsets, void* pool) {
    return guarded([&] {
        const GemmCall::Matrix left{a, std::is_signed_v<Byte> ? dnnl_s8 : dnnl_u8, lda,
                                    is_transposed(transa)};
        const GemmCall::Matrix right{b, dnnl_s8, ldb, is_transposed(transb)};
        const GemmCall call{m, n, k, alpha, left, right, beta, {c, dnnl_s32, ldc}};
        multiply_integers(
            {call, threads_now(pool), pool, a_offset, b_offset, offsets_of(offsetc, c_offsets)});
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
    return float_gemm(dnnl_f32, transa, transb, M, N, K, alpha, A, lda, B, ldb, beta, C, ldc,
                      pool_or_serial(threadpool));
}

dnnl_status_t dnnl_gemm_bf16bf16f32(char transa, char transb, Dim M, Dim N, Dim K, float alpha,
                                    const uint16_t* A, Dim lda, const uint16_t* B, Dim ldb, float beta,
                                    float* C, Dim ldc) {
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
                        ldc, c_offsets, pool_or_serial(threadpool));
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
                        ldc, c_offsets, pool_or_serial(threadpool));
}

// Matrix products in the style of BLAS, on row-major matrices: C = alpha * op(A) * op(B) + beta * C.
//
// op(A) is M x K and op(B) is K x N. `transa` and `transb` are 'N' or 'T'. With beta = 0, C is not read.
#pragma once

#include "oneapi/dnnl/dnnl_types.h"

#ifdef __cplusplus
extern "C" {
#endif

DNNL_API dnnl_status_t dnnl_sgemm(char transa, char transb, dnnl_dim_t M, dnnl_dim_t N, dnnl_dim_t K,
                                  float alpha, const float* A, dnnl_dim_t lda, const float* B, dnnl_dim_t ldb,
                                  float beta, float* C, dnnl_dim_t ldc);

// The offsets of A and B are subtracted first, and C's are added last: one for all of C (`offsetc` is 'F'),
// a column of M ('C') or a row of N ('R').
DNNL_API dnnl_status_t dnnl_gemm_u8s8s32(char transa, char transb, char offsetc, dnnl_dim_t M, dnnl_dim_t N,
                                         dnnl_dim_t K, float alpha, const uint8_t* A, dnnl_dim_t lda,
                                         uint8_t a_offset, const int8_t* B, dnnl_dim_t ldb, int8_t b_offset,
                                         float beta, int32_t* C, dnnl_dim_t ldc, const int32_t* c_offsets);
DNNL_API dnnl_status_t dnnl_gemm_s8s8s32(char transa, char transb, char offsetc, dnnl_dim_t M, dnnl_dim_t N,
                                         dnnl_dim_t K, float alpha, const int8_t* A, dnnl_dim_t lda,
                                         int8_t a_offset, const int8_t* B, dnnl_dim_t ldb, int8_t b_offset,
                                         float beta, int32_t* C, dnnl_dim_t ldc, const int32_t* c_offsets);

#ifdef __cplusplus
}
#endif

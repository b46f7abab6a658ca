// Micro-kernels: single-threaded building blocks for a caller that does its own blocking and threading.
//
// A brgemm (batch-reduce GEMM) computes C = sum over i of A_i * B_i, and may go on to D = post-ops(C).
// Create it, set its options, finalize it, generate it, then execute it from any number of threads.
#pragma once

#include "oneapi/dnnl/dnnl.h"

#ifdef __cplusplus
extern "C" {
#endif

// Leading dimensions count elements.
DNNL_API dnnl_status_t dnnl_brgemm_create(dnnl_brgemm_t* result, dnnl_dim_t M, dnnl_dim_t N, dnnl_dim_t K,
                                          dnnl_dim_t batch_size, dnnl_dim_t lda, dnnl_dim_t ldb,
                                          dnnl_dim_t ldc, dnnl_data_type_t a_type, dnnl_data_type_t b_type,
                                          dnnl_data_type_t c_type);
DNNL_API dnnl_status_t dnnl_brgemm_destroy(dnnl_brgemm_t brgemm);

DNNL_API dnnl_status_t dnnl_brgemm_set_add_C(dnnl_brgemm_t brgemm, int add_to_c);
DNNL_API dnnl_status_t dnnl_brgemm_set_post_ops(dnnl_brgemm_t brgemm, dnnl_dim_t ldd, dnnl_data_type_t d_type,
                                                const_dnnl_post_ops_t ops);
DNNL_API dnnl_status_t dnnl_brgemm_set_A_scales(dnnl_brgemm_t brgemm, int mask);
DNNL_API dnnl_status_t dnnl_brgemm_set_B_scales(dnnl_brgemm_t brgemm, int mask);
DNNL_API dnnl_status_t dnnl_brgemm_set_D_scales(dnnl_brgemm_t brgemm, int mask);
DNNL_API dnnl_status_t dnnl_brgemm_finalize(dnnl_brgemm_t brgemm);
DNNL_API dnnl_status_t dnnl_brgemm_generate(dnnl_brgemm_t brgemm);

// How B must be stored for these types. A transform gets it there.
DNNL_API dnnl_status_t dnnl_brgemm_get_B_pack_type(dnnl_pack_type_t* packing, dnnl_data_type_t a_type,
                                                   dnnl_data_type_t b_type);
DNNL_API dnnl_status_t dnnl_brgemm_get_scratchpad_size(const_dnnl_brgemm_t brgemm, size_t* size);
DNNL_API dnnl_status_t dnnl_brgemm_is_execute_postops_valid(const_dnnl_brgemm_t brgemm, int* valid);
DNNL_API dnnl_status_t dnnl_brgemm_set_hw_context(const_dnnl_brgemm_t brgemm);
DNNL_API dnnl_status_t dnnl_brgemm_release_hw_context(void);

// `offsets` holds a pair for each product of the batch: the bytes from A to A_i, and from B to B_i.
DNNL_API dnnl_status_t dnnl_brgemm_execute(const_dnnl_brgemm_t brgemm, const void* A, const void* B,
                                           const dnnl_dim_t* offsets, void* C, void* scratchpad);
DNNL_API dnnl_status_t dnnl_brgemm_execute_postops(const_dnnl_brgemm_t brgemm, const void* A, const void* B,
                                                   const dnnl_dim_t* offsets, const void* C, void* D,
                                                   void* scratchpad, const_dnnl_ukernel_attr_params_t params);

// The data that scales and post-ops read at execution. `inputs` has one pointer per binary post-op.
DNNL_API dnnl_status_t dnnl_ukernel_attr_params_create(dnnl_ukernel_attr_params_t* result);
DNNL_API dnnl_status_t dnnl_ukernel_attr_params_set_post_ops_args(dnnl_ukernel_attr_params_t params,
                                                                  const void** inputs);
DNNL_API dnnl_status_t dnnl_ukernel_attr_params_set_A_scales(dnnl_ukernel_attr_params_t params,
                                                             const void* scales);
DNNL_API dnnl_status_t dnnl_ukernel_attr_params_set_B_scales(dnnl_ukernel_attr_params_t params,
                                                             const void* scales);
DNNL_API dnnl_status_t dnnl_ukernel_attr_params_set_D_scales(dnnl_ukernel_attr_params_t params,
                                                             const void* scales);
DNNL_API dnnl_status_t dnnl_ukernel_attr_params_destroy(dnnl_ukernel_attr_params_t params);

// Packs a K x N matrix for use as B.
DNNL_API dnnl_status_t dnnl_transform_create(dnnl_transform_t* result, dnnl_dim_t K, dnnl_dim_t N,
                                             dnnl_pack_type_t in_packing, dnnl_dim_t in_ld, dnnl_dim_t out_ld,
                                             dnnl_data_type_t in_type, dnnl_data_type_t out_type);
DNNL_API dnnl_status_t dnnl_transform_generate(dnnl_transform_t transform);
DNNL_API dnnl_status_t dnnl_transform_execute(const_dnnl_transform_t transform, const void* in, void* out);
DNNL_API dnnl_status_t dnnl_transform_destroy(dnnl_transform_t transform);

#ifdef __cplusplus
}
#endif

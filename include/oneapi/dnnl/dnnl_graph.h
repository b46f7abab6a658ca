// The Graph API in C. A program adds ops to a graph, has it cut into partitions, compiles each for the
// shapes of its inputs, and executes it. After a failure, `plugdnn_last_error` says why.
#pragma once

#include "oneapi/dnnl/dnnl.h"
#include "oneapi/dnnl/dnnl_graph_types.h"

#ifdef __cplusplus
extern "C" {
#endif

// An engine with an allocator takes its tensors and temporaries from it. Null functions are the library's
// own.
DNNL_API dnnl_status_t dnnl_graph_allocator_create(dnnl_graph_allocator_t* result,
                                                   dnnl_graph_host_allocate_f allocate,
                                                   dnnl_graph_host_deallocate_f deallocate);
DNNL_API dnnl_status_t dnnl_graph_allocator_destroy(dnnl_graph_allocator_t allocator);
DNNL_API dnnl_status_t dnnl_graph_make_engine_with_allocator(dnnl_engine_t* result, dnnl_engine_kind_t kind,
                                                             size_t index,
                                                             const_dnnl_graph_allocator_t allocator);

// A strided layout without strides is row-major.
DNNL_API dnnl_status_t dnnl_graph_logical_tensor_init(dnnl_graph_logical_tensor_t* result, size_t id,
                                                      dnnl_data_type_t type, int32_t rank,
                                                      dnnl_graph_layout_type_t layout,
                                                      dnnl_graph_tensor_property_t property);
DNNL_API dnnl_status_t dnnl_graph_logical_tensor_init_with_dims(dnnl_graph_logical_tensor_t* result,
                                                                size_t id, dnnl_data_type_t type,
                                                                int32_t rank, const dnnl_dims_t dims,
                                                                dnnl_graph_layout_type_t layout,
                                                                dnnl_graph_tensor_property_t property);
DNNL_API dnnl_status_t dnnl_graph_logical_tensor_init_with_strides(dnnl_graph_logical_tensor_t* result,
                                                                   size_t id, dnnl_data_type_t type,
                                                                   int32_t rank, const dnnl_dims_t dims,
                                                                   const dnnl_dims_t strides,
                                                                   dnnl_graph_tensor_property_t property);
DNNL_API dnnl_status_t dnnl_graph_logical_tensor_get_mem_size(const dnnl_graph_logical_tensor_t* described,
                                                              size_t* size);
DNNL_API dnnl_status_t dnnl_graph_logical_tensor_is_equal(const dnnl_graph_logical_tensor_t* a,
                                                          const dnnl_graph_logical_tensor_t* b,
                                                          uint8_t* equal);

// `buffer` is the application's, DNNL_MEMORY_ALLOCATE or DNNL_MEMORY_NONE. A scalar's value is copied.
DNNL_API dnnl_status_t dnnl_graph_tensor_create(dnnl_graph_tensor_t* result,
                                                const dnnl_graph_logical_tensor_t* described,
                                                dnnl_engine_t engine, void* buffer);
DNNL_API dnnl_status_t dnnl_graph_tensor_create_scalar(dnnl_graph_tensor_t* result,
                                                       const dnnl_graph_logical_tensor_t* described,
                                                       void* value);
DNNL_API dnnl_status_t dnnl_graph_tensor_destroy(dnnl_graph_tensor_t tensor);
DNNL_API dnnl_status_t dnnl_graph_tensor_get_data_handle(const_dnnl_graph_tensor_t tensor, void** buffer);
DNNL_API dnnl_status_t dnnl_graph_tensor_set_data_handle(dnnl_graph_tensor_t tensor, void* buffer);
DNNL_API dnnl_status_t dnnl_graph_tensor_get_engine(const_dnnl_graph_tensor_t tensor, dnnl_engine_t* engine);
DNNL_API dnnl_status_t dnnl_graph_tensor_get_logical_tensor(const_dnnl_graph_tensor_t tensor,
                                                            dnnl_graph_logical_tensor_t* described);

// Messages about an op give its name, which may be null.
DNNL_API dnnl_status_t dnnl_graph_op_create(dnnl_graph_op_t* result, size_t id, dnnl_graph_op_kind_t kind,
                                            const char* name);
DNNL_API dnnl_status_t dnnl_graph_op_destroy(dnnl_graph_op_t op);
DNNL_API dnnl_status_t dnnl_graph_op_add_input(dnnl_graph_op_t op, const dnnl_graph_logical_tensor_t* input);
DNNL_API dnnl_status_t dnnl_graph_op_add_output(dnnl_graph_op_t op,
                                                const dnnl_graph_logical_tensor_t* output);
DNNL_API dnnl_status_t dnnl_graph_op_set_attr_f32(dnnl_graph_op_t op, dnnl_graph_op_attr_t name,
                                                  const float* values, size_t count);
DNNL_API dnnl_status_t dnnl_graph_op_set_attr_bool(dnnl_graph_op_t op, dnnl_graph_op_attr_t name,
                                                   const uint8_t* values, size_t count);
DNNL_API dnnl_status_t dnnl_graph_op_set_attr_s64(dnnl_graph_op_t op, dnnl_graph_op_attr_t name,
                                                  const int64_t* values, size_t count);
DNNL_API dnnl_status_t dnnl_graph_op_set_attr_str(dnnl_graph_op_t op, dnnl_graph_op_attr_t name,
                                                  const char* text, size_t length);
DNNL_API dnnl_status_t dnnl_graph_op_get_id(const_dnnl_graph_op_t op, size_t* id);
DNNL_API dnnl_status_t dnnl_graph_op_get_kind(const_dnnl_graph_op_t op, dnnl_graph_op_kind_t* kind);

// A graph copies its ops, which may come in any order. `filter` cuts a finalized graph into partitions, and
// `get_partitions` gives them in an order in which they can run. The caller destroys each.
DNNL_API dnnl_status_t dnnl_graph_graph_create(dnnl_graph_graph_t* result, dnnl_engine_kind_t kind);
DNNL_API dnnl_status_t dnnl_graph_graph_create_with_fpmath_mode(dnnl_graph_graph_t* result,
                                                                dnnl_engine_kind_t kind,
                                                                dnnl_fpmath_mode_t mode);
DNNL_API dnnl_status_t dnnl_graph_graph_destroy(dnnl_graph_graph_t graph);
DNNL_API dnnl_status_t dnnl_graph_graph_set_fpmath_mode(dnnl_graph_graph_t graph, dnnl_fpmath_mode_t mode,
                                                        int on_integers);
DNNL_API dnnl_status_t dnnl_graph_graph_get_fpmath_mode(dnnl_graph_graph_t graph, dnnl_fpmath_mode_t* mode,
                                                        int* on_integers);
DNNL_API dnnl_status_t dnnl_graph_add_op(dnnl_graph_graph_t graph, dnnl_graph_op_t op);
DNNL_API dnnl_status_t dnnl_graph_graph_finalize(dnnl_graph_graph_t graph);
DNNL_API dnnl_status_t dnnl_graph_graph_is_finalized(dnnl_graph_graph_t graph, uint8_t* finalized);
DNNL_API dnnl_status_t dnnl_graph_graph_filter(dnnl_graph_graph_t graph,
                                               dnnl_graph_partition_policy_t policy);
DNNL_API dnnl_status_t dnnl_graph_graph_get_partition_num(const_dnnl_graph_graph_t graph, size_t* count);
DNNL_API dnnl_status_t dnnl_graph_graph_get_partitions(dnnl_graph_graph_t graph, size_t count,
                                                       dnnl_graph_partition_t* partitions);

DNNL_API dnnl_status_t dnnl_graph_partition_create_with_op(dnnl_graph_partition_t* result,
                                                           const_dnnl_graph_op_t op, dnnl_engine_kind_t kind);
DNNL_API dnnl_status_t dnnl_graph_partition_destroy(dnnl_graph_partition_t partition);
DNNL_API dnnl_status_t dnnl_graph_partition_get_id(const_dnnl_graph_partition_t partition, size_t* id);
DNNL_API dnnl_status_t dnnl_graph_partition_is_supported(const_dnnl_graph_partition_t partition,
                                                         uint8_t* supported);
DNNL_API dnnl_status_t dnnl_graph_partition_get_engine_kind(const_dnnl_graph_partition_t partition,
                                                            dnnl_engine_kind_t* kind);
DNNL_API dnnl_status_t dnnl_graph_partition_get_op_num(const_dnnl_graph_partition_t partition, size_t* count);
DNNL_API dnnl_status_t dnnl_graph_partition_get_ops(dnnl_graph_partition_t partition, size_t count,
                                                    size_t* ids);
DNNL_API dnnl_status_t dnnl_graph_partition_get_input_ports_num(const_dnnl_graph_partition_t partition,
                                                                size_t* count);
DNNL_API dnnl_status_t dnnl_graph_partition_get_input_ports(const_dnnl_graph_partition_t partition,
                                                            size_t count,
                                                            dnnl_graph_logical_tensor_t* inputs);
DNNL_API dnnl_status_t dnnl_graph_partition_get_output_ports_num(const_dnnl_graph_partition_t partition,
                                                                 size_t* count);
DNNL_API dnnl_status_t dnnl_graph_partition_get_output_ports(const_dnnl_graph_partition_t partition,
                                                             size_t count,
                                                             dnnl_graph_logical_tensor_t* outputs);
// Inputs need their sizes. Those of the outputs are inferred. An execution lists its tensors in the same
// order.
DNNL_API dnnl_status_t dnnl_graph_partition_compile(
    dnnl_graph_partition_t partition, dnnl_graph_compiled_partition_t compiled, size_t input_count,
    const dnnl_graph_logical_tensor_t** inputs, size_t output_count,
    const dnnl_graph_logical_tensor_t** outputs, dnnl_engine_t engine);

DNNL_API dnnl_status_t dnnl_graph_compiled_partition_create(dnnl_graph_compiled_partition_t* result,
                                                            dnnl_graph_partition_t partition);
DNNL_API dnnl_status_t dnnl_graph_compiled_partition_destroy(dnnl_graph_compiled_partition_t compiled);
DNNL_API dnnl_status_t dnnl_graph_compiled_partition_query_logical_tensor(
    const_dnnl_graph_compiled_partition_t compiled, size_t id, dnnl_graph_logical_tensor_t* described);
DNNL_API dnnl_status_t dnnl_graph_compiled_partition_get_inplace_ports(
    const_dnnl_graph_compiled_partition_t compiled, size_t* count, const dnnl_graph_inplace_pair_t** pairs);
DNNL_API dnnl_status_t dnnl_graph_compiled_partition_get_scratchpad_logical_tensor(
    const_dnnl_graph_compiled_partition_t compiled, dnnl_graph_logical_tensor_t* described);
DNNL_API dnnl_status_t dnnl_graph_compiled_partition_execute(const_dnnl_graph_compiled_partition_t compiled,
                                                             dnnl_stream_t stream, size_t input_count,
                                                             const_dnnl_graph_tensor_t* inputs,
                                                             size_t output_count,
                                                             const_dnnl_graph_tensor_t* outputs);
// `scratchpad` may be null.
DNNL_API dnnl_status_t dnnl_graph_compiled_partition_execute_v2(
    const_dnnl_graph_compiled_partition_t compiled, dnnl_stream_t stream, size_t input_count,
    const_dnnl_graph_tensor_t* inputs, size_t output_count, const_dnnl_graph_tensor_t* outputs,
    const_dnnl_graph_tensor_t scratchpad);

DNNL_API dnnl_status_t dnnl_graph_get_compiled_partition_cache_capacity(int* capacity);
DNNL_API dnnl_status_t dnnl_graph_set_compiled_partition_cache_capacity(int capacity);
// What is computed from constant inputs, such as packed weights, is kept up to this many megabytes. The
// default is 0.
DNNL_API dnnl_status_t dnnl_graph_get_constant_tensor_cache_capacity(dnnl_engine_kind_t kind,
                                                                     size_t* megabytes);
DNNL_API dnnl_status_t dnnl_graph_set_constant_tensor_cache_capacity(dnnl_engine_kind_t kind,
                                                                     size_t megabytes);
// The same as a switch: no limit, or none kept.
DNNL_API dnnl_status_t dnnl_graph_get_constant_tensor_cache(int* enabled);
DNNL_API dnnl_status_t dnnl_graph_set_constant_tensor_cache(int enabled);
// Lists on stdout the partitions of each graph, or the steps of each compilation.
DNNL_API dnnl_status_t dnnl_graph_set_dump_mode(dnnl_graph_dump_mode_t modes);

#ifdef __cplusplus
}
#endif

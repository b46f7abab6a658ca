// The types of the Graph API.
#pragma once

#include "oneapi/dnnl/dnnl_types.h"

// Any negative size or stride counts as unknown.
#define DNNL_GRAPH_UNKNOWN_NDIMS (-1)
#define DNNL_GRAPH_UNKNOWN_DIM INT64_MIN

typedef enum {
    dnnl_graph_layout_type_undef,
    dnnl_graph_layout_type_any, // Compilation chooses.
    dnnl_graph_layout_type_strided,
    dnnl_graph_layout_type_opaque, // One that a compilation chose.
} dnnl_graph_layout_type_t;

typedef enum {
    dnnl_graph_tensor_property_undef,
    dnnl_graph_tensor_property_variable,
    dnnl_graph_tensor_property_constant, // The data at one address never changes.
    dnnl_graph_tensor_property_host_scalar,
} dnnl_graph_tensor_property_t;

// What is known of a tensor without its data. Ops are connected by the ids of their tensors.
typedef struct {
    size_t id;
    int ndims;
    dnnl_dims_t dims;
    dnnl_data_type_t data_type;
    dnnl_graph_tensor_property_t property;
    dnnl_graph_layout_type_t layout_type;
    union {
        dnnl_dims_t strides;
        size_t layout_id;
    } layout;
} dnnl_graph_logical_tensor_t;

typedef enum {
    dnnl_graph_partition_policy_fusion = 1, // Partitions as large as they can be.
    dnnl_graph_partition_policy_debug,      // One for each op.
} dnnl_graph_partition_policy_t;

typedef enum {
    dnnl_graph_dump_mode_none = 0,
    dnnl_graph_dump_mode_subgraph = 1,
    dnnl_graph_dump_mode_graph = 2,
    dnnl_graph_dump_mode_max = 0x7fff,
} dnnl_graph_dump_mode_t;

typedef enum {
#define DNNL_GRAPH_OP(name, title) dnnl_graph_op_##name,
#include "oneapi/dnnl/dnnl_graph_ops.def"
#undef DNNL_GRAPH_OP
    dnnl_graph_op_last_symbol,
    dnnl_graph_op_kind_max = 0x7fff,
} dnnl_graph_op_kind_t;

typedef enum {
    dnnl_graph_op_attr_undef = 0,
#define DNNL_GRAPH_ATTRIBUTE(name, value, type) dnnl_graph_op_attr_##name = (value),
#include "oneapi/dnnl/dnnl_graph_attributes.def"
#undef DNNL_GRAPH_ATTRIBUTE
    dnnl_graph_op_attr_end = 0xff,
    dnnl_graph_op_attr_value_max = 0x7fff,
} dnnl_graph_op_attr_t;

// The output may be given the input's buffer.
typedef struct {
    size_t input_id;
    size_t output_id;
} dnnl_graph_inplace_pair_t;

typedef void* (*dnnl_graph_host_allocate_f)(size_t size, size_t alignment);
typedef void (*dnnl_graph_host_deallocate_f)(void* buffer);

#define DNNL_GRAPH_OBJECT(name)                              \
    typedef struct dnnl_graph_##name* dnnl_graph_##name##_t; \
    typedef const struct dnnl_graph_##name* const_dnnl_graph_##name##_t

DNNL_GRAPH_OBJECT(allocator);
DNNL_GRAPH_OBJECT(tensor);
DNNL_GRAPH_OBJECT(op);
DNNL_GRAPH_OBJECT(graph);
DNNL_GRAPH_OBJECT(partition);
DNNL_GRAPH_OBJECT(compiled_partition);

#undef DNNL_GRAPH_OBJECT

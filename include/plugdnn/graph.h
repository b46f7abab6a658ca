/* What plugdnn adds to the Graph API: the ops that whole models need, sizes that are given at each
 * compilation, frozen and quantized weights, and a view of the steps. */
#ifndef PLUGDNN_GRAPH_H
#define PLUGDNN_GRAPH_H

#include <oneapi/dnnl/dnnl_graph.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PLUGDNN_GRAPH_OP(name, title, value) \
    static const dnnl_graph_op_kind_t plugdnn_graph_op_##name = (dnnl_graph_op_kind_t)(value);
#include <plugdnn/graph_ops.def>
#undef PLUGDNN_GRAPH_OP

#define PLUGDNN_GRAPH_ATTRIBUTE(name, value, type) \
    static const dnnl_graph_op_attr_t plugdnn_graph_op_attr_##name = (dnnl_graph_op_attr_t)(value);
#include <plugdnn/graph_attributes.def>
#undef PLUGDNN_GRAPH_ATTRIBUTE

/* In any integer attribute, this stands for one of the parameters that `plugdnn_graph_compile` is given. */
#define PLUGDNN_GRAPH_PARAMETER(index) (INT64_MIN + 1 + (index))

/* Holds what is computed from constant inputs, such as packed weights, whatever the capacity of the constant
 * tensor cache. Graphs that are given the same store share one copy for inputs at the same address, so those
 * must outlive the compiled partitions. The store itself may be destroyed at any time. */
typedef struct plugdnn_graph_store* plugdnn_graph_store_t;
DNNL_API dnnl_status_t plugdnn_graph_store_create(plugdnn_graph_store_t* result);
DNNL_API dnnl_status_t plugdnn_graph_store_destroy(plugdnn_graph_store_t store);

/* The optimizations, which can be switched off one by one. */
enum {
    plugdnn_graph_pass_views = 1 << 0,        /* Elementwise ops move beneath reshapes and transposes. */
    plugdnn_graph_pass_formulas = 1 << 1,     /* Swish is found, and needless casts are dropped. */
    plugdnn_graph_pass_attention = 1 << 2,    /* So is attention. */
    plugdnn_graph_pass_quantization = 1 << 3, /* Products read quantized tensors. */
    plugdnn_graph_pass_folding = 1 << 4,      /* Biases and batch norms join their products. */
    plugdnn_graph_pass_post_ops = 1 << 5,     /* Elementwise tails become post-ops. */
    plugdnn_graph_pass_merging = 1 << 6,      /* Products of one source become one. */
    plugdnn_graph_pass_layouts = 1 << 7       /* Results are written in the layout that their readers want. */
};

/* Zero is each field's default. */
typedef struct plugdnn_graph_options {
    size_t struct_size;
    const char* backends; /* In place of PLUGDNN_BACKENDS. */
    plugdnn_graph_store_t store;
    dnnl_data_type_t weights; /* dnnl_s8 or dnnl_s4: quantizes the constant weights of MatMul in groups. */
    int allow_winograd;       /* For convolutions with constant weights. */
    unsigned disabled_passes;
    /* On the gpu engine, constant inputs are in host memory. The device then keeps only what steps read. */
    int constants_on_host;
} plugdnn_graph_options;

/* For the partitions that the graph is cut into from now on. */
DNNL_API dnnl_status_t plugdnn_graph_set_options(dnnl_graph_graph_t graph,
                                                 const plugdnn_graph_options* options);

/* Why a partition is not supported, or null. The text lasts as long as the partition. */
DNNL_API dnnl_status_t plugdnn_graph_partition_get_refusal(const_dnnl_graph_partition_t partition,
                                                           const char** refusal);

/* `dnnl_graph_partition_compile`, with the values of the parameters. */
DNNL_API dnnl_status_t plugdnn_graph_compile(dnnl_graph_partition_t partition,
                                             dnnl_graph_compiled_partition_t compiled, size_t input_count,
                                             const dnnl_graph_logical_tensor_t** inputs, size_t output_count,
                                             const dnnl_graph_logical_tensor_t** outputs,
                                             dnnl_engine_t engine, size_t parameter_count,
                                             const int64_t* parameters);

/* Executes on bare buffers, one for each tensor of the compilation and in its order. Their sizes are trusted.
 * `seconds` is null, or gets the time of each step. An index out of range is `dnnl_invalid_arguments`. */
DNNL_API dnnl_status_t plugdnn_graph_execute(const_dnnl_graph_compiled_partition_t compiled,
                                             dnnl_stream_t stream, void* const* inputs, void* const* outputs,
                                             double* seconds);

/* One problem that every execution runs. */
typedef struct plugdnn_graph_step {
    size_t op_id; /* Of the op that it came from. Others may be fused into it. */
    const char* op_name;
    const char* implementation;
    const char* problem; /* Its canonical text. */
    double seconds;      /* The implementation's estimate, or 0. */
} plugdnn_graph_step;

/* The steps in their order. They last as long as the compiled partition. */
DNNL_API dnnl_status_t plugdnn_graph_get_steps(const_dnnl_graph_compiled_partition_t compiled, size_t* count,
                                               const plugdnn_graph_step** steps);

#ifdef __cplusplus
}
#endif

#endif

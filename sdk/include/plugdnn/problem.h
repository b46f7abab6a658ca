/* A problem: everything that defines one primitive call but its data.
 *
 * The core validates a problem before any plugin sees it, and spells out what oneDNN's API leaves
 * implicit. Every buffer of the call is a row of one argument table with a full tensor, so a plugin
 * deals with no masks, groups, run-time dimensions, host scalars or submemory offsets.
 *
 * A struct that starts with `struct_size` may grow at its end. The others never change. */
#ifndef PLUGDNN_PROBLEM_H
#define PLUGDNN_PROBLEM_H

#include <oneapi/dnnl/dnnl_types.h>

#define PLUGDNN_MAX_SPATIAL_RANK 3
#define PLUGDNN_NAME_CAPACITY 32

/* The kind of the batch-reduce GEMM ukernel: D = epilogue([C +] sum over i of A_i B_i).
 *   DNNL_ARG_SRC      one A_i, M x K        DNNL_ARG_SRC_1  s64 pairs: the byte offsets of A_i and B_i
 *   DNNL_ARG_WEIGHTS  one B_i, K x N        DNNL_ARG_SRC_2  C, present when it is added; may alias D
 *   DNNL_ARG_DST      D, M x N
 * B is row-major for f32. For narrower types, the 32 bits that follow along K lie together.
 * It runs on the calling thread and gets no scratch memory. */
#define plugdnn_brgemm ((dnnl_primitive_kind_t)0x100)

/* The kind of scaled dot-product attention, since ABI 1.1: dst = softmax(score) V, where
 *     score = soft_cap(scale * Q K^T) + mask,    soft_cap(x) = alpha * tanh(x / alpha) unless alpha is zero.
 * All tensors but the scale have one rank. The last two axes are a matrix, and the others count sequences
 * and heads. Along each of those, one matrix of keys and values serves `dims / own dims` neighbours. */
#define plugdnn_attention ((dnnl_primitive_kind_t)0x101)

#define PLUGDNN_ARG_QUERIES DNNL_ARG_SRC_0 /* queries x depth */
#define PLUGDNN_ARG_KEYS DNNL_ARG_SRC_1    /* keys x depth; may have scales and zero points */
#define PLUGDNN_ARG_VALUES DNNL_ARG_SRC_2  /* keys x value size; likewise */
/* DNNL_ARG_DST is queries x value size. The next three are optional, and so is DNNL_ARG_SCALE: one f32, which
 * is otherwise 1 / sqrt(depth). */
/* queries x keys, broadcast. Of bytes, it is not added: a zero hides its key. */
#define PLUGDNN_ARG_MASK DNNL_ARG_BIAS
/* 1 x 1 of s32, broadcast over the keys' other axes: how many of them count. The rest reach no result. */
#define PLUGDNN_ARG_LENGTHS DNNL_ARG_SRC_3
/* queries x 1 of f32: log(sum(exp(score))). The backward pass needs it, and DNNL_ARG_DST. */
#define PLUGDNN_ARG_STATISTICS DNNL_ARG_DST_1
#define PLUGDNN_ARG_DIFF_QUERIES DNNL_ARG_DIFF_SRC_0
#define PLUGDNN_ARG_DIFF_KEYS DNNL_ARG_DIFF_SRC_1
#define PLUGDNN_ARG_DIFF_VALUES DNNL_ARG_DIFF_SRC_2

/* Query i lies on the diagonal at key i. A window (`local_size`) hides the keys that far from it or more. */
enum {
    plugdnn_attention_causal = 1 << 0,         /* The keys after the diagonal are hidden. */
    plugdnn_attention_bottom_right = 1 << 1,   /* The last query's diagonal is the last key that counts. */
    plugdnn_attention_zero_empty_rows = 1 << 2 /* A query that sees no key gives zeros, not NaN. */
};

/* A layout that only one plugin understands. That plugin supplies the reorders for it. */
typedef struct plugdnn_opaque_layout {
    char owner[PLUGDNN_NAME_CAPACITY]; /* The plugin's name, filled in by the core. */
    uint64_t size;                     /* In bytes. */
    int64_t parameters[8];             /* The owner's own; no pointers, since users store descriptors. */
} plugdnn_opaque_layout;

/* A tensor's shape, element type and layout. Unused entries are zero.
 *
 * In a `dnnl_blocked` layout, the inner blocks form a dense tile, last block fastest, and `strides`
 * step from tile to tile, in elements. Without inner blocks they are ordinary strides. */
typedef struct plugdnn_tensor {
    int32_t rank;
    dnnl_data_type_t type;
    dnnl_format_kind_t format;
    int32_t block_count;
    dnnl_dims_t dims;
    dnnl_dims_t padded_dims; /* `dims` rounded up to whole tiles. */
    dnnl_dims_t strides;
    dnnl_dims_t block_sizes;
    dnnl_dims_t block_axes;
    plugdnn_opaque_layout opaque;
} plugdnn_tensor;

enum { plugdnn_read = 1, plugdnn_write = 2 };

/* One buffer of a call.
 *
 * Scales, zero points and the operands of post-ops have the rank of the tensor that they apply to.
 * Along each axis one of their elements serves `dims[axis] / own dims[axis]` neighbours. */
typedef struct plugdnn_argument {
    int32_t id;      /* DNNL_ARG_... */
    uint32_t access; /* plugdnn_read, plugdnn_write or both. */
    plugdnn_tensor* tensor;
} plugdnn_argument;

/* The numbers that primitives take besides tensors. Those that a kind lacks are zero. */
typedef struct plugdnn_parameters {
    /* Convolution, deconvolution and pooling: one entry per spatial axis. A dilation of 0 is dense. */
    dnnl_dim_t strides[PLUGDNN_MAX_SPATIAL_RANK];
    dnnl_dim_t dilations[PLUGDNN_MAX_SPATIAL_RANK];
    dnnl_dim_t padding_left[PLUGDNN_MAX_SPATIAL_RANK];
    dnnl_dim_t padding_right[PLUGDNN_MAX_SPATIAL_RANK];
    dnnl_dim_t kernel[PLUGDNN_MAX_SPATIAL_RANK];
    dnnl_dim_t local_size;                   /* LRN; the window of attention. */
    dnnl_dim_t group_size;                   /* Shuffle; in group normalization, the number of groups. */
    float alpha, beta;                       /* Eltwise, LRN, vanilla RNN; the soft cap of attention. */
    float epsilon;                           /* Normalizations, reduction */
    float k;                                 /* LRN */
    float p;                                 /* Reduction */
    float factors[PLUGDNN_MAX_SPATIAL_RANK]; /* Resampling: destination size over source size. */
    int32_t axis;                            /* Softmax, shuffle, concat */
    uint32_t flags;                          /* Of a normalization, an RNN or attention. */
    dnnl_alg_kind_t activation;              /* Vanilla RNN */
    dnnl_rnn_direction_t direction;
} plugdnn_parameters;

/* A step fused after the primitive. The operands of post-op i are the arguments
 * DNNL_ARG_ATTR_MULTIPLE_POST_OP(i) | DNNL_ARG_SRC_1 (binary), | DNNL_ARG_SRC_2 (the condition of a
 * select) and | DNNL_ARG_WEIGHTS (PReLU). */
typedef struct plugdnn_post_op {
    dnnl_primitive_kind_t kind; /* dnnl_sum, dnnl_eltwise, dnnl_binary, dnnl_prelu or dnnl_convolution */
    dnnl_alg_kind_t algorithm;  /* Eltwise, binary */
    float alpha, beta;          /* Eltwise */
    float scale;                /* Sum: adds scale * (the destination's old value - zero_point). */
    int32_t zero_point;
    /* Sum: the type of the old value. Depthwise convolution: the type of its input. */
    dnnl_data_type_t type;
    /* Depthwise convolution, whose arguments carry DNNL_ARG_ATTR_POST_OP_DW. DNNL_ARG_DST is its output. */
    int32_t kernel, stride, padding;
} plugdnn_post_op;

typedef struct plugdnn_rnn_scales {
    int64_t count; /* 1, or one scale per gate and output channel. */
    const float* values;
} plugdnn_rnn_scales;

/* What a problem asks for beyond its primitive's plain definition. The core offers a problem only to
 * implementations that list all of its features, so none is ever ignored, a future one included. */
enum {
    plugdnn_feature_sum = 1 << 0,
    plugdnn_feature_eltwise = 1 << 1,
    plugdnn_feature_binary = 1 << 2,
    plugdnn_feature_prelu = 1 << 3,
    plugdnn_feature_depthwise = 1 << 4,
    plugdnn_feature_scales = 1 << 5,
    plugdnn_feature_zero_points = 1 << 6,
    plugdnn_feature_rnn_quantization = 1 << 7,
    plugdnn_feature_opaque_layouts = 1 << 8, /* A tensor is in one of this plugin's opaque layouts. */
    /* A tensor has no elements. If no output has any, nothing is executed. */
    plugdnn_feature_empty_tensors = 1 << 9,
    /* Since 1.1. A tensor is of type f4_e2m1, f4_e3m0 or e8m0. */
    plugdnn_feature_mx_types = 1 << 10,
    /* Since 1.1. The scales of a matmul's destination are an output: see sdk/lowering/dynamic_scales.hpp. */
    plugdnn_feature_dynamic_scales = 1 << 11
    /* plugdnn/randomness.h and plugdnn/encodings.h have more. */
};

typedef struct plugdnn_problem {
    size_t struct_size;
    dnnl_primitive_kind_t kind;
    dnnl_prop_kind_t propagation;
    dnnl_alg_kind_t algorithm; /* For an RNN, the cell. */
    uint32_t features;
    size_t argument_count;
    const plugdnn_argument* arguments;
    plugdnn_parameters parameters;
    size_t post_op_count;
    const plugdnn_post_op* post_ops;
    const float* sum_scales; /* The sum primitive: one per source. */

    /* Permissions to be less exact, which an implementation may ignore. */
    dnnl_fpmath_mode_t fpmath_mode;
    int32_t fpmath_on_integers;
    dnnl_accumulation_mode_t accumulation_mode;
    int32_t deterministic;

    /* A quantized RNN stores `rnn_data_scale * value + rnn_data_shift`, and `scale * weight`. */
    float rnn_data_scale, rnn_data_shift;
    plugdnn_rnn_scales rnn_weights_scales, rnn_projection_scales;

    /* A backward pass with DNNL_ARG_WORKSPACE: the format that this plugin's forward plan declared. */
    int32_t workspace_format;
} plugdnn_problem;

#endif

/* Tensors with several buffers, since ABI 1.1. Only matmul and reorder have them.
 *
 * Buffer i of the argument `id` is the row `id + i` of the argument table, such as DNNL_ARG_SRC_1, and is a
 * vector unless i is zero. The core does not read them. So an implementation must check each index before it
 * uses it, and fail with `dnnl_invalid_arguments`, as `plugdnn/sdk/sparse.hpp` and
 * `plugdnn/sdk/lowering/grouped_product.hpp` do. */
#ifndef PLUGDNN_ENCODINGS_H
#define PLUGDNN_ENCODINGS_H

enum {
    /* One matrix is in CSR or COO, with indices of s32. Entries in one place add up, and what is not stored
     * takes no part in a product, so it makes no NaN of an infinity.
     *   CSR: values, their columns, and where each row starts among them, followed by where the last one ends
     *   COO: values, their rows, which never decrease, and their columns */
    plugdnn_feature_sparse = 1 << 14,
    /* One tensor of s8 or u8 is packed. Its matrices are cut into panels of 16 columns, those into tiles of 4
     * rows, and a tile holds one column after another. Its buffers are the elements that are not zero, in
     * that order; where each panel starts among them (s64); and for each tile, a bit for each element (s64).
     */
    plugdnn_feature_packed = 1 << 15,
    /* A matmul of G groups. Its tensors are plain ones. DNNL_ARG_SRC_1 has the s32 positions at which the
     * groups end, and DNNL_ARG_DST_1 or DNNL_ARG_WEIGHTS_1 must have the same.
     *   with DNNL_ARG_DST_1:      M x K times G x K x N is M x N. The groups are runs of M.
     *   with DNNL_ARG_WEIGHTS_1:  M x K times K x N is G x M x N. The groups are runs of K. */
    plugdnn_feature_grouped = 1 << 16
};

/* A sparse or packed tensor has the format `dnnl_format_kind_sparse`. The size of its values is
 * `opaque.size`, and these are the places in `opaque.parameters` of the rest. */
enum {
    plugdnn_encoding_kind,  /* A dnnl_sparse_encoding_t */
    plugdnn_encoding_count, /* Of the values that there is room for */
    plugdnn_encoding_type_1,
    plugdnn_encoding_type_2 /* The data types of buffers 1 and 2 */
};

#endif

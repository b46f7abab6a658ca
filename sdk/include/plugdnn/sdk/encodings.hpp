// The shapes of tensors with several buffers. sparse.hpp reads and writes their data.
#pragma once

#include <plugdnn/encodings.h>

#include <plugdnn/sdk/layout.hpp>
#include <plugdnn/sdk/problem.hpp>

namespace plugdnn {

namespace features {
inline constexpr uint32_t encodings =
    plugdnn_feature_sparse | plugdnn_feature_packed | plugdnn_feature_grouped;
}

inline bool is_encoded(const Tensor& tensor) { return tensor.format == dnnl_format_kind_sparse; }

inline dnnl_sparse_encoding_t encoding_of(const Tensor& tensor) {
    return dnnl_sparse_encoding_t(is_encoded(tensor) ? tensor.opaque.parameters[plugdnn_encoding_kind] : 0);
}

inline bool is_sparse(const Tensor& tensor) { return is_one_of(encoding_of(tensor), dnnl_csr, dnnl_coo); }
inline Dim nonzeros_of(const Tensor& tensor) { return tensor.opaque.parameters[plugdnn_encoding_count]; }

// The argument that has a row of the table among its buffers. For most rows that is their own.
inline int owner_of_buffer(ProblemView problem, int id) {
    if (!problem.has_feature(features::encodings)) return id;
    for (const int owner : {DNNL_ARG_SRC, DNNL_ARG_DST, DNNL_ARG_WEIGHTS})
        if (id == owner + 1 || id == owner + 2) return owner;
    return id;
}

// The cuts of a packed tensor.
struct Packing {
    static constexpr Dim panel_width = 16, tile_height = 4, tile_bytes = panel_width * tile_height;

    Dim matrices, panels_of_matrix, tiles_of_panel;

    explicit Packing(const Tensor& tensor)
        : matrices(volume(shape_of(tensor).first(tensor.rank - 2))),
          panels_of_matrix(ceil_div(tensor.dims[tensor.rank - 1], panel_width)),
          tiles_of_panel(ceil_div(tensor.dims[tensor.rank - 2], tile_height)) {}

    Dim panels() const { return matrices * panels_of_matrix; }

    // The tensor with all of its zeros, in panels of this width.
    static Tensor unpacked(const Tensor& tensor, Dim width = panel_width) {
        const int rows = tensor.rank - 2, columns = tensor.rank - 1;
        AxisOrder order = row_major_order();
        std::swap(order[rows], order[columns]);
        return with_order(tensor, order, std::array<Block, 2>{{{columns, width}, {rows, tile_height}}});
    }
};

// The layout that a sparse or packed tensor is encoded from and decoded to. Any other is its own.
inline Tensor decoded(const Tensor& tensor) {
    if (!is_encoded(tensor)) return tensor;
    return is_sparse(tensor) ? row_major(tensor) : Packing::unpacked(tensor);
}

} // namespace plugdnn

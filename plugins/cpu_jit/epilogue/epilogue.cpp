#include "epilogue/epilogue.hpp"

#include <plugdnn/sdk/layout.hpp>

#include "math/activation.hpp"
#include "vector/memory.hpp"

namespace plugdnn::jit {

using Operation = EpilogueStep::Operation;
using Columns = EpilogueStep::Columns;

class Epilogue::Builder {
public:
    Builder(ProblemView problem, EpilogueAxes axes)
        : problem_(problem), axes_(axes), dst_(problem[DNNL_ARG_DST]) {}

    std::optional<Epilogue> build(unsigned parts) {
        if (parts & src_scales) add_input(dnnl_binary_mul, scales_of(DNNL_ARG_SRC));
        if (parts & weights_scales) add_input(dnnl_binary_mul, scales_of(DNNL_ARG_WEIGHTS));
        if (parts & bias) add_input(dnnl_binary_add, DNNL_ARG_BIAS);
        if (parts & post_ops)
            for (size_t index = 0; index < problem_.post_ops().size(); ++index) add_post_op(index);
        if (parts & dst_quantization) {
            add({.operation = Operation::unscale}, scales_of(DNNL_ARG_DST));
            add({.operation = Operation::binary, .algorithm = dnnl_binary_add}, zero_points_of(DNNL_ARG_DST));
        }
        return failed_ ? std::nullopt : std::optional(std::move(result_));
    }

private:
    void add_post_op(size_t index) {
        const PostOp& op = problem_.post_ops()[index];
        const auto argument = [&](int id) { return post_op_argument(index, id); };
        if (op.kind == dnnl_eltwise && is_activation(op.algorithm)) {
            push({.operation = Operation::eltwise,
                  .algorithm = op.algorithm,
                  .alpha = op.alpha,
                  .beta = op.beta});
        } else if (op.kind == dnnl_sum) {
            add({.operation = Operation::sum, .alpha = op.scale, .beta = static_cast<float>(op.zero_point)},
                DNNL_ARG_DST, with_type(dst_, op.type == dnnl_data_type_undef ? dst_.type : op.type));
        } else if (op.kind == dnnl_prelu) {
            add({.operation = Operation::prelu}, argument(DNNL_ARG_WEIGHTS));
        } else if (op.kind == dnnl_binary && op.algorithm == dnnl_binary_select) {
            add({.operation = Operation::select}, argument(DNNL_ARG_SRC_1));
            add({.operation = Operation::condition}, argument(DNNL_ARG_SRC_2));
        } else if (op.kind == dnnl_binary) {
            add({.operation = Operation::binary, .algorithm = op.algorithm}, argument(DNNL_ARG_SRC_1));
        } else {
            failed_ = true;
        }
    }

    // An operand that has the axes of the source or the weights, or a bias.
    void add_input(dnnl_alg_kind_t algorithm, int id) {
        if (!problem_.has(id)) return;
        const Tensor& tensor = problem_[id];
        const EpilogueStep step{.operation = Operation::binary, .algorithm = algorithm};
        const int last = dst_.rank - 1;
        if (volume(tensor) == 1) return add(step, id, along_axis(tensor, 0));
        if (problem_.kind() == dnnl_matmul || problem_.kind() == plugdnn_brgemm) {
            const bool varies_along_sum = (id == scales_of(DNNL_ARG_SRC) && tensor.dims[last] > 1) ||
                                          (id == scales_of(DNNL_ARG_WEIGHTS) && tensor.dims[last - 1] > 1);
            failed_ |= varies_along_sum;
            return add(step, id, tensor.rank == dst_.rank ? tensor : along_axis(tensor, last));
        }
        // Elsewhere it has one element for each output channel, perhaps as groups by channels.
        const bool has_groups = tensor.rank > dst_.rank;
        failed_ |= id == scales_of(DNNL_ARG_SRC) || !is_row_major(tensor) ||
                   volume(shape_of(tensor).first(has_groups ? 2 : 1)) != volume(tensor);
        add(step, id, along_axis(tensor, 1));
    }

    Tensor along_axis(const Tensor& elements, int axis) const {
        Index shape;
        shape.fill(1);
        shape[axis] = volume(elements);
        return row_major(Shape(shape.data(), dst_.rank), elements.type);
    }

    void add(EpilogueStep step, int id) {
        if (problem_.has(id)) add(step, id, problem_[id]);
    }

    void add(EpilogueStep step, int id, const Tensor& tensor) {
        const auto row_stride = even_stride(tensor, axes_.rows, 0);
        const bool in_blocks = axes_.crosses_blocks && same_shape(tensor, dst_) && same_layout(tensor, dst_);
        const auto column_stride = in_blocks ? dst_.strides[dst_.block_axes[0]] / dst_.block_sizes[0]
                                             : even_stride(tensor, axes_.columns, axes_.column_block);
        failed_ |= !row_stride || !column_stride || !broadcasts_to_dst(tensor) || !is_loadable(tensor.type) ||
                   bit_width(tensor.type) < 8;
        if (failed_) return;
        step.operand_type = tensor.type;
        step.varies_by_row = *row_stride != 0;
        step.columns = in_blocks             ? Columns::blocked
                       : *column_stride == 0 ? Columns::same
                       : *column_stride == 1 ? Columns::contiguous
                                             : Columns::strided;
        result_.sources_.push_back({result_.steps_.count, problem_.slot(id), tensor,
                                    bytes_of(tensor.type, *row_stride),
                                    bytes_of(tensor.type, *column_stride)});
        // The caller may pass the destination itself for an operand of its shape.
        result_.reads_destination_ |=
            same_shape(tensor, dst_) && bit_width(tensor.type) == bit_width(dst_.type);
        push(step);
    }

    void push(const EpilogueStep& step) {
        failed_ |= result_.steps_.count == EpilogueSteps::capacity;
        if (!failed_) result_.steps_.steps[result_.steps_.count++] = step;
    }

    bool broadcasts_to_dst(const Tensor& tensor) const {
        return is_blocked(tensor) && tensor.rank == dst_.rank &&
               std::equal(tensor.dims, tensor.dims + tensor.rank, dst_.dims,
                          [](Dim own, Dim whole) { return own == whole || own == 1; });
    }

    // The one stride, in elements, that walks the tensor along a set of axes.
    std::optional<Dim> even_stride(const Tensor& tensor, uint32_t axis_set, Dim block) const {
        std::optional<Dim> stride;
        Dim walked = 1;
        for (int axis = dst_.rank - 1; axis >= 0; --axis) {
            if (!(axis_set >> axis & 1) || dst_.dims[axis] == 1) continue;
            const Dim own = tensor.dims[axis] == 1 ? 0 : axis_offset(tensor, axis, 1);
            const Dim last = (block ? std::min(block, dst_.dims[axis]) : dst_.dims[axis]) - 1;
            const Dim tile = tile_extent(tensor, axis);
            if (own != 0 && tile > 1) {
                const bool within_tile = block ? tile % block == 0 : last < tile;
                if (!within_tile || axis_offset(tensor, axis, last) != own * last) return std::nullopt;
            }
            if (own != stride.value_or(own) * walked) return std::nullopt;
            stride = stride.value_or(own);
            walked *= dst_.dims[axis];
        }
        return stride.value_or(0);
    }

    ProblemView problem_;
    EpilogueAxes axes_;
    const Tensor& dst_;
    Epilogue result_;
    bool failed_ = false;
};

std::optional<Epilogue> Epilogue::of(ProblemView problem, EpilogueAxes axes, unsigned parts) {
    return Builder(problem, axes).build(parts);
}

int Epilogue::cost() const {
    int total = 0;
    for (const EpilogueStep& step : steps_.all()) {
        const bool heavy = step.operation == Operation::eltwise && !is_light_activation(step.algorithm);
        total += heavy ? 24 : step.columns == Columns::strided ? 64 : 1;
    }
    return total;
}

std::vector<int> Epilogue::expect_turned_operands() {
    std::vector<int> turned;
    for (const Source& source : sources_) {
        EpilogueStep& step = steps_.steps[source.step];
        if (step.columns != Columns::strided || source.row_stride != bytes_of(step.type())) continue;
        step.columns = Columns::contiguous;
        turned.push_back(source.step);
    }
    return turned;
}

EpilogueOperands Epilogue::locate(const Execution& execution, const Index& origin, Dim row_step) const {
    EpilogueOperands operands; // only those of steps with an operand are set and read
    for (const Source& source : sources_) {
        const Tensor& tensor = source.tensor;
        Dim offset = 0;
        for (int axis = 0; axis < tensor.rank; ++axis)
            if (origin[axis] != 0 && tensor.dims[axis] > 1) offset += axis_offset(tensor, axis, origin[axis]);
        const auto* data = static_cast<const std::byte*>(execution.call().data[source.slot]);
        operands[source.step] = {data + bytes_of(tensor.type, offset), source.row_stride * row_step,
                                 source.column_stride};
    }
    return operands;
}

} // namespace plugdnn::jit

#include "rnn/product.hpp"

namespace plugdnn::jit::rnn {
namespace {

// Of weights as a product sees them.
enum Axis { layer_axis, direction_axis, depth_axis, gate_axis, column_axis };

// The width whose tiles take the busiest member of a team the least time.
int panel_width(Target target, Dim columns, const ProductUse& use) {
    const Dim vectors = ceil_div(columns, target.lanes);
    const auto panel_cycles = [&](Dim width) {
        const Dim tiles = ceil_div(use.rows, most_tile_rows(target, {.columns = int(width) * target.lanes}));
        const auto products = double(use.rows * width), loads = double(use.rows + tiles * width);
        return std::max(products, loads) + .15 * loads;
    };
    const auto cycles = [&](Dim width) {
        Dim most = 0;
        for (int piece = 0; piece < use.team_size; ++piece)
            most = std::max(
                most,
                column_share(vectors, std::lcm<Dim>(width, 16 / target.lanes), use.team_size, piece).size());
        return double(most / width) * panel_cycles(width) + (most % width ? panel_cycles(most % width) : 0);
    };
    Dim best = std::min<Dim>(vectors, 4);
    for (Dim width = best - 1; width >= 2; --width)
        if (cycles(width) < cycles(best)) best = width;
    return int(best) * target.lanes;
}

} // namespace

Product::Product(const Planner& planner, Target target, int id, const ProductUse& use)
    : target_(target), id_(id), backward_(planner.problem().is_backward()) {
    const Tensor& given = planner.problem()[id];
    if (is_any(given)) {
        Tensor chosen = in_panels(oriented(given), target, use);
        if (backward_) chosen = swap_axes(chosen, depth_axis, column_axis);
        planner.choose_layout(id, given.rank == chosen.rank ? chosen : remove_axis(chosen, gate_axis));
    }
    Tensor weights = oriented(given);
    depth_ = weights.dims[depth_axis];
    gates_ = weights.dims[gate_axis];
    columns_ = weights.dims[column_axis];
    if (!reads_in_place(weights, use)) {
        const Tensor packed = in_panels(weights, target, use);
        pack_.emplace(target, weights, packed);
        packed_ = planner.book_scratch(byte_span(packed));
        reads_in_place(weights = packed, use);
    }
    tile_.prefetches = use.rows >= 24 && tile_.b_padded && bytes() / use.team_size > caches().l2 / 2;
    layer_stride_ = bytes_of(weights.type, weights.strides[layer_axis]);
    direction_stride_ = bytes_of(weights.type, weights.strides[direction_axis]);
    gate_stride_ = bytes_of(weights.type, weights.strides[gate_axis]);
}

// A projection gets a gate, and the backward pass swaps inputs and outputs.
Tensor Product::oriented(const Tensor& weights) const {
    const Tensor with_gates = weights.rank == 4 ? insert_axis(weights, gate_axis) : weights;
    return backward_ ? swap_axes(with_gates, depth_axis, column_axis) : with_gates;
}

Tensor Product::in_panels(const Tensor& weights, Target target, const ProductUse& use) const {
    const int group = depth_group(weights.type, best_b_layout(use.row_type, weights.type));
    const std::array<plugdnn::Block, 2> blocks{
        {{column_axis, panel_width(target, weights.dims[column_axis], use)}, {depth_axis, group}}};
    return with_order(weights, {layer_axis, direction_axis, gate_axis, column_axis, depth_axis},
                      std::span(blocks).first(group > 1 ? 2 : 1));
}

// Describes the tile that would read these weights, and says whether that beats packing them.
bool Product::reads_in_place(const Tensor& weights, const ProductUse& use) {
    const auto stride = [&](int axis) { return bytes_of(weights.type, weights.strides[axis]); };
    tile_ = {.a_type = use.row_type, .b_type = weights.type, .batched = backward_};
    tile_.d_type = tile_.sum_type();
    if (weights.block_count > 0) {
        tile_.b_layout = best_b_layout(use.row_type, weights.type);
        const Dim width = weights.block_sizes[0], group = tile_.group();
        const bool is_grouped = weights.block_count == 2 && weights.block_axes[1] == depth_axis;
        if (weights.block_axes[0] != column_axis || width % target_.lanes != 0 || width > 4 * target_.lanes ||
            (group > 1 ? !is_grouped || weights.block_sizes[1] != group : weights.block_count != 1))
            return false;
        tile_.columns = int(width);
        tile_.b_stride = int(b_stride_ = bytes_of(weights.type, width * group));
        tile_.depth_remainder = int(depth_ % group);
        tile_.b_padded = true;
        panel_stride_ = stride(column_axis);
        return stride(depth_axis) == b_stride_ || depth_ <= group;
    }

    // Packing costs about as much as two steps, and pays soonest where it allows dot-product instructions.
    const bool gains_dot_products = best_b_layout(use.row_type, weights.type) == BLayout::grouped;
    if (weights.strides[column_axis] == 1 || columns_ == 1) {
        tile_.columns = panel_width(target_, columns_, use);
        b_stride_ = stride(depth_axis);
        panel_stride_ = bytes_of(weights.type, tile_.columns);
        return use.total_rows <= (gains_dot_products ? 4 : 12);
    }
    tile_.b_layout = BLayout::transposed;
    tile_.columns = target_.avx512() || use.rows == 1 ? 8 : 4;
    b_stride_ = stride(column_axis);
    panel_stride_ = b_stride_ * tile_.columns;
    return weights.strides[depth_axis] == 1 && use.total_rows <= 12;
}

void Product::prepare(std::initializer_list<Dim> row_counts) {
    if (id_ == DNNL_ARG_UNDEF) return;
    if (pack_) pack_->prepare();
    brgemm_ = Brgemm(target_, tile_, columns_);
    for (const Dim rows : row_counts) brgemm_.prepare(rows);
}

const std::byte* Product::pack(const Execution& execution) const {
    if (!pack_) return id_ == DNNL_ARG_UNDEF ? nullptr : execution.data(id_);
    (*pack_)(execution, execution.data(id_), execution.scratch(packed_));
    return execution.scratch(packed_);
}

BrgemmArguments Product::arguments_for(const Block& block, const Rows& from, const Rows& to) const {
    return {.a = from.data,
            .b = block.matrix + block.columns.begin / tile_.columns * panel_stride_,
            .d = to.data + bytes_of(dnnl_f32, block.columns.begin),
            .rows = block.rows,
            .columns = block.columns.size(),
            .depth = depth_,
            .a_row_stride = from.row_stride,
            .b_stride = b_stride_,
            .b_panel_stride = panel_stride_,
            .c_stride = to.row_stride,
            .d_stride = to.row_stride};
}

void Product::multiply(const Block& block, const Rows& from, const Rows& to, bool last_gate_first) const {
    BrgemmArguments call = arguments_for(block, from, to);
    const auto* const b = static_cast<const std::byte*>(call.b);
    auto* const d = static_cast<std::byte*>(call.d);
    Dim calls = block.gates.size();
    // Where the gates follow each other without gaps, one call takes them all.
    if (!last_gate_first && to.gate_stride == bytes_of(dnnl_f32, call.columns) &&
        gate_stride_ * tile_.columns == call.columns * panel_stride_ && call.columns % tile_.columns == 0)
        call.columns *= std::exchange(calls, 1);
    for (Dim turn = 0; turn < calls; ++turn) {
        const Dim gate = last_gate_first ? block.gates.end - 1 - turn : block.gates.begin + turn;
        call.b = b + gate * gate_stride_;
        call.d = d + gate * to.gate_stride;
        if (call.columns == tile_.columns) {
            const Dim onwards = turn + 1 < calls ? gate_stride_ : panel_stride_ - turn * gate_stride_;
            call.prefetch_distance = last_gate_first ? -onwards : onwards;
        }
        brgemm_(call);
    }
}

void Product::multiply_back(const Block& block, const Rows& from, const Rows& to, bool accumulates,
                            Dim last_source) const {
    std::array<BatchOffsets, 4> members{};
    for (Dim gate = block.gates.begin; gate < block.gates.end; ++gate)
        members[gate] = {(gate == gates_ - 1 ? last_source : gate) * from.gate_stride, gate * gate_stride_};

    BrgemmArguments call = arguments_for(block, from, to);
    // Several tiles of rows share a panel only if it stays in the first cache, so they take the gates one by
    // one.
    const bool panel_overflows = bytes_of(tile_.b_type, gates_ * depth_ * tile_.columns) > caches().l1;
    call.batch_size = block.rows > 6 && panel_overflows ? 1 : block.gates.size();
    for (Dim gate = block.gates.begin; gate < block.gates.end; gate += call.batch_size) {
        call.batch = &members[gate];
        call.c = accumulates || gate > block.gates.begin ? call.d : nullptr;
        brgemm_(call);
    }
}

} // namespace plugdnn::jit::rnn

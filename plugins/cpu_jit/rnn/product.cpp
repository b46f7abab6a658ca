#include "rnn/product.hpp"

#include "plan/partition.hpp"

namespace plugdnn::jit::rnn {
namespace {

// Of weights as a product sees them.
enum Axis { layer_axis, direction_axis, depth_axis, gate_axis, column_axis };

constexpr Dim widest_panel = 4; // in vectors
// Packing costs about two steps. It takes longer to pay if it transposes, or where tiles are tall anyway.
constexpr Dim rows_that_repay_packing = 5, rows_that_repay_transposing = 13;
constexpr Dim rows_of_one_tile = 6;

// Pairs of bf16 come apart with less work than single ones widen.
BLayout panel_layout(DataType row_type, DataType weights_type) {
    return weights_type == dnnl_bf16 ? BLayout::grouped : best_b_layout(row_type, weights_type);
}

// The time to bring the weights near is counted apart.
constexpr BrgemmLoads from_first_cache{.from_second_cache = false};

// The width whose tiles take the busiest member of a crew the least time.
int panel_width(const Machine& machine, Dim depth, Dim columns, const ProductUse& use) {
    const Dim vectors = ceil_div(columns, machine.lanes);
    if (machine.amx) return int(std::min<Dim>(vectors * machine.lanes, amx_panel_width));
    const auto cycles_of_panel = [&](Dim width) {
        if (width == 0) return 0.0;
        const BrgemmPrice price(machine, {.columns = int(width) * machine.lanes}, 0, from_first_cache);
        return price(double(use.rows), double(depth)) - price(double(use.rows), double(depth), 1, 0);
    };
    constexpr double clearly_less = .95; // Wide panels take fewer loads than the price shows.
    Dim best = 1;
    double least = HUGE_VAL;
    for (Dim width = std::min(vectors, widest_panel); width >= 2; --width) {
        const GridAxis shared{vectors, std::lcm(width, padded(1) / machine.lanes), use.crew_size};
        Dim most = 0;
        for (int piece = 0; piece < use.crew_size; ++piece) most = std::max(most, shared.share(piece).size());
        const Dim panels = most / width;
        const double cycles = double(panels) * cycles_of_panel(width) + cycles_of_panel(most % width);
        if (cycles >= clearly_less * least) continue;
        least = cycles;
        best = width;
    }
    return int(best) * machine.lanes;
}

} // namespace

bool prefers_amx(DataType type, Dim rows, Dim depth) {
    // Vectors keep up with the cache on a single row of bytes, but not of bf16, which they must convert.
    return rows >= (is_integer(type) ? 2 : 1) && bytes_of(type, depth) >= cache_line;
}

// Its tile is as near to square as the registers allow.
ProductPrice::ProductPrice(const Machine& machine, DataType row_type, DataType weights_type)
    : machine_(machine),
      tile_{.a_type = row_type,
            .b_type = weights_type,
            .b_layout = panel_layout(row_type, weights_type),
            .columns = int(machine.has_many_registers() ? widest_panel : widest_panel - 1) * machine.lanes},
      on_vectors_(machine, tile_, 0, from_first_cache) {
    if (!suits_amx(machine, tile_)) return;
    tile_.form = BrgemmForm::amx;
    on_amx_.emplace(machine, tile_, 0, from_first_cache);
}

double ProductPrice::operator()(Dim rows, Dim depth, Dim columns, Dim resident_bytes) const {
    if (depth * columns == 0) return 0;
    const BrgemmPrice& price = on_amx_ && prefers_amx(tile_.b_type, rows, depth) ? *on_amx_ : on_vectors_;
    const double arithmetic = price(double(rows), double(depth), 1, double(columns) / tile_.columns);

    // Turning round at each end, a walk over the weights finds most of a cache's worth still there.
    constexpr double kept_share = .7;
    const auto beyond = [&](Dim cache) {
        return std::max(1 - kept_share * double(cache) / double(resident_bytes), 0.0);
    };
    const auto& [l1, l2, l3] = machine_.caches;
    const Bandwidths& speeds = machine_.speeds.reading;
    const double reading = double(bytes_of(tile_.b_type, depth * columns)) *
                           ((beyond(l1) - beyond(l2)) / speeds.own_cache +
                            (beyond(l2) - beyond(l3)) / speeds.last_cache + beyond(l3) / speeds.memory);
    constexpr double exposed = .2; // of the shorter job
    return std::max(arithmetic, reading) + exposed * std::min(arithmetic, reading);
}

Product::Product(const Planner& planner, Restaging& restaging, const Machine& machine, int id,
                 const ProductUse& use)
    : machine_(machine), id_(id), crew_size_(use.crew_size), backward_(planner.problem().is_backward()) {
    // Training changes its weights between calls, so a layout of our own would only cost the user a reorder.
    const Tensor& given = planner.problem()[id];
    if (planner.problem().is_training()) planner.choose_layout(id, with_inputs_innermost(given));

    Tensor weights = oriented(given);
    depth_ = weights.dims[depth_axis];
    gates_ = weights.dims[gate_axis];
    columns_ = weights.dims[column_axis];
    tile_ = {.a_type = use.row_type, .b_type = weights.type, .batched = backward_};
    tile_.d_type = tile_.sum_type();
    const auto is_contiguous = [&](int axis) {
        return weights.strides[axis] == 1 || weights.dims[axis] == 1;
    };
    transposes_ = !is_contiguous(column_axis);
    const bool is_plain = is_strided(weights) && (!transposes_ || is_contiguous(depth_axis));
    const bool is_readable = is_plain ? read_plain(weights, use) : read_panels(weights);
    // Each crew packs a copy of its own, unless so many copies would crowd the last cache.
    const int crews = use.seats / use.crew_size;
    packs_ = !is_readable && is_plain && (crews - 1) * bytes() <= machine.caches.l3;
    if (!is_readable && !packs_) {
        weights = in_panels(weights, use);
        restaging.require(id, as_given(weights, given.rank));
        read_panels(weights);
    }
    const auto stride = [&](int axis) { return bytes_of(weights.type, weights.strides[axis]); };
    given_ = {stride(layer_axis), stride(direction_axis), stride(depth_axis), stride(gate_axis),
              stride(column_axis)};
    if (packs_) {
        read_panels(in_panels(weights, use));
        packed_ = planner.book_scratch_per_worker(gates_ * gate_stride_, crews);
    }
    if (suits_amx(machine, tile_) && prefers_amx(tile_.b_type, use.rows, depth_)) {
        tile_.form = BrgemmForm::amx;
        if (use.rows <= amx_tile_rows) tile_.fetch = Fetch::stream;
    }
}

// A projection gets a gate, and the backward pass swaps inputs and outputs.
Tensor Product::oriented(const Tensor& weights) const {
    const Tensor with_gates = weights.rank == 4 ? insert_axis(weights, gate_axis) : weights;
    return backward_ ? swap_axes(with_gates, depth_axis, column_axis) : with_gates;
}

Tensor Product::as_given(const Tensor& oriented, int rank) const {
    const Tensor with_gates = backward_ ? swap_axes(oriented, depth_axis, column_axis) : oriented;
    return rank == 4 ? remove_axis(with_gates, gate_axis) : with_gates;
}

Tensor Product::in_panels(const Tensor& weights, const ProductUse& use) const {
    const int group = depth_group(weights.type, panel_layout(use.row_type, weights.type));
    const std::array<plugdnn::Block, 2> blocks{
        {{column_axis, panel_width(machine_, depth_, columns_, use)}, {depth_axis, group}}};
    return with_order(weights, {layer_axis, direction_axis, gate_axis, column_axis, depth_axis},
                      std::span(blocks).first(group > 1 ? 2 : 1));
}

// Sets the tile up for weights in panels of any width that it can take, or returns false.
bool Product::read_panels(const Tensor& weights) {
    tile_.b_layout = panel_layout(tile_.a_type, weights.type);
    const Dim width = weights.block_sizes[0], group = tile_.group();
    const bool has_groups =
        weights.block_count == 2 && weights.block_axes[1] == depth_axis && weights.block_sizes[1] == group;
    if (!(group > 1 ? has_groups : weights.block_count == 1) || weights.block_axes[0] != column_axis ||
        width % machine_.lanes != 0 || width > widest_panel * machine_.lanes ||
        (depth_ > group && weights.strides[depth_axis] != width * group))
        return false;
    tile_.columns = int(width);
    tile_.b_stride = int(b_stride_ = bytes_of(weights.type, width * group));
    tile_.depth_remainder = int(depth_ % group);
    tile_.b_padded = true;
    panel_stride_ = bytes_of(weights.type, weights.strides[column_axis]);
    gate_stride_ = bytes_of(weights.type, weights.strides[gate_axis]);
    return true;
}

// Sets the tile up to read strided weights in place, unless packing them pays.
bool Product::read_plain(const Tensor& weights, const ProductUse& use) {
    if (use.total_rows >= (transposes_ || machine_.has_many_registers() ? rows_that_repay_transposing
                                                                        : rows_that_repay_packing))
        return false;
    if (transposes_) {
        tile_.b_layout = BLayout::transposed;
        // Each dot product takes a register.
        tile_.columns = machine_.has_many_registers() || use.rows == 1 ? 8 : 4;
    } else {
        // A single row takes long runs, since the rows of the weights are far apart.
        const int widest = 2 * int{widest_panel} * machine_.lanes;
        tile_.columns = use.rows == 1 && columns_ % (Dim{widest} * use.crew_size) == 0
                            ? widest
                            : panel_width(machine_, depth_, columns_, use);
    }
    b_stride_ = bytes_of(weights.type, weights.strides[transposes_ ? column_axis : depth_axis]);
    panel_stride_ = transposes_ ? b_stride_ * tile_.columns : bytes_of(weights.type, tile_.columns);
    gate_stride_ = bytes_of(weights.type, weights.strides[gate_axis]);
    return true;
}

void Product::prepare(std::initializer_list<Dim> row_counts) {
    if (id_ == DNNL_ARG_UNDEF) return;
    if (packs_)
        packer_ = Packer(machine_, {tile_.b_type, tile_.b_type, transposes_, tile_.group(), tile_.columns});
    common_ = {.depth = depth_, .b_stride = b_stride_, .b_panel_stride = panel_stride_};
    brgemm_ = BareBrgemm(machine_, tile_, columns_);
    for (const Dim rows : row_counts) brgemm_.prepare(rows);
}

const std::byte* Product::given_matrix(const Execution& execution, const Owner& owner) const {
    return execution.data(id_) + owner.layer * given_.layer + owner.direction * given_.direction;
}

const std::byte* Product::matrix(const Execution& execution, const Owner& owner) const {
    if (id_ == DNNL_ARG_UNDEF) return nullptr;
    return packs_ ? execution.scratch(packed_, owner.seat / crew_size_) : given_matrix(execution, owner);
}

void Product::pack(const Execution& execution, const Owner& owner, Range columns) const {
    if (!packs_ || columns.size() == 0) return;
    const std::byte* from = given_matrix(execution, owner) + columns.begin * given_.column;
    std::byte* to =
        execution.scratch(packed_, owner.seat / crew_size_) + columns.begin / tile_.columns * panel_stride_;
    for (Dim gate = 0; gate < gates_; ++gate)
        packer_({from + gate * given_.gate, to + gate * gate_stride_, depth_, columns.size(),
                 transposes_ ? given_.column : given_.depth, b_stride_, panel_stride_});
}

// Copying the arguments is quicker than clearing them, which counts in a step of a few tens of nanoseconds.
inline BrgemmArguments Product::call_for(const Block& block, const Rows& from, const Rows& to) const {
    BrgemmArguments call = common_;
    call.a = from.data;
    call.b = block.matrix + block.columns.begin / tile_.columns * panel_stride_;
    call.d = to.data + bytes_of(dnnl_f32, block.columns.begin);
    call.rows = block.rows;
    call.columns = block.columns.size();
    call.a_row_stride = from.row_stride;
    call.c_stride = call.d_stride = to.row_stride;
    return call;
}

void Product::multiply(const Block& block, const Rows& from, const Rows& to, bool last_gate_first) const {
    Dim columns = block.columns.size(), calls = block.gates.size();
    // Where the gates follow each other without gaps, one call takes them all.
    if (!last_gate_first && to.gate_stride == bytes_of(dnnl_f32, columns) &&
        gate_stride_ * tile_.columns == columns * panel_stride_ && columns % tile_.columns == 0)
        columns *= std::exchange(calls, 1);
    for (Dim turn = 0; turn < calls; ++turn) {
        const Dim gate = last_gate_first ? block.gates.end - 1 - turn : block.gates.begin + turn;
        BrgemmArguments call = call_for({block.matrix + gate * gate_stride_, block.rows, block.columns}, from,
                                        {to.gate(gate), 0, to.row_stride});
        call.columns = columns;
        brgemm_.consume(call);
    }
}

void Product::multiply_back(const Block& block, const Rows& from, const Rows& to, bool accumulates,
                            Dim last_source) const {
    std::array<BatchOffsets, 4> members{};
    for (Dim gate = block.gates.begin; gate < block.gates.end; ++gate)
        members[gate] = {(gate == gates_ - 1 ? last_source : gate) * from.gate_stride, gate * gate_stride_};
    // Several tiles of rows share a panel only if it stays in the first cache, so they take the gates one by
    // one.
    const bool takes_turns = block.rows > rows_of_one_tile &&
                             bytes_of(tile_.b_type, gates_ * depth_ * tile_.columns) > machine_.caches.l1;
    const Dim together = takes_turns ? 1 : block.gates.size();
    for (Dim gate = block.gates.begin; gate < block.gates.end; gate += together) {
        BrgemmArguments call = call_for(block, from, to);
        call.batch = &members[gate];
        call.batch_size = together;
        if (accumulates || gate > block.gates.begin) call.c = call.d;
        brgemm_.consume(call);
    }
}

} // namespace plugdnn::jit::rnn

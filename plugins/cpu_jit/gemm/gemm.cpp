#include "gemm/gemm.hpp"

#include <bit>
#include <tuple>
#include <utility>

#include "plan/caches.hpp"

namespace plugdnn::jit {

Gemm::Gemm(const Machine& machine, const GemmProblem& problem, Epilogue epilogue)
    : machine_(machine), problem_(problem), epilogue_(std::move(epilogue)) {
    if (problem.m == 0 || problem.n == 0 || problem.batch() == 0) return;
    // The stride of an axis of one element means nothing.
    if (problem_.k == 1 || problem_.k == 0) problem_.a.column_stride = 1;
    if (problem_.n == 1 && problem_.b.row_stride != 1) problem_.b.column_stride = 1;
    if (problem_.transposes_c())
        for (const int step : epilogue_.expect_turned_operands()) turned_operands_.push_back({step});
    constexpr int turning_cost = 6;
    blocking_ =
        choose_blocking(machine, problem_, epilogue_.cost() + turning_cost * int(turned_operands_.size()));
    lay_out_scratch();
}

void Gemm::lay_out_scratch() {
    const BrgemmTile& tile = blocking_.tile;
    const GemmBox& block = blocking_.block;
    const auto reserve = [&](Dim bytes) {
        return std::exchange(worker_bytes_, worker_bytes_ + round_up(bytes, cache_line));
    };
    const auto row_major = [&](DataType type, Dim rows, Dim columns) {
        const Dim stride = spread_stride(bytes_of(type, round_up(columns, machine_.lanes)));
        return Buffer{reserve(rows * stride), stride, bytes_of(type, machine_.lanes)};
    };
    if (blocking_.packs_a) packed_a_ = row_major(tile.a_storage(), block.rows, block.depth);
    if (blocking_.packs_b && tile.b_layout == BLayout::transposed) {
        packed_b_ = row_major(tile.b_type, block.columns, block.depth);
    } else if (blocking_.packs_b) {
        const Dim panel = spread_stride(ceil_div(block.depth, tile.group()) * tile.b_stride);
        packed_b_ = {reserve(block.columns / tile.columns * panel), tile.b_stride, panel};
    }

    if (tile.copies_b()) b_copy_ = {reserve(b_copy_bytes(machine_, tile, block.depth))};

    if (problem_.transposes_c()) turned_c_ = row_major(problem_.c.type, block.rows, block.columns);
    for (TurnedOperand& operand : turned_operands_)
        operand.copy = row_major(type_of(operand), block.rows, block.columns);
    if (tile.takes_a_groups()) {
        const Dim stride = block.rows * Dim{sizeof(AGroup)};
        a_groups_ = {reserve(block.depth / problem_.quantization_depth() * stride), stride};
    }
    if (tile.has_a_sums) a_sums_ = {reserve(bytes_of(dnnl_s32, block.rows))};

    const bool splits_depth = blocking_.depth_parts() > 1;
    if (splits_depth)
        shared_bytes_ = bytes_of(dnnl_f32, blocking_.depth_parts() * problem_.m * problem_.part_columns());

    // A core's prefetcher takes lines far beyond its own, so the few rows of sums that it keeps returning to
    // must lie apart from those of other cores.
    constexpr Dim prefetcher_reach = 64 << 10, few_rows = 18, shallow = 128;
    const bool has_neighbours =
        blocking_.workers > 1 && (splits_depth || blocking_.tasks[along::columns].parts > 1);
    const bool result_holds_sums = splits_depth || (problem_.c.type == problem_.sum_type() &&
                                                    !epilogue_.reads_destination() && !turned_c_);
    if (block.depth < blocking_.tasks[along::depth].longest() &&
        (!result_holds_sums || (has_neighbours && block.depth <= shallow && block.rows <= few_rows)))
        partial_ = row_major(dnnl_f32, blocking_.tasks[along::rows].longest(), block.columns);
    if (worker_bytes_ > 0 && blocking_.workers > 1) reserve(prefetcher_reach);
}

void Gemm::describe_calls() {
    const BrgemmTile& tile = blocking_.tile;
    const auto& [a, b, c] = std::tie(problem_.a, problem_.b, problem_.c);
    const bool transposed = tile.b_layout == BLayout::transposed;
    common_.a_row_stride = packed_a_ ? packed_a_.stride : bytes_of(a.type, a.row_stride);
    common_.a_step = bytes_of(tile.a_storage(), packed_a_ ? 1 : a.column_stride);
    common_.d_stride = bytes_of(c.type, c.row_stride);
    common_.b_stride = packed_b_       ? packed_b_.stride
                       : b.is_packed() ? tile.b_stride
                                       : bytes_of(b.type, transposed ? b.column_stride : b.row_stride);
    common_.b_panel_stride = transposed  ? common_.b_stride * tile.columns
                             : packed_b_ ? packed_b_.panel_stride
                                         : bytes_of(b.type, b.is_packed() ? b.panel_stride : tile.columns);

    const Dim group = problem_.quantization_depth();
    const auto rows_of = [&](const GemmProblem::Quantization& kind) {
        if (kind.depth == 0) return GroupRows{};
        return GroupRows{bytes_of(kind.type, kind.per_column ? problem_.n : 1),
                         std::countr_zero(size_t(kind.depth / group))};
    };
    common_.b_scale_rows = rows_of(problem_.b_scales);
    common_.b_zero_point_rows = rows_of(problem_.b_zero_points);
    common_.a_groups_stride = a_groups_.stride;
    for (Dim depth = 0; group > 0 && depth < blocking_.block.depth; depth += group)
        quantization_groups_.push_back(
            {depth * common_.a_step,
             transposed ? bytes_of(b.type, depth) : depth / tile.group() * common_.b_stride});
    common_.batch = quantization_groups_.data();
}

Gemm::Kernels Gemm::kernels_for(BrgemmTile tile) const {
    Kernels kernels;
    tile.d_type = problem_.sum_type();
    if (blocking_.block.depth < problem_.k || blocking_.depth_parts() > 1)
        kernels.summing = {machine_, tile, problem_.n};
    tile.d_type = problem_.c.type;
    tile.epilogue = epilogue_.steps();
    kernels.finishing = {machine_, tile, problem_.n};
    return kernels;
}

void Gemm::prepare() {
    if (blocking_.workers == 0) return;
    describe_calls();
    BrgemmTile tile = blocking_.tile;
    if (packed_a_) {
        a_packer_ = Packer(
            machine_, {problem_.a.type, tile.a_storage(), problem_.a.column_stride != 1, 1, machine_.lanes,
                       tile.a_widened, problem_.a.type == tile.a_storage(), tile.has_interleaved_a()});
    }
    if (packed_b_ && tile.b_layout == BLayout::transposed) {
        b_packer_ = Packer(machine_, {tile.b_type, tile.b_type, true, 1, machine_.lanes});
    } else if (packed_b_) {
        b_packer_ = Packer(machine_, {problem_.b.type, tile.b_type, problem_.b.column_stride != 1,
                                      tile.group(), tile.columns});
    }

    const auto turner = [&](DataType type) {
        return Packer(machine_,
                      {.from = type, .to = type, .transposed = true, .width = machine_.lanes, .exact = true});
    };
    if (turned_c_) c_turner_ = turner(problem_.c.type);
    for (TurnedOperand& operand : turned_operands_) operand.turner = turner(type_of(operand));

    if (a_sums_ || a_groups_) {
        const DataType type = tile.a_type == dnnl_bf16 ? dnnl_bf16
                              : tile.a_type == dnnl_u8 ? dnnl_s8
                                                       : dnnl_u8;
        row_summer_ =
            BareBrgemm(machine_, {tile.a_type, type, tile.product_type(), BLayout::transposed, 1}, 1);
        row_summer_.prepare_for_any_rows();
        constexpr uint16_t bf16_one = 0x3f80, two_ones = 0x0101;
        ones_.assign(blocking_.block.depth, type == dnnl_bf16 ? bf16_one : two_ones);
    }

    usual_ = kernels_for(tile);
    const GridAxis& rows = blocking_.tasks[along::rows];
    for (Brgemm* kernel : {&usual_.summing, &usual_.finishing}) {
        for (Dim part = 0; part < rows.parts; ++part) {
            kernel->prepare(std::min(rows.share(part).size(), blocking_.block.rows));
            kernel->prepare(rows.share(part).size() % blocking_.block.rows);
        }
    }
    if (blocking_.depth_parts() > 1) usual_.finishing.prepare(problem_.m);
    tile.a_may_be_infinite = true;
    if (a_groups_ && !tile.has_integer_groups())
        for_infinities_ = std::make_unique<Kernels>(kernels_for(tile));

    const GemmBox& block = blocking_.block;
    if (block.rows >= problem_.m && block.columns >= problem_.n && block.depth >= problem_.k &&
        scratch_bytes() == 0 && blocking_.tasks.pieces() == blocking_.tasks[along::batch].parts &&
        !problem_.is_quantized() && !problem_.accumulates) {
        common_.rows = problem_.m;
        common_.columns = problem_.n;
        common_.depth = problem_.k;
        whole_ = usual_.finishing.resolve(common_);
    }
}

} // namespace plugdnn::jit

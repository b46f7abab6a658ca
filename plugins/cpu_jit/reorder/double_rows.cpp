// The copy of rows for integers that f32 would round.

#include "math/doubles.hpp"
#include "reorder/tiles.hpp"

namespace plugdnn::jit {
namespace {

void copy_row(Isa isa, const CopyTile& tile, const MoveArguments& call,
              const PerBuffer<const std::byte*>& row) {
    constexpr Dim longest = 512;
    const Dim length = tile.vectors < 0 ? call.counts[0] : tile.vectors * isa.lanes + tile.tail;
    alignas(cache_line) std::array<double, longest> values, others;
    for (Dim start = 0; start < length; start += longest) {
        const Lines lines{isa, std::min(longest, length - start)};
        const auto place = [&](int each) {
            return row[each] + (tile.varies[each] ? bytes_of(tile.types[each], start) : 0);
        };
        const auto load = [&](int each, double* into) {
            lines.load(tile.types[each], place(each), tile.varies[each] ? bytes_of(tile.types[each]) : 0,
                       into);
        };
        const auto apply = [&](int each, dnnl_alg_kind_t algorithm) {
            if (!tile.types[each]) return;
            load(each, others.data());
            lines.combine(algorithm, values.data(), others.data(), values.data());
        };
        load(buffer::from, values.data());
        apply(buffer::from_zero_points, dnnl_binary_sub);
        apply(buffer::from_scales, dnnl_binary_mul);
        if (tile.sums) {
            load(buffer::to, others.data());
            lines.activate(dnnl_eltwise_linear, 1, -call.sum_zero_point, others.data(), others.data());
            lines.activate(dnnl_eltwise_linear, call.sum_scale, 0, others.data(), others.data());
            lines.combine(dnnl_binary_add, values.data(), others.data(), values.data());
        }
        apply(buffer::to_scales, dnnl_binary_div);
        apply(buffer::to_zero_points, dnnl_binary_add);
        lines.store(tile.types[buffer::to], const_cast<std::byte*>(place(buffer::to)),
                    bytes_of(tile.types[buffer::to]), values.data());
    }
}

void copy_rows(Isa isa, const CopyTile& tile, const MoveArguments& call, PerBuffer<const std::byte*> row,
               int loop) {
    if (loop == 0) return copy_row(isa, tile, call, row);
    for (Dim turn = 0; turn < call.counts[loop]; ++turn) {
        copy_rows(isa, tile, call, row, loop - 1);
        for (int each = 0; each < buffer::count; ++each) row[each] += call.strides[loop][each];
    }
}

} // namespace

void copy_in_doubles(Isa isa, const CopyTile& tile, const MoveArguments& call) {
    copy_rows(isa, tile, call, call.data, MoveArguments::depth - 1);
}

} // namespace plugdnn::jit

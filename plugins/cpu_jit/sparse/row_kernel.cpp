#include "sparse/row_kernel.hpp"

#include <algorithm>

#include "epilogue/apply.hpp"
#include "vector/vector.hpp"

namespace plugdnn::jit {
namespace {

using Arguments = SparseArguments;

std::vector<Vec> sum_row(const SparseTile& tile, const Int& row, const Tail& tail) {
    const int vectors = int(ceil_div(tile.columns, lanes()));
    // A narrow strip takes several entries at once, so that no sum waits for the one before.
    const int ways = std::clamp(8 / vectors, 1, 4);
    std::vector<Vec> sums(size_t(ways) * vectors);
    for (Vec& sum : sums) sum = 0.f;

    Int entry = argument(&Arguments::starts);
    const Int end = load_int(dnnl_s32, at(entry, row, 4, 4));
    entry = load_int(dnnl_s32, at(entry, row, 4));
    const Int values = argument(&Arguments::values), indices = argument(&Arguments::indices);
    const Int dense = argument(&Arguments::dense), stride = argument(&Arguments::dense_stride);
    const auto add_entries = [&](int count) {
        const int size = int(bytes_of(tile.value_type));
        for (int way = 0; way < count; ++way) {
            const Int line = load_int(dnnl_s32, at(indices, entry, 4, Dim{4} * way)) * stride + dense;
            const Vec factor = broadcast(tile.value_type, at(values, entry, size, Dim{size} * way));
            for (int vector = 0; vector < vectors; ++vector) {
                const Address part = at(line, bytes_of(tile.dense_type, Dim{vector} * lanes()));
                sums[way * vectors + vector].add_product(
                    factor, tile.columns == 1       ? broadcast(tile.dense_type, part)
                            : vector + 1 == vectors ? operand(tile.dense_type, part, tail)
                                                    : operand(tile.dense_type, part));
            }
        }
        entry += count;
    };
    if (ways > 1) loop_while(entry <= end - ways, [&] { add_entries(ways); });
    loop_while(entry < end, [&] { add_entries(1); });
    for (; std::ssize(sums) > vectors; sums.pop_back()) sums[(sums.size() - 1) % vectors] += sums.back();
    return sums;
}

} // namespace

void generate_sparse_rows(const SparseTile& tile) {
    const Tail tail = tile.columns % lanes() == 0 ? Tail() : Tail(tile.columns % lanes());
    Int row = argument(&Arguments::first_row);
    loop_while(row < argument(&Arguments::end_row), [&] {
        std::vector<Vec> sums = sum_row(tile, row, tail);
        const Int result = row * argument(&Arguments::result_stride) + argument(&Arguments::result);
        finish_block(tile.epilogue, {sums, int(sums.size()), tail},
                     {argument(&Arguments::operands), row, argument(&Arguments::column)}, tile.result_type,
                     result, 0);
        row += 1;
    });
}

} // namespace plugdnn::jit

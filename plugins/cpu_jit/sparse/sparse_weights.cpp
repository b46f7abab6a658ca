#include "sparse/sparse_weights.hpp"

#include <immintrin.h>

#include <ranges>
#include <utility>

#include "plan/cycles.hpp"

namespace plugdnn::jit {
namespace {

constexpr double cycles_to_sort = 6, cycles_to_scatter = 1.6; // an entry

// Each part keeps a number for every column, which its entries must repay.
int parts_for(const Machine& machine, const Tensor& matrix, double cycles_of_entry) {
    const Dim entries = nonzeros_of(matrix);
    const int worth = workers_worth(machine, cycles_of_entry * double(entries), Sharing::input);
    return int(std::clamp<Dim>(4 * entries / matrix.dims[1], 1, worth));
}

template <DataType type>
[[gnu::target("f16c")]] inline float element(const void* data, Dim place) {
    if (type == dnnl_f32) return static_cast<const float*>(data)[place];
    const uint16_t bits = static_cast<const uint16_t*>(data)[place];
    return type == dnnl_f16 ? _cvtsh_ss(bits) : std::bit_cast<float>(uint32_t{bits} << 16);
}

} // namespace

Range Entries::balanced_rows(Dim rows, Dim parts, Dim index) const {
    if (parts == 1) return {0, rows};
    const auto weight = [&](Dim row) { return starts[row] - starts[0] + 4 * row; };
    const auto row_at = [&](Dim goal) {
        const auto all = std::views::iota(Dim{0}, rows + 1);
        return *std::ranges::partition_point(all, [&](Dim row) { return weight(row) < goal; });
    };
    const Range share = even_share(weight(rows), parts, index);
    return {row_at(share.begin), row_at(share.end)};
}

Transposition::Transposition(const Planner& planner, const Machine& machine)
    : matrix_(planner.problem()[DNNL_ARG_WEIGHTS]), parts_(parts_for(machine, matrix_, cycles_to_sort)) {
    const Dim entries = nonzeros_of(matrix_), columns = matrix_.dims[1];
    parts_ = int(std::clamp<Dim>(entries / (4 * columns), 1, parts_)); // One thread adds up their counts.
    values_ = planner.book_scratch(bytes_of(matrix_.type, entries));
    indices_ = planner.book_scratch(bytes_of(dnnl_s32, entries));
    starts_ = planner.book_scratch(bytes_of(dnnl_s32, columns + 1));
    cursors_ = planner.book_scratch_per_worker(bytes_of(dnnl_s32, columns), parts_);
    cycles = cycles_to_sort * double(entries) / parts_ + double(matrix_.dims[0] + parts_ * columns);
}

template <class Bits>
void Transposition::place(const Execution& execution, const Entries& weights, int part) const {
    auto* const cursors = execution.scratch<int32_t>(cursors_, part);
    auto* const indices = execution.scratch<int32_t>(indices_);
    auto* const values = execution.scratch<Bits>(values_);
    for (auto [row, last] = weights.balanced_rows(matrix_.dims[0], parts_, part); row < last; ++row) {
        for (Dim entry = weights.starts[row], end = weights.starts[row + 1]; entry < end; ++entry) {
            const int32_t slot = cursors[weights.indices[entry]]++;
            indices[slot] = int32_t(row);
            values[slot] = static_cast<const Bits*>(weights.values)[entry];
        }
    }
}

Entries Transposition::operator()(const Execution& execution, const Entries& weights) const {
    const Dim columns = matrix_.dims[1];
    parallel_for(execution, parts_, parts_, [&](Dim part, int) {
        auto* const counts = execution.scratch<int32_t>(cursors_, int(part));
        const Range rows = weights.balanced_rows(matrix_.dims[0], parts_, part);
        std::fill_n(counts, columns, 0);
        for (Dim entry = weights.starts[rows.begin], end = weights.starts[rows.end]; entry < end; ++entry)
            ++counts[weights.indices[entry]];
    });
    auto* const starts = execution.scratch<int32_t>(starts_);
    int32_t total = 0;
    for (Dim column = 0; column < columns; ++column) {
        starts[column] = total;
        for (int part = 0; part < parts_; ++part) {
            const int32_t count = std::exchange(execution.scratch<int32_t>(cursors_, part)[column], total);
            total += count;
        }
    }
    starts[columns] = total;
    parallel_for(execution, parts_, parts_, [&](Dim part, int) {
        matrix_.type == dnnl_f32 ? place<uint32_t>(execution, weights, int(part))
                                 : place<uint16_t>(execution, weights, int(part));
    });
    return {execution.scratch(values_), execution.scratch<int32_t>(indices_), starts};
}

// The other way also pays for each column, in the sort and in the kernel.
bool Scattering::suits(ProblemView problem) {
    constexpr double cycles_of_column = 30, cycles_of_row = 10;
    const Tensor &source = problem[DNNL_ARG_SRC], &weights = problem[DNNL_ARG_WEIGHTS];
    const auto entries = double(nonzeros_of(weights)), rows = double(source.dims[0]);
    const auto depth = double(weights.dims[0]), columns = double(weights.dims[1]);
    return is_sparse(weights) && source.block_count == 0 && source.dims[0] <= 16 &&
           rows * (cycles_to_scatter * entries + cycles_of_row * depth + columns / 2) <
               (cycles_to_sort + 2) * entries + cycles_of_row * depth + cycles_of_column * columns;
}

Scattering::Scattering(const Planner& planner, const Machine& machine)
    : source_(planner.problem()[DNNL_ARG_SRC]), type_(planner.problem()[DNNL_ARG_WEIGHTS].type) {
    const Tensor& weights = planner.problem()[DNNL_ARG_WEIGHTS];
    const Dim rows = source_.dims[0], columns = weights.dims[1];
    parts_ = parts_for(machine, weights, double(rows) * cycles_to_scatter);
    // A worker's rows lie together, apart from those of others.
    sums = row_major({parts_ * rows, round_up(columns, cache_line)}, dnnl_f32);
    sums_slot = planner.book_scratch(byte_span(sums));
    cycles = double(rows) * (cycles_to_scatter * double(nonzeros_of(weights)) / parts_ + double(columns) / 8);
    ones_.assign(parts_ * rows, 1);
    for (Dim row = 0; row <= rows; ++row) starts_.push_back(int32_t(row * parts_));
    for (Dim entry = 0; entry < parts_ * rows; ++entry)
        indices_.push_back(int32_t(entry % parts_ * rows + entry / parts_));
}

template <DataType type>
void Scattering::add(const Execution& execution, const Entries& weights, int part) const {
    const auto [values, indices, starts] = weights;
    const Range depth = weights.balanced_rows(source_.dims[1], parts_, part);
    const std::byte* const source = execution.data(DNNL_ARG_SRC);
    for (Dim row = 0; row < source_.dims[0]; ++row) {
        float* const line =
            execution.scratch<float>(sums_slot) + (part * source_.dims[0] + row) * sums.dims[1];
        std::fill_n(line, sums.dims[1], 0.F);
        for (Dim k = depth.begin; k < depth.end; ++k) {
            const Dim place = row * source_.strides[0] + k * source_.strides[1];
            const float factor = source_.type == dnnl_f32   ? element<dnnl_f32>(source, place)
                                 : source_.type == dnnl_f16 ? element<dnnl_f16>(source, place)
                                                            : element<dnnl_bf16>(source, place);
            for (Dim entry = starts[k], end = starts[k + 1]; entry < end; ++entry)
                line[indices[entry]] += factor * element<type>(values, entry);
        }
    }
}

Entries Scattering::operator()(const Execution& execution, const Entries& weights) const {
    const auto add_part = type_ == dnnl_f32   ? &Scattering::add<dnnl_f32>
                          : type_ == dnnl_f16 ? &Scattering::add<dnnl_f16>
                                              : &Scattering::add<dnnl_bf16>;
    parallel_for(execution, parts_, parts_,
                 [&](Dim part, int) { (this->*add_part)(execution, weights, int(part)); });
    return {ones_.data(), indices_.data(), starts_.data()};
}

} // namespace plugdnn::jit

// The data of sparse and packed tensors. Every index comes from the application, so none is used unchecked.
#pragma once

#include <cstring>
#include <functional>
#include <plugdnn/sdk/encodings.hpp>
#include <plugdnn/sdk/parallel.hpp>
#include <plugdnn/sdk/values.hpp>
#include <vector>

namespace plugdnn {

using EncodedBuffers = std::array<void*, 3>;

inline EncodedBuffers buffers_of(const Execution& execution, int id) {
    return {execution.data(id), execution.data(id + 1), execution.data(id + 2)};
}

// A matrix in CSR or COO, row by row.
class SparseRows {
public:
    static size_t scratch_bytes(const Tensor& tensor) {
        return encoding_of(tensor) == dnnl_coo ? bytes_of(dnnl_s32, tensor.dims[0] + 1) : 0;
    }

    // Both throw unless every index is in range. The first checks them on the execution's threads.
    SparseRows(const Execution& execution, int id, int32_t* scratch)
        : SparseRows(Unchecked{}, execution.problem()[id], buffers_of(execution, id), scratch) {
        constexpr double seconds_per_index = 1e-10;
        const int parts = workers_for(seconds_per_index * double(capacity_ + rows_), execution.threads());
        std::atomic<bool> is_valid = true;
        parallel_for(execution, parts, parts, [&](Dim part, int) {
            if (!check_part(part, parts)) is_valid = false;
        });
        if (!is_valid) throw_fault();
    }
    SparseRows(const Tensor& tensor, const EncodedBuffers& buffers, int32_t* scratch)
        : SparseRows(Unchecked{}, tensor, buffers, scratch) {
        if (!check_part(0, 1)) throw_fault();
    }

    // For a caller that needs no rows.
    static void check(const Tensor& tensor, const EncodedBuffers& buffers) {
        SparseRows(tensor, buffers, nullptr);
    }

    Range entries_of(Dim row) const { return {starts[row], starts[row + 1]}; }

    const void* values;
    const int32_t* columns;
    const int32_t* starts; // of each row, and of the one after the last

private:
    struct Unchecked {};

    SparseRows(Unchecked /*unused*/, const Tensor& tensor, const EncodedBuffers& buffers, int32_t* scratch)
        : values(buffers[0]),
          rows_(tensor.dims[0]),
          width_(tensor.dims[1]),
          capacity_(nonzeros_of(tensor)),
          is_coo_(encoding_of(tensor) == dnnl_coo),
          row_indices_(static_cast<const int32_t*>(buffers[1])),
          found_starts_(scratch) {
        columns = static_cast<const int32_t*>(buffers[is_coo_ ? 2 : 1]);
        starts = is_coo_ ? scratch : static_cast<const int32_t*>(buffers[2]);
    }

    // Whether `number(i)` is negative anywhere. Blocks of a fixed size let the compiler use vectors.
    template <class Number>
    static bool has_negative(Range range, const Number& number) {
        constexpr int block = 32;
        std::array<int32_t, block> signs{};
        Dim i = range.begin;
        for (; i + block <= range.end; i += block) {
#pragma GCC unroll 8
            for (int lane = 0; lane < block; ++lane) signs[lane] |= number(i + lane);
        }
        for (; i < range.end; ++i) signs[0] |= number(i);
        return std::accumulate(signs.begin(), signs.end(), 0, std::bit_or()) < 0;
    }
    static bool are_below(const int32_t* indices, Range range, Dim limit) {
        const auto highest = uint32_t(limit - 1);
        return !has_negative(range, [=](Dim i) { return indices[i] | int32_t(highest - indices[i]); });
    }
    static bool ascend(const int32_t* indices, Range range) {
        return !has_negative({range.begin + 1, range.end},
                             [=](Dim i) { return -int32_t(indices[i] < indices[i - 1]); });
    }

    bool check_part(Dim part, Dim parts) const {
        const Range used = is_coo_ ? Range{0, capacity_} : Range{starts[0], starts[rows_]};
        if (used.begin < 0 || used.end > capacity_ || used.size() < 0) return false;
        const Range entries = even_share(used.size(), parts, part), rows = even_share(rows_ + 1, parts, part);
        if (!are_below(columns + used.begin, entries, width_)) return false;
        if (!is_coo_) return ascend(starts, {std::max<Dim>(rows.begin - 1, 0), rows.end});
        if (!are_below(row_indices_, entries, rows_) ||
            !ascend(row_indices_, {std::max<Dim>(entries.begin - 1, 0), entries.end}))
            return false;
        if (found_starts_) find_starts(rows);
        return true;
    }

    // Other parts may yet turn out to be unsorted. These searches then give nonsense, but stay in range.
    void find_starts(Range rows) const {
        Dim entry = 0;
        for (Dim row = rows.begin; row < rows.end; ++row) {
            const auto is_before = [&](Dim step) {
                return entry + step <= capacity_ && row_indices_[entry + step - 1] < row;
            };
            Dim step = 1;
            for (; is_before(step); step *= 2) entry += step;
            while ((step /= 2) > 0) entry += is_before(step) ? step : 0;
            found_starts_[row] = int32_t(entry);
        }
    }

    static void require_range(const char* name, const int32_t* indices, Range range, Dim highest,
                              bool ascends) {
        for (Dim i = range.begin; i < range.end; ++i) {
            const Dim lowest = ascends && i > 0 ? indices[i - 1] : 0;
            if (indices[i] >= lowest && indices[i] <= highest) continue;
            throw Error(dnnl_invalid_arguments, name + (" " + std::to_string(i)) +
                                                    " of the sparse matrix is " + std::to_string(indices[i]) +
                                                    ", and must be from " + std::to_string(lowest) + " to " +
                                                    std::to_string(highest));
        }
    }

    [[noreturn]] void throw_fault() const {
        if (is_coo_) {
            require_range("row index", row_indices_, {0, capacity_}, rows_ - 1, true);
        } else {
            require_range("row pointer", starts, {0, rows_ + 1}, capacity_, true);
        }
        const Range used = is_coo_ ? Range{0, capacity_} : Range{starts[0], starts[rows_]};
        require_range("column index", columns, used, width_ - 1, false);
        throw Error(dnnl_invalid_arguments, "the indices of the sparse matrix changed during the call");
    }

    Dim rows_, width_, capacity_;
    bool is_coo_;
    const int32_t* row_indices_;
    int32_t* found_starts_;
};

// A packed tensor, panel by panel.
class PackedPanels : public Packing {
public:
    PackedPanels(const Tensor& tensor, const EncodedBuffers& buffers)
        : Packing(tensor),
          values_(static_cast<std::byte*>(buffers[0])),
          starts_(static_cast<Dim*>(buffers[1])),
          masks_(static_cast<uint64_t*>(buffers[2])),
          capacity_(nonzeros_of(tensor)) {}

    // Calls `expand(tile, mask, values, count)` for each tile of a panel, where `count` values can be read.
    // False if the panel reaches beyond the values; then call throw_damaged().
    template <class Expand>
    [[gnu::always_inline]] bool for_each_tile(Dim panel, const Expand& expand) const {
        if (starts_[panel] < 0 || starts_[panel] > capacity_) return false;
        const uint64_t* masks = masks_ + panel * tiles_of_panel;
        const std::byte *next = values_ + starts_[panel], *end = values_ + capacity_;
        for (Dim tile = 0, tiles = tiles_of_panel; tile < tiles; ++tile) {
            const uint64_t mask = masks[tile];
            if (std::popcount(mask) > end - next) return false;
            constexpr Dim ahead = 2048;
            __builtin_prefetch(next + std::min<Dim>(ahead, end - next));
            expand(tile, mask, next, end - next);
            next += std::popcount(mask);
        }
        return true;
    }

    static void expand_tile(uint64_t mask, const std::byte* values, std::byte* tile) {
        std::memset(tile, 0, tile_bytes);
        for (; mask != 0; mask &= mask - 1) tile[std::countr_zero(mask)] = *values++;
    }

    [[noreturn]] static void throw_damaged() {
        throw Error(dnnl_invalid_arguments, "the packed tensor is damaged, or no reorder has written it");
    }

    void decode(std::byte* dense) const {
        for (Dim panel = 0; panel < panels(); ++panel, dense += tiles_of_panel * tile_bytes) {
            const auto expand = [&](Dim tile, uint64_t mask, const std::byte* values, Dim) {
                expand_tile(mask, values, dense + tile * tile_bytes);
            };
            if (!for_each_tile(panel, expand)) throw_damaged();
        }
    }

    // There must be room.
    void encode(const std::byte* dense) const {
        Dim count = 0;
        for (Dim tile = 0; tile < panels() * tiles_of_panel; ++tile, dense += tile_bytes) {
            if (tile % tiles_of_panel == 0) starts_[tile / tiles_of_panel] = count;
            uint64_t mask = 0;
            for (int bit = 0; bit < tile_bytes; ++bit) mask |= uint64_t{dense[bit] != std::byte{0}} << bit;
            for (masks_[tile] = mask; mask != 0; mask &= mask - 1)
                values_[count++] = dense[std::countr_zero(mask)];
        }
        if (tiles_of_panel == 0) std::fill_n(starts_, panels(), 0);
        std::fill(values_ + count, values_ + capacity_, std::byte{0});
    }

private:
    std::byte* values_;
    Dim* starts_;
    uint64_t* masks_;
    Dim capacity_;
};

// Writes all of `dense`, which has the layout decoded(tensor).
inline void decode(const Tensor& tensor, const EncodedBuffers& buffers, std::byte* dense) {
    if (!is_sparse(tensor)) return PackedPanels(tensor, buffers).decode(dense);
    std::vector<int32_t> scratch(SparseRows::scratch_bytes(tensor) / sizeof(int32_t));
    const SparseRows matrix(tensor, buffers, scratch.data());
    const DataType type = tensor.type;
    std::fill_n(dense, bytes_of(type, volume(tensor)), std::byte{0});
    for (Dim row = 0; row < tensor.dims[0]; ++row) {
        for (auto [entry, end] = matrix.entries_of(row); entry < end; ++entry) {
            const Dim place = row * tensor.dims[1] + matrix.columns[entry];
            store_value(dense, type, place,
                        load_value(dense, type, place) + load_value(matrix.values, type, entry));
        }
    }
}

// The reverse. It throws, and writes nothing, if too many elements are not zero. Spare room is filled with
// zeros, which in COO are entries of the last element.
inline void encode(const Tensor& tensor, const std::byte* dense, const EncodedBuffers& buffers) {
    const DataType type = tensor.type;
    const Dim capacity = nonzeros_of(tensor), size = element_span(decoded(tensor)), width = bytes_of(type);
    Dim count = is_byte(type) ? size - std::count(dense, dense + size, std::byte{0}) : 0;
    for (Dim place = 0; !is_byte(type) && place < size; ++place) count += load_value(dense, type, place) != 0;
    if (count > capacity) {
        throw Error(dnnl_invalid_arguments,
                    "the tensor has " + std::to_string(count) +
                        " elements that are not zero, and its descriptor has room for " +
                        std::to_string(capacity));
    }
    if (!is_sparse(tensor)) return PackedPanels(tensor, buffers).encode(dense);

    const bool is_coo = encoding_of(tensor) == dnnl_coo;
    auto* const values = static_cast<std::byte*>(buffers[0]);
    auto* const columns = static_cast<int32_t*>(buffers[is_coo ? 2 : 1]);
    auto* const rows = static_cast<int32_t*>(buffers[is_coo ? 1 : 2]);
    Dim entry = 0;
    for (Dim row = 0, place = 0; row < tensor.dims[0]; ++row) {
        if (!is_coo) rows[row] = int32_t(entry);
        for (Dim column = 0; column < tensor.dims[1]; ++column, ++place) {
            if (load_value(dense, type, place) == 0) continue;
            std::copy_n(dense + place * width, width, values + entry * width);
            if (is_coo) rows[entry] = int32_t(row);
            columns[entry++] = int32_t(column);
        }
    }
    std::fill(values + count * width, values + capacity * width, std::byte{0});
    std::fill(columns + count, columns + capacity, int32_t(tensor.dims[1] - 1));
    if (is_coo) {
        std::fill(rows + count, rows + capacity, int32_t(tensor.dims[0] - 1));
    } else {
        rows[tensor.dims[0]] = int32_t(count);
    }
}

} // namespace plugdnn

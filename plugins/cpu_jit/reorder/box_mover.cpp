#include "reorder/box_mover.hpp"

#include <numeric>

#include "plan/caches.hpp"

namespace plugdnn::jit {
namespace {

// In bytes: the shortest rows that are streamed, and that are prefetched or copied as strings.
constexpr Dim streamed_row = 1024, long_row = 8192;
constexpr Dim narrow_lanes = 8;          // of Isa::narrowed()
constexpr Dim most_unrolled_vectors = 4; // of a row; more would make too many kinds of tile

// ---- The cost model, in cycles ----

constexpr double call_cycles = 60;

double row_cycles(const CopyTile& tile, Dim vectors) {
    constexpr double moving = 1, converting = 1.5, computing = 3; // a vector
    constexpr double tail = 1, looped_row = 2, unrolled_row = .5;
    return double(vectors) * (tile.computes()     ? computing
                              : tile.keeps_bits() ? moving
                                                  : converting) +
           (tile.tail ? tail : 0) + (tile.vectors < 0 ? looped_row : unrolled_row);
}

double block_cycles(const TransposeTile& tile, Isa isa) {
    constexpr double permuting = 3, transposing = 2.5; // a row
    return tile.is_thin() ? permuting * tile.fewest_rows() : transposing * isa.lanes;
}

// ---- Loops and types ----

// Takes out the loop along which every buffer is contiguous or constant, or makes one up of one element.
BoxLoop take_row(ReorderBox& box) {
    if (box.loops.empty()) return {};
    const BoxLoop row = box.loops.front();
    const bool contiguous =
        row.strides[buffer::to] == 1 && (box.is_padding || row.strides[buffer::from] == 1);
    if (!contiguous || *std::max_element(row.strides.begin(), row.strides.end()) > 1) return {};
    box.loops.erase(box.loops.begin());
    return row;
}

// False if one falls within a byte.
bool to_bytes(PerBuffer<Dim>& distances, const PerBuffer<DataType>& types) {
    for (int each = 0; each < buffer::count; ++each) {
        if (bit_width(types[each]) == 4 && distances[each] % 2 != 0) return false;
        distances[each] = bytes_of(types[each], distances[each]);
    }
    return true;
}

// Going along the source reads from few rows at a time, but returns to each row of the destination much
// later.
bool should_follow_source(Dim source_stride, Dim destination_stride) {
    constexpr Dim close_rows = 256; // bytes
    return destination_stride <= close_rows ||
           (crowds_cache(source_stride) && !crowds_cache(destination_stride));
}

// A type to stand for bits that are only moved.
DataType type_of_width(Dim bits) {
    switch (bits) {
        case 32: return dnnl_f32;
        case 16: return dnnl_bf16;
        case 8: return dnnl_u8;
        default: return dnnl_data_type_undef;
    }
}

} // namespace

std::optional<BoxMover> BoxMover::plan(const Machine& machine, ReorderBox box, const CopyTile& formula,
                                       Dim piece_volume) {
    CopyTile tile =
        box.is_padding ? CopyTile{.types = {dnnl_data_type_undef, formula.types[buffer::to]}} : formula;
    const BoxLoop row = take_row(box);
    BoxMover mover;
    mover.machine_ = machine;
    mover.piece_volume_ = piece_volume;
    mover.offsets_ = box.offsets;
    if (!to_bytes(mover.offsets_, tile.types)) return std::nullopt;
    mover.loops_.reserve(box.loops.size() + 1);
    for (const BoxLoop& loop : box.loops)
        if (!to_bytes(mover.loops_.emplace_back(Loop{loop}).strides, tile.types)) return std::nullopt;

    if (box.is_padding || !mover.plan_transposition(row, tile)) mover.plan_rows(row, tile);
    return mover;
}

void BoxMover::plan_rows(const BoxLoop& row, CopyTile tile) {
    Dim length = row.count;
    tile.tail = uint8_t(length % 2);
    if (tile.keeps_bits()) {
        length = bytes_of(tile.types[buffer::to], length);
        for (DataType& type : tile.types)
            if (type) type = dnnl_u8;
    }
    tile.streaming &= tile.keeps_bits() && length >= streamed_row;
    tile.as_strings = tile.keeps_bits() && tile.types[buffer::from] && !tile.streaming &&
                      length >= long_row && machine_.fast_strings;
    tile.prefetches &= !tile.streaming && bytes_of(tile.types[buffer::to], length) >= long_row;
    if (tile.needs_doubles()) machine_ = machine_.with_isa(machine_.in_doubles());
    if (length <= tile.elements_per_vector(machine_.narrowed())) machine_ = machine_.narrowed();
    const int step = tile.elements_per_vector(machine_);
    tile.tail = uint8_t(length % step);
    const Dim whole = length / step;
    if (whole <= most_unrolled_vectors) tile.vectors = int8_t(whole);

    // The row is counted in vectors, so that only its last piece has the tail.
    Loop vectors{{std::max<Dim>(whole, 1)}};
    vectors.chunk = vectors.granule = std::min(vectors.count, most_unrolled_vectors);
    vectors.slot = 0;
    for (int each = 0; each < buffer::count; ++each) {
        tile.varies[each] = each <= buffer::to || row.strides[each] != 0;
        if (tile.varies[each]) vectors.strides[each] = bytes_of(tile.types[each], step);
    }
    cycles_ = row_cycles(tile, ceil_div(length, step));
    for (const Loop& loop : loops_) cycles_ *= double(loop.count);
    loops_.insert(loops_.begin(), vectors);
    tile_ = tile;
    // Short rows that compete for a set of the cache are read a few at a time.
    for (Loop& loop : loops_) {
        const Dim stride = loop.strides[buffer::from];
        if (tile.vectors >= 0 && stride > loop.strides[buffer::to] && crowds_cache(stride))
            loop.longest_chunk = rows_in_cache(stride);
    }
    grow_pieces(piece_volume_ / machine_.lanes);
}

bool BoxMover::plan_transposition(const BoxLoop& row, const CopyTile& formula) {
    if (formula.computes()) return false;
    std::array types{formula.types[buffer::from], formula.types[buffer::to]};
    if (formula.keeps_bits()) {
        // A row of four bytes or fewer is one element.
        types.fill(type_of_width(row.count * bit_width(types[buffer::to])));
    } else if (row.count > 1) {
        return false;
    }
    for (const DataType type : types)
        if (!type || bit_width(type) == 4) return false;
    if (!find_rows({bytes_of(types[buffer::from]), bytes_of(types[buffer::to])})) return false;

    const auto [fewest, most] = std::minmax({rows(buffer::from), rows(buffer::to)});
    if (fewest <= narrow_lanes && (fewest > TransposeTile::few_rows || most <= narrow_lanes))
        machine_ = machine_.narrowed();
    TransposeTile tile{};
    tile.follows_source = should_follow_source(in_slot(buffer::from).strides[buffer::from],
                                               in_slot(buffer::to).strides[buffer::to]);
    for (const int side : both_sides) {
        tile.sides[side] = {types[side], placing(side, bytes_of(types[side])),
                            uint8_t(std::min<Dim>(rows(side), machine_.lanes))};
        Loop& loop = in_slot(side);
        // The processor's prefetcher cannot follow many rows at once. But in one set, they would evict each
        // other.
        tile.sides[side].prefetches = rows(side) > TransposeTile::few_rows &&
                                      tile.sides[side].placing != TransposeTile::Rows::adjacent &&
                                      (side == buffer::from || sets_reached(loop.strides[side]) > 1);
        loop.chunk = loop.granule =
            std::min(loop.count, machine_.lanes / std::gcd<Dim>(machine_.lanes, loop.inner_count));
    }
    tile_ = tile;
    cycles_ = block_cycles(tile, machine_);
    for (const Loop& loop : loops_)
        cycles_ *= double(loop.slot < 0 ? loop.count : ceil_div(rows(loop.slot), machine_.lanes));

    grow_pieces(piece_volume_);
    return true;
}

// The rows of one side are counted by the loop that is contiguous on the other. False if there is none.
bool BoxMover::find_rows(std::array<Dim, 2> element_bytes) {
    std::array<Loop*, 2> counters{};
    for (Loop& loop : loops_)
        for (const int side : both_sides)
            if (loop.strides[other(side)] == element_bytes[other(side)]) counters[side] = &loop;
    if (!counters[0] || !counters[1] || counters[0] == counters[1]) return false;
    for (const int side : both_sides) counters[side]->slot = side;

    // Both sides may want the same loop. The one that fills its vectors worse chooses first.
    const auto filled = [&](int side) {
        return double(rows(side)) / double(round_up(rows(side), narrow_lanes));
    };
    const int worse = filled(buffer::from) <= filled(buffer::to) ? buffer::from : buffer::to;
    for (const int side : {worse, other(worse)}) lengthen_rows(side, element_bytes[other(side)]);
    return true;
}

TransposeTile::Rows BoxMover::placing(int side, Dim element_bytes) {
    using enum TransposeTile::Rows;
    const Loop& loop = in_slot(side);
    if (loop.inner_count > 1) return listed;
    const Dim length = rows(other(side));
    return length <= TransposeTile::few_rows && loop.strides[side] == length * element_bytes ? adjacent
                                                                                             : strided;
}

// Joins a short counter with the loop that continues it in memory on the other side.
void BoxMover::lengthen_rows(int side, Dim element_bytes) {
    const Loop inner = in_slot(side);
    if (inner.count % machine_.lanes == 0 || inner.count > 4 * machine_.lanes) return;
    const auto outer = std::find_if(loops_.begin(), loops_.end(), [&](const Loop& loop) {
        return loop.slot < 0 && loop.strides[other(side)] == inner.count * element_bytes;
    });
    if (outer == loops_.end()) return;
    outer->inner_count = inner.count;
    outer->inner_stride = inner.strides[side];
    outer->slot = side;
    std::erase_if(loops_, [&](const Loop& loop) { return loop.slot == side && loop.inner_count == 1; });
}

BoxMover::Loop& BoxMover::in_slot(int slot) {
    return *std::find_if(loops_.begin(), loops_.end(), [&](const Loop& loop) { return loop.slot == slot; });
}

// Of the loops that a piece does not cover, the one that takes the smallest step in a buffer.
BoxMover::Loop* BoxMover::next_to_grow(int side) {
    const bool has_free_slot = std::none_of(
        loops_.begin(), loops_.end(), [](const Loop& loop) { return loop.slot == MoveArguments::depth - 1; });
    Loop* best = nullptr;
    for (Loop& loop : loops_) {
        const bool can_grow =
            loop.chunk < std::min(loop.count, loop.longest_chunk) && (loop.slot >= 0 || has_free_slot);
        if (can_grow && (!best || loop.strides[side] < best->strides[side])) best = &loop;
    }
    return best;
}

// Doubles the piece until it is worth a call. Short runs cost more to write than to read, so it spans about
// four times as much of the destination as of the source.
void BoxMover::grow_pieces(Dim wanted_volume) {
    int next_slot = std::holds_alternative<CopyTile>(tile_) ? 1 : 2;
    while (true) {
        Dim volume = 1;
        for (const Loop& loop : loops_) volume *= loop.chunk * loop.inner_count;
        Loop* const along_to = next_to_grow(buffer::to);
        if (volume >= wanted_volume || !along_to) break;
        Loop* const along_from = next_to_grow(buffer::from);
        const Dim read_run = along_from->strides[buffer::from] * along_from->chunk;
        const Dim written_run = along_to->strides[buffer::to] * along_to->chunk;
        Loop& loop = read_run > 0 && 4 * read_run < written_run ? *along_from : *along_to;
        if (loop.slot < 0) loop.slot = next_slot++;
        const bool takes_all = loop.count < 4 * loop.chunk && loop.count <= loop.longest_chunk;
        loop.chunk = takes_all ? loop.count : 2 * loop.chunk;
    }
    for (Loop& loop : loops_) {
        loop.chunks = std::min((loop.count + loop.chunk / 2) / loop.chunk, loop.count / loop.granule);
        pieces_ *= loop.chunks;
    }
    cycles_ += call_cycles * double(pieces_);
}

void BoxMover::prepare() {
    if (const auto* copy = std::get_if<CopyTile>(&tile_)) {
        code_ = {machine_, *copy, generate_copy};
        return;
    }
    code_ = {machine_, std::get<TransposeTile>(tile_), generate_transpose};
    for (const Loop& loop : loops_) {
        if (loop.inner_count == 1) continue;
        std::vector<Dim>& offsets = row_offsets_[loop.slot];
        offsets.clear();
        for (Dim outer = 0; outer < loop.count / loop.chunks + 2 * loop.granule; ++outer)
            for (Dim inner = 0; inner < loop.inner_count; ++inner)
                offsets.push_back(outer * loop.strides[loop.slot] + inner * loop.inner_stride);
    }
}

Range BoxMover::Loop::range_of(Dim index) const {
    const Range share = even_share(count / granule, chunks, index);
    return {share.begin * granule, index + 1 == chunks ? count : share.end * granule};
}

// A part of a loop, in the steps that the kernel counts.
Dim BoxMover::kernel_count(const Loop& loop, Range range) const {
    const Dim count = range.size() * loop.inner_count;
    const auto* copy = std::get_if<CopyTile>(&tile_);
    if (!copy || loop.slot != 0) return count;
    return count * copy->elements_per_vector(machine_) + (range.end == loop.count ? copy->tail : 0);
}

void BoxMover::run(Range pieces, MoveArguments call) const {
    const PerBuffer<const std::byte*> starts = call.data;
    call.counts.fill(1);
    call.row_offsets = {row_offsets_[0].data(), row_offsets_[1].data()};
    for (Dim piece = pieces.begin; piece < pieces.end; ++piece) {
        PerBuffer<Dim> offsets = offsets_;
        Dim rest = piece;
        for (const Loop& loop : loops_) {
            Range range{0, loop.count};
            if (loop.chunks > 1) {
                range = loop.range_of(rest % loop.chunks);
                rest /= loop.chunks;
                for (int each = 0; each < buffer::count; ++each)
                    offsets[each] += range.begin * loop.strides[each];
            }
            if (loop.slot < 0) continue;
            call.counts[loop.slot] = kernel_count(loop, range);
            call.strides[loop.slot] = loop.strides;
        }
        for (int each = 0; each < buffer::count; ++each) call.data[each] = starts[each] + offsets[each];
        code_(call);
    }
}

} // namespace plugdnn::jit

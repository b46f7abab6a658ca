#include "reorder/tiles.hpp"

#include "plan/caches.hpp"
#include "vector/vector.hpp"

namespace plugdnn::jit {
namespace {

using Pointers = PerBuffer<Int>;

Address count_of(int loop) { return argument(&MoveArguments::counts) + loop * int(sizeof(Dim)); }
Address stride_of(int loop, int each) {
    return argument(&MoveArguments::strides) + (loop * buffer::count + each) * int(sizeof(Dim));
}
Address data_of(int each) { return argument(&MoveArguments::data) + each * int(sizeof(void*)); }

// Runs `body`, which leaves the pointers as they are, in the loops from `first` to `last`.
void nest(int first, int last, Pointers& pointers, Body body) {
    const auto for_each_pointer = [&](const auto& visit) {
        for (int each = 0; each < buffer::count; ++each)
            if (pointers[each].index() >= 0) visit(pointers[each], each);
    };
    repeat(count_of(last), [&] {
        if (last == first) {
            body();
        } else {
            PerBuffer<Address> saved;
            for_each_pointer([&](const Int& pointer, int each) { saved[each] = spill(pointer); });
            nest(first, last - 1, pointers, body);
            for_each_pointer([&](Int& pointer, int each) { pointer = saved[each]; });
        }
        for_each_pointer([&](Int& pointer, int each) { pointer += stride_of(last, each); });
    });
}

class RowCopier {
public:
    explicit RowCopier(const CopyTile& tile) : tile_(tile), step_(tile.elements_per_vector(isa())) {
        for (int each = 0; each < buffer::count; ++each)
            if (uses(each)) pointers_[each] = data_of(each);
        if (!uses(buffer::from)) zero_ = 0.f;
    }

    void emit() {
        // A tail that keeps its bits goes in the widest elements that it is made of.
        const int tail_bytes = int(bytes_of(tile_.types[buffer::to], tile_.tail));
        const int unit = tail_bytes % 4 == 0 ? 4 : 2 - tail_bytes % 2;
        const int tail_lanes = tile_.keeps_bits() ? tail_bytes / unit : tile_.tail;
        const Tail last(tail_lanes % lanes() ? tail_lanes % lanes() : lanes());
        const auto move_tail = [&] {
            if (!tile_.keeps_bits()) return convert_tail(last);
            for (int lane = 0; lane < tail_lanes; lane += lanes())
                move_bits(lane * unit, unit, tail_lanes - lane < lanes() ? last : whole_);
        };
        nest(1, MoveArguments::depth - 1, pointers_, [&] {
            const Label done;
            if (tile_.as_strings) try_string(done);
            move_row(move_tail);
            done.place();
        });
        if (tile_.streaming) finish_streaming();
    }

private:
    enum class Stores : uint8_t { cached, streaming };

    bool uses(int each) const { return tile_.types[each] != dnnl_data_type_undef; }

    // Counting pairs of elements lets one index serve every type, down to four bits.
    Address row(int each) const {
        if (tile_.vectors >= 0) return at(pointers_[each], bytes_of(tile_.types[each], unrolled_elements_));
        return at(pointers_[each], pairs_, bit_width(tile_.types[each]) / 4);
    }

    Operand bits_at(int offset, int unit, const Tail& tail) const {
        return uses(buffer::from) ? Operand(load_bits(unit, row(buffer::from) + offset, tail))
                                  : Operand(zero_);
    }
    void move_bits(int offset, int unit, const Tail& tail) const {
        store_bits(unit, row(buffer::to) + offset, bits_at(offset, unit, tail), tail);
    }

    void try_string(const Label& done) const {
        const Label unsuited;
        const Int distance = pointers_[buffer::to] - pointers_[buffer::from];
        unsuited.jump_if(shares_bits(distance, cache_line - 1));
        unsuited.jump_if(distance == 0);
        copy_string(pointers_[buffer::to], pointers_[buffer::from], count_of(0));
        done.jump();
        unsuited.place();
    }

    void move_row(Body move_tail) {
        for (int each = buffer::first_operand; each < buffer::count; ++each)
            if (uses(each) && !tile_.varies[each])
                uniform_[each] = broadcast(tile_.types[each], at(pointers_[each]));
        if (tile_.vectors >= 0) {
            move_vectors(tile_.vectors, Stores::cached);
            unrolled_elements_ = Dim{tile_.vectors} * step_;
            if (tile_.tail > 0) move_tail();
            return;
        }
        pairs_ = 0;
        if (tile_.streaming) {
            when(
                shares_bits(pointers_[buffer::to], cache_line - 1),
                [&] { loop_over_vectors(Stores::cached); }, [&] { loop_over_vectors(Stores::streaming); });
        } else {
            loop_over_vectors(Stores::cached);
        }
        if (tile_.tail > 0) when(shares_bits(count_of(0), step_ - 1), move_tail);
    }

    void loop_over_vectors(Stores stores) {
        for (const int unrolled : {4, 1}) {
            const Int last = (Int(count_of(0)) >> 1) - unrolled * step_ / 2;
            loop_while(pairs_ <= last, [&] {
                if (tile_.prefetches && unrolled > 1) prefetch_rows(unrolled * step_);
                move_vectors(unrolled, stores);
                pairs_ += unrolled * step_ / 2;
            });
        }
    }

    void move_vectors(int count, Stores stores) const {
        tile_.keeps_bits() ? copy_vectors(count, stores) : convert_vectors(count);
    }

    void prefetch_rows(int elements) const {
        for (const int side : both_sides)
            for (Dim byte = 0; byte < bytes_of(tile_.types[side], elements); byte += cache_line)
                prefetch(row(side) + run_lookahead + byte);
    }

    void copy_vectors(int count, Stores stores) const {
        for (int offset = 0; offset < count * isa().bytes(); offset += isa().bytes())
            stores == Stores::streaming
                ? store_streaming(row(buffer::to) + offset, bits_at(offset, 4, whole_))
                : move_bits(offset, 4, whole_);
    }

    void convert_vectors(int count) const {
        std::vector<Vec> values(count);
        for (int vector = 0; vector < count; ++vector) values[vector] = result(vector * step_, whole_);
        store_run(tile_.types[buffer::to], row(buffer::to), values);
    }

    void convert_tail(const Tail& tail) const {
        const DataType type = tile_.types[buffer::to];
        if (!tile_.ends_within_byte()) return store(type, row(buffer::to), result(0, tail), tail);
        // The other half of the last byte may be another tensor's.
        const Tail whole_bytes(tile_.tail + 1);
        store(type, row(buffer::to), tail.fill(result(0, tail), load(type, row(buffer::to), whole_bytes)),
              whole_bytes);
    }

    Vec result(int first, const Tail& tail) const {
        const auto address = [&](int each) { return row(each) + bytes_of(tile_.types[each], first); };
        const auto read = [&](int each) {
            return uniform_[each] ? Operand(uniform_[each]) : operand(tile_.types[each], address(each), tail);
        };
        Vec x = zero_ ? Operand(zero_) : read(buffer::from);
        if (uses(buffer::from_zero_points)) x -= read(buffer::from_zero_points);
        if (uses(buffer::from_scales)) x *= read(buffer::from_scales);
        if (tile_.sums) {
            x.add_product(read(buffer::to) - broadcast(dnnl_f32, argument(&MoveArguments::sum_zero_point)),
                          broadcast(dnnl_f32, argument(&MoveArguments::sum_scale)));
        }
        if (uses(buffer::to_scales)) x /= read(buffer::to_scales);
        if (uses(buffer::to_zero_points)) x += read(buffer::to_zero_points);
        return x;
    }

    const CopyTile& tile_;
    const int step_;
    const Tail whole_;
    Pointers pointers_;
    Int pairs_;
    Dim unrolled_elements_ = 0; // Takes the place of that index in rows without a loop.
    Vec zero_;
    PerBuffer<Vec> uniform_;
};

class Transposer {
public:
    explicit Transposer(const TransposeTile& tile)
        : tile_(tile), keeps_bits_(tile.sides[0].type == tile.sides[1].type) {
        for (const int side : both_sides) {
            pointers_[side] = data_of(side);
            tails_[side] = Tail(adjacent(side) ? (block_volume() - 1) % lanes() + 1 : rows(other(side)));
        }
    }

    void emit() {
        nest(2, MoveArguments::depth - 1, pointers_, [&] {
            const int outer = tile_.follows_source ? buffer::from : buffer::to;
            for_each_block(outer, [&] { for_each_block(other(outer), [&] { move_block(); }); });
        });
    }

private:
    using Rows = TransposeTile::Rows;

    int rows(int side) const { return tile_.sides[side].rows; }
    int size(int side) const { return int(bytes_of(tile_.sides[side].type)); }
    bool adjacent(int side) const { return tile_.sides[side].placing == Rows::adjacent; }
    int block_volume() const { return rows(0) * rows(1); }
    int vectors(int side) const {
        return adjacent(side) ? int(ceil_div(block_volume(), lanes())) : rows(side);
    }
    // How far apart rows are when a side's vectors are taken as one array.
    int pitch(int side) const { return adjacent(side) ? rows(other(side)) : lanes(); }

    void for_each_block(int side, Body body) {
        Int& first = first_row_[side];
        first = 0;
        if (rows(side) < lanes()) return body();
        const Address last = spill(Int(count_of(side)) - lanes());
        do_while(
            [&] {
                first = min(first, last);
                body();
                first += lanes();
            },
            first < count_of(side));
    }

    // Calls `visit(vector, address, tail)` for each vector of the block on one side.
    template <class Visit>
    void for_each_vector(int side, const Visit& visit) const {
        Int pointer = address_of(at(pointers_[side], first_row_[other(side)], size(side)));
        if (tile_.sides[side].placing == Rows::listed) {
            Int list = argument(&MoveArguments::row_offsets) + side * int(sizeof(void*));
            for (int row = 0; row < rows(side); ++row) {
                const Int offset = at(list, first_row_[side], sizeof(Dim), row * int(sizeof(Dim)));
                visit(row, at(pointer, offset), tails_[side]);
            }
            return;
        }
        const Int stride = stride_of(side, side);
        pointer += first_row_[side] * stride;
        for (int vector = 0; vector < vectors(side); ++vector) {
            if (adjacent(side)) {
                visit(vector, at(pointer, vector * lanes() * size(side)),
                      vector + 1 == vectors(side) ? tails_[side] : whole_);
            } else {
                visit(vector, vector % 2 ? at(pointer, stride) : at(pointer), tails_[side]);
                if (vector % 2) pointer = address_of(at(pointer, stride, 2));
            }
        }
    }

    void move_block() const {
        const DataType from = tile_.sides[buffer::from].type;
        const DataType to = tile_.sides[buffer::to].type;
        std::vector<Vec> block;
        for_each_vector(buffer::from, [&](int, const Address& address, const Tail& tail) {
            if (tile_.sides[buffer::from].prefetches) prefetch(address + cache_line);
            block.push_back(keeps_bits_ ? load_bits(size(buffer::from), address, tail)
                                        : load(from, address, tail));
        });
        if (packs_into_lanes()) return store_packed(std::move(block));
        if (!tile_.is_thin()) {
            while (int(block.size()) < lanes()) block.emplace_back(0.f);
            block = transpose(std::move(block));
        }
        for_each_vector(buffer::to, [&](int vector, const Address& address, const Tail& tail) {
            if (tile_.sides[buffer::to].prefetches) prefetch(address + cache_line);
            Vec x = tile_.is_thin() ? collect(block, vector) : std::move(block[vector]);
            keeps_bits_ ? store_bits(size(buffer::to), address, std::move(x), tail)
                        : store(to, address, std::move(x), tail);
        });
    }

    // Pairs of halves and quads of bytes need shifts alone.
    bool packs_into_lanes() const {
        return adjacent(buffer::to) && !adjacent(buffer::from) && rows(buffer::to) == lanes() &&
               rows(buffer::from) * size(buffer::to) == 4;
    }

    void store_packed(std::vector<Vec> block) const {
        Vec packed;
        for (int row = 0; row < rows(buffer::from); ++row) {
            Vec x = keeps_bits_ ? std::move(block[row])
                                : encode(tile_.sides[buffer::to].type, std::move(block[row]));
            packed = row == 0 ? std::move(x) : packed | (std::move(x) << row * size(buffer::to) * 8);
        }
        store_bits(4, at(pointers_[buffer::to], first_row_[buffer::to], 4), std::move(packed));
    }

    // Where a lane of the destination lies in the source's vectors, taken as one array, or -1.
    int origin_of(int vector, int lane) const {
        const int place = vector * lanes() + lane;
        const int row = place / pitch(buffer::to);
        const int column = place % pitch(buffer::to);
        return row < rows(buffer::to) && column < rows(buffer::from) ? column * pitch(buffer::from) + row
                                                                     : -1;
    }

    // The lanes of a vector of the destination that one vector of the source fills.
    uint32_t lanes_from(int source, int vector) const {
        uint32_t wanted = 0;
        for (int lane = 0; lane < lanes(); ++lane)
            if (const int origin = origin_of(vector, lane); origin >= 0 && origin / lanes() == source)
                wanted |= 1U << lane;
        return wanted;
    }

    // One vector of the destination, from the few source vectors that hold its lanes.
    Vec collect(const std::vector<Vec>& block, int vector) const {
        const auto origin = [&](int lane) { return origin_of(vector, lane); };
        Vec result;
        int first = -1; // On AVX-512 the first source waits for the second: one instruction takes both.
        for (int source = 0; source < int(block.size()); ++source) {
            const uint32_t wanted = lanes_from(source, vector);
            if (wanted == 0) continue;
            if (!isa().permutes_two_vectors()) {
                Vec moved = permute(per_lane(origin), block[source]);
                result = result ? select(Mask::of_bits(wanted), std::move(moved), result) : std::move(moved);
            } else if (first < 0) {
                first = source;
            } else {
                const auto index = [&](int lane) {
                    if (wanted >> lane & 1) return lanes() + origin(lane) % lanes();
                    return result ? lane : origin(lane) & (lanes() - 1);
                };
                result = permute(per_lane(index), result ? result : block[first], block[source]);
            }
        }
        return result ? std::move(result) : permute(per_lane(origin), block[first]);
    }

    const TransposeTile& tile_;
    const bool keeps_bits_;
    const Tail whole_;
    Pointers pointers_;
    std::array<Int, 2> first_row_;
    std::array<Tail, 2> tails_;
};

} // namespace

void generate_copy(const CopyTile& tile) { RowCopier(tile).emit(); }
void generate_transpose(const TransposeTile& tile) { Transposer(tile).emit(); }

} // namespace plugdnn::jit

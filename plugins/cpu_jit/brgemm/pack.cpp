#include "brgemm/pack.hpp"

#include <bit>
#include <cstring>

#include "vector/vector.hpp"

namespace plugdnn::jit {
namespace {

using Arguments = PackArguments;

// The bytes of the copy that one lane stands for.
int unit_bytes(const PackTile& tile) { return static_cast<int>(bytes_of(tile.to, tile.group)); }

Vec load_units(const PackTile& tile, const Address& from, const Tail& tail) {
    if (tile.widens) {
        const auto order = [](int lane) { return lane % 4 == 1 || lane % 4 == 2 ? lane ^ 3 : lane; };
        return permute(per_lane(order), load_s32(tile.from, from, tail)) & bits(0xffff);
    }
    if (tile.from != tile.to && tile.group == 2) {
        const auto half = [&](int first) {
            return load(from + first * 4, tail.full() ? Tail() : Tail(tail.count() * 2 - first));
        };
        Vec low = half(0);
        return join_as_bf16(std::move(low), half(lanes()));
    }
    Vec units = tile.from == tile.to ? load_bits(unit_bytes(tile), from, tail)
                                     : encode(tile.to, load(tile.from, from, tail));
    if (!tile.interleaves) return units;
    return permute(per_lane([](int lane) { return lane / 8 * 8 + lane % 2 * 4 + lane % 8 / 2; }),
                   std::move(units));
}

// The words of up to `group` rows, of which `rows` exist.
Vec load_words(const PackTile& tile, const Address& first, const IntOperand& rows, const Tail& tail) {
    const int width = bit_width(tile.from);
    Int row = address_of(first);
    const auto elements = [&] {
        return width == 4 ? load_s32(dnnl_u4, at(row), tail) : load_bits(width / 8, at(row), tail);
    };
    Vec words = elements();
    for (int index = 1; index < tile.group; ++index) {
        row += argument(&Arguments::from_stride);
        const auto insert = [&] { words = words | (elements() << (index * width)); };
        rows.kind == IntOperand::Kind::number ? insert() : when(rows > index, insert);
    }
    return words;
}

// The same for a whole panel's width of four rows of bytes. Interleaving their words leaves a square of four
// by four bytes to transpose in each 16.
void copy_four_rows(const PackTile& tile, const Address& first, const Address& to) {
    const int vectors = tile.width / lanes();
    const Tail words(tile.width / 4);
    Int row = address_of(first);
    std::array<Vec, 4> rows;
    for (Vec& each : rows) {
        each = load_bits(4, at(row), words);
        row += argument(&Arguments::from_stride);
    }
    const auto interleave = [](int half, const Vec& a, const Vec& b) {
        return half == 0 ? interleave_low(a, b) : interleave_high(a, b);
    };
    const auto column_of_square = [](int lane) { return 0x0c080400 + lane % 4 * 0x01010101; };
    for (int half = 0; 2 * half < vectors; ++half) {
        const Vec even = interleave(half, rows[0], rows[2]), odd = interleave(half, rows[1], rows[3]);
        for (int vector = 2 * half; vector < std::min(2 * half + 2, vectors); ++vector)
            store(to + vector * isa().bytes(),
                  permute_bytes(interleave(vector % 2, even, odd), per_lane(column_of_square)));
    }
}

// Reads each row from end to end, which the hardware's prefetcher follows best.
void copy_rows(const PackTile& tile) {
    const int vectors = tile.width / lanes();
    Int from = argument(&Arguments::from), to = argument(&Arguments::to), rows = argument(&Arguments::rows);
    Int last_columns = argument(&Arguments::columns), panels = 0;
    loop_while(last_columns >= tile.width, [&] {
        last_columns -= tile.width;
        panels += 1;
    });
    std::vector<Tail> whole(vectors), partial;
    partial.reserve(vectors);
    for (int vector = 0; vector < vectors; ++vector) partial.emplace_back(last_columns - vector * lanes());

    const auto copy_group = [&](const IntOperand& present) {
        Int source = from, panel = to;
        const auto copy_vector = [&](int vector, const Tail& tail) {
            const Address first = at(source, bytes_of(tile.from, vector * lanes()));
            store_bits(
                unit_bytes(tile), at(panel, vector * lanes() * unit_bytes(tile)),
                tile.group == 1 ? load_units(tile, first, tail) : load_words(tile, first, present, tail));
        };
        repeat(panels, [&] {
            if (tile.group == 4 && present.kind == IntOperand::Kind::number) {
                copy_four_rows(tile, at(source), at(panel));
            } else {
                for (int vector = 0; vector < vectors; ++vector) copy_vector(vector, whole[vector]);
            }
            source += bytes_of(tile.from, tile.width);
            panel += argument(&Arguments::to_panel_stride);
        });
        for (int vector = 0; vector < vectors; ++vector)
            when(last_columns > vector * lanes(), [&] { copy_vector(vector, partial[vector]); });
    };
    loop_while(rows >= tile.group, [&] {
        copy_group(tile.group);
        from += argument(&Arguments::from_stride) * tile.group;
        to += argument(&Arguments::to_stride);
        rows -= tile.group;
    });
    if (tile.group > 1) when(rows > 0, [&] { copy_group(rows); });
}

// Transposes one vector's worth of columns, square by square. Missing columns repeat the last that exists.
// With `joins`, each lane has a whole word of neighbouring columns.
void transpose_columns(const PackTile& tile, const Int& first, const Tail& present, Int to,
                       bool joins = false) {
    PackTile joined = tile;
    joined.group = joins ? 4 / unit_bytes(tile) : 1;
    const Int from_stride = argument(&Arguments::from_stride), to_stride = argument(&Arguments::to_stride);
    const Int last = present.full() ? Int() : (present.count() - 1) * from_stride + first;
    const Tail whole;
    Int offset = 0,
        left = Int(argument(&Arguments::rows)) >> std::countr_zero(static_cast<unsigned>(tile.group));
    const auto square = [&](const Tail& tail) {
        std::vector<Vec> columns(lanes());
        Int column = first;
        for (Vec& units : columns) {
            units = joins ? load_words(joined, at(column, offset), joined.group, tail)
                          : load_units(tile, at(column, offset), tail);
            column = address_of(at(column, from_stride, joined.group));
            if (!present.full()) column = min(column, last);
        }
        const Label done;
        int stored = 0;
        for (Vec& row : transpose(std::move(columns))) {
            if (!tail.full()) done.jump_if(left == stored++);
            store_bits(unit_bytes(tile) * joined.group, at(to), std::move(row), tile.exact ? present : whole);
            to += to_stride;
        }
        done.place();
    };
    loop_while(left >= lanes(), [&] {
        square(Tail());
        offset += bytes_of(tile.from, tile.group * lanes());
        left -= lanes();
    });
    when(left > 0, [&] { square(Tail(left)); });
}

void copy_transposed(const PackTile& tile) {
    Int from = argument(&Arguments::from);
    const Address panel = spill(argument(&Arguments::to)), within = spill(0),
                  left = spill(argument(&Arguments::columns));
    if (const int in_word = 4 / unit_bytes(tile); tile.exact && in_word > 1) {
        loop_while(left >= in_word * lanes(), [&] {
            transpose_columns(tile, from, Tail(), panel, true);
            from += argument(&Arguments::from_stride) * (in_word * lanes());
            add_to(left, -in_word * lanes());
            add_to(panel, isa().bytes());
        });
    }
    loop_while(left >= lanes(), [&] {
        transpose_columns(tile, from, Tail(), Int(panel) + within);
        from += argument(&Arguments::from_stride) * lanes();
        add_to(left, -lanes());
        add_to(within, lanes() * unit_bytes(tile));
        when(within == tile.width * unit_bytes(tile), [&] {
            store_int(within, 0);
            add_to(panel, argument(&Arguments::to_panel_stride));
        });
    });
    when(left > 0, [&] { transpose_columns(tile, from, Tail(Int(left)), Int(panel) + within); });
}

void generate_packer(const PackTile& tile) { tile.transposed ? copy_transposed(tile) : copy_rows(tile); }

// The generated code moves whole words of a transposed source. This adds the rows that do not fill one.
void pack_last_words(const PackTile& tile, const PackArguments& arguments) {
    const Dim words = arguments.rows / tile.group, rows = arguments.rows % tile.group;
    const auto* from = static_cast<const char*>(arguments.from) + words * 4;
    auto* to = static_cast<char*>(arguments.to) + words * arguments.to_stride;
    for (Dim column = 0; rows > 0 && column < arguments.columns; ++column) {
        uint32_t word = 0;
        std::memcpy(&word, from + column * arguments.from_stride, bytes_of(tile.from, rows));
        word &= (1U << rows * bit_width(tile.from)) - 1;
        std::memcpy(to + column / tile.width * arguments.to_panel_stride + column % tile.width * 4, &word, 4);
    }
}

} // namespace

Packer::Packer(Isa isa, const PackTile& tile) : tile_(tile), code_(isa, tile, generate_packer) {}

void Packer::operator()(const PackArguments& arguments) const {
    code_(arguments);
    if (tile_.transposed && tile_.group > 1) pack_last_words(tile_, arguments);
}

} // namespace plugdnn::jit

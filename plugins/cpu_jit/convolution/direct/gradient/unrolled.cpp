#include "convolution/direct/gradient/unrolled.hpp"

#include "brgemm/generator.hpp"

namespace plugdnn::jit {
namespace {

struct UnrolledTile {
    int first_row, rows, columns;
    std::array<int32_t, 32> offsets; // of each row's first pixel
};

// The first tile sums the bias, as a last row.
void generate_unrolled_tile(const UnrolledTile& tile) {
    using Arguments = UnrolledArguments;
    const int vectors = tile.columns / lanes(), size = tile.rows * vectors, bytes = isa().bytes();
    std::vector<Vec> sums(size + (tile.first_row == 0 ? vectors : 0));
    for (Vec& sum : sums) sum = 0.f;
    Int line = argument(&Arguments::planes), b = argument(&Arguments::gradient);
    repeat(argument(&Arguments::lines), [&] {
        Int a = line;
        repeat(argument(&Arguments::width), [&] {
            for (int vector = 0; vector < int(sums.size()) - size; ++vector)
                sums[size + vector] += at(b, vector * bytes);
            add_outer_product(
                Arithmetic::floats, dnnl_f32, std::span(sums).first(size), vectors,
                [&](int row) { return broadcast(at(a, tile.offsets[row])); },
                [&](int vector) { return Operand(at(b, vector * bytes)); });
            a += sizeof(float);
            b += vectors * bytes;
        });
        line += argument(&Arguments::line_stride);
    });

    const auto add_to_memory = [](Vec& sum, const Address& total, const Tail& tail) {
        when(argument(&Arguments::starts) == 0, [&] { sum += operand(dnnl_f32, total, tail); });
        store(total, sum, tail);
    };
    const Int totals = argument(&Arguments::sums), bias = argument(&Arguments::bias);
    for (int i = 0; i < size; ++i)
        add_to_memory(sums[i], at(totals, (tile.first_row * vectors + i) * bytes), Tail());
    when(bias != 0, [&] {
        for (int vector = 0; vector < int(sums.size()) - size; ++vector)
            add_to_memory(sums[size + vector], at(bias, vector * bytes),
                          Tail(Int(argument(&Arguments::columns)) - vector * lanes()));
    });
}

} // namespace

int most_unrolled_rows(Isa isa, int columns) {
    const int vectors = columns / isa.lanes;
    return (isa.registers() - vectors - 1) / vectors - 1;
}

UnrolledGradient::UnrolledGradient(const Planner& planner, const GradientBlocking& blocking)
    : blocking_(blocking),
      layout_(blocking.stencil.phase(0), blocking.stencil.source_channels, blocking.box[pixel::height],
              blocking.box[pixel::width], false),
      planes_(book_apart(planner, layout_.bytes, blocking.workers)) {}

void UnrolledGradient::prepare(const Machine& machine, DataType source_type) {
    const Stencil& stencil = blocking_.stencil;
    copier_ = {machine, source_type, stencil, layout_};
    const Dim channels = stencil.source_channels, rows = stencil.taps() * channels;
    const Dim width_taps = stencil.taps_along(pixel::width);
    for (Dim count = ceil_div(rows, blocking_.tile.rows), each = 0; each < count; ++each) {
        const Range own = even_share(rows, count, each);
        UnrolledTile tile{int(own.begin), int(own.size()), blocking_.tile.columns};
        for (Dim row = own.begin; row < own.end; ++row)
            tile.offsets[row - own.begin] =
                int32_t(layout_.tap_offset(0, row / channels / width_taps, row / channels % width_taps) +
                        row % channels * layout_.channel_stride);
        tiles_.emplace_back(machine, tile, generate_unrolled_tile);
    }
}

void UnrolledGradient::copy_box(const Execution& execution, int worker, const std::byte* image,
                                const PixelBox& box) const {
    copier_(image, blocking_.stencil.phase(0),
            {0, box[pixel::depth].begin, box[pixel::height].begin, box[pixel::width].begin},
            execution.scratch(planes_, worker));
}

void UnrolledGradient::add_products(const Execution& execution, int worker, const PixelBox& box,
                                    UnrolledArguments call) const {
    call.planes = execution.scratch(planes_, worker);
    call.lines = box[pixel::height].size();
    call.width = box[pixel::width].size();
    call.line_stride = layout_.row_stride;
    for (const Code<UnrolledArguments>& tile : tiles_) tile(call);
}

} // namespace plugdnn::jit

#include "convolution/winograd/direct_sum.hpp"

#include <bit>
#include <cstring>

#include "vector/vector.hpp"

namespace plugdnn::jit {
namespace {

// An output that is at least this share of its products' size is off by under 1e-3 of itself.
constexpr float trusted_share = 1.f / 512;
// Beyond this size a transform may have overflowed.
constexpr float largest_size = 1e34f;
// In place of a bit for each doubtful pixel.
constexpr Dim not_finite = -1;

class Screen {
public:
    void emit() const {
        Vec largest = 0.f;
        for_each_vector([&](const Int& offset) { largest = max_keeping_nan(largest, at(sizes_, offset)); });
        largest = reduce_max(std::move(largest));
        Int doubts = not_finite;
        when(any(largest < largest_size), [&] {
            doubts = 0;
            largest *= trusted_share;
            Int row = argument(&TileSums::sums), bit = 1;
            repeat(argument(&TileSums::rows), [&] {
                Int pixel = row;
                repeat(argument(&TileSums::columns), [&] {
                    // Nearly every pixel is cleared by its first vector.
                    when(count_lanes(abs(at(pixel)) < largest) > lanes() / 2,
                         [&] { when(is_spoiled(pixel), [&] { doubts |= bit; }); });
                    pixel += argument(&TileSums::pixel_stride);
                    bit += bit;
                });
                row += argument(&TileSums::row_stride);
            });
        });
        store_int(at(Int(argument(&TileSums::doubts))), doubts);
    }

private:
    template <class Visit>
    void for_each_vector(const Visit& visit) const {
        Int offset = 0;
        do_while(
            [&] {
                visit(offset);
                offset += isa().bytes();
            },
            offset < channel_bytes_);
    }

    // Whether a channel is below what it can be trusted for, and three quarters of the others are too.
    Condition is_spoiled(const Int& pixel) const {
        Vec missed = 0.f;
        for_each_vector([&](const Int& offset) {
            const Vec trusted = Vec(at(sizes_, offset)) * trusted_share;
            missed = max(missed, keep(abs(at(pixel, offset)) < trusted, trusted));
        });
        missed = reduce_max(std::move(missed));
        Int reaching = 0;
        for_each_vector(
            [&](const Int& offset) { reaching += count_lanes(abs(at(pixel, offset)) >= missed); });
        return std::move(reaching) * 4 < argument(&TileSums::channels);
    }

    const Int sizes_ = argument(&TileSums::sizes);
    const Address channel_bytes_ = spill(Int(argument(&TileSums::channels)) * sizeof(float));
};

void generate_screen(const bool& /*nothing*/) { Screen().emit(); }

} // namespace

void DirectSum::prepare(Isa isa) {
    zeros_.resize(bytes_of(source_type_, shape_.source_channels));
    screen_ = {isa, true, generate_screen};
    product_ = {isa,
                {.a_type = source_type_,
                 .b_type = weights_.shape.type,
                 .columns = weights_.panel,
                 .rows = 4,
                 .batched = true},
                round_up(shape_.target_channels, isa.lanes)};
    product_.prepare_for_any_rows();
    lanes_ = isa.lanes;
}

void DirectSum::mend(const Inputs& inputs, const PerPixelAxis<Dim>& corner, TileSums& tile) const {
    Dim doubts = 0;
    tile.doubts = &doubts;
    screen_(tile);
    PerPixelAxis<Dim> line = corner;
    for (Dim row = 0; doubts != 0 && row < tile.rows; ++row, ++line[pixel::height]) {
        const auto bits = unsigned(doubts >> row * tile.columns) & ((1U << tile.columns) - 1);
        const Dim left = corner[pixel::width];
        for_each_span(shape_.axes[pixel::width], {left + std::countr_zero(bits), left + std::bit_width(bits)},
                      [&](const Span& span) {
                          sum_span(inputs, line, span, doubts != not_finite,
                                   {.d = tile.sums + row * tile.row_stride +
                                         (span.outputs.begin - left) * tile.pixel_stride,
                                    .columns = round_up(tile.channels, lanes_),
                                    .d_stride = tile.pixel_stride});
                      });
    }
}

void DirectSum::sum_span(const Inputs& inputs, const PerPixelAxis<Dim>& line, Span span, bool is_finite,
                         BrgemmArguments call) const {
    const auto& [images, deep, high, wide] = shape_.axes;
    const auto& [image, z, y, left] = line;
    const DataType type = weights_.shape.type;
    const PerPixelAxis<Dim> strides =
        source_strides(shape_, bytes_of(source_type_, shape_.groups * shape_.source_channels));
    const Range planes = real_taps(deep, z), rows = real_taps(high, y);
    for (Dim plane = planes.begin; plane < planes.end; ++plane) {
        for (Dim row = rows.begin; row < rows.end; ++row) {
            for (Dim column = span.taps.begin; column < span.taps.end; ++column) {
                const Dim tap = high.kernel_position(row) * wide.kernel + wide.kernel_position(column);
                inputs.batch[call.batch_size++] = {
                    deep.input_position(z, plane) * strides[pixel::depth] +
                        high.input_position(y, row) * strides[pixel::height] +
                        wide.input_position(span.outputs.begin, column) * strides[pixel::width],
                    bytes_of(type, tap * weights_.depth() * weights_.block + deep.kernel_position(plane) *
                                                                                 shape_.source_channels *
                                                                                 weights_.panel)};
            }
        }
    }
    const std::byte* source = inputs.source + image * strides[pixel::image];
    call.a = source;
    call.b = inputs.packed;
    call.rows = span.outputs.size();
    call.depth = shape_.source_channels;
    call.a_row_stride = strides[pixel::width];
    call.b_stride = bytes_of(type, weights_.panel);
    call.b_panel_stride = weights_.depth() * call.b_stride;
    call.batch = inputs.batch;
    // Sparse images have many windows of nothing but zeros, and it takes no products to sum those.
    const auto is_blank = [&](const BatchOffsets& member) {
        for (Dim output = 0; output < call.rows; ++output)
            if (std::memcmp(source + member.a + output * call.a_row_stride, zeros(), zeros_.size()) != 0)
                return false;
        return true;
    };
    if (is_finite)
        call.batch_size =
            std::remove_if(inputs.batch, inputs.batch + call.batch_size, is_blank) - inputs.batch;
    product_.consume(call);
}

} // namespace plugdnn::jit

#include "convolution/direct/planes.hpp"

#include "plan/caches.hpp"
#include "vector/vector.hpp"

namespace plugdnn::jit {
namespace {

using Arguments = PlaneCopyArguments;

// Stores are whole vectors in rising order, so each may run over into what the next will write.
constexpr Dim overrun = 2 * cache_line;

struct PlaneCopyTile {
    DataType type;
    int stride; // 1, 2, or 0 for any
    int paired;
};

class PlaneCopy {
public:
    explicit PlaneCopy(const PlaneCopyTile& tile) : tile_(tile), together_(tile.stride ? lanes() : 1) {
        // The last vector of a row has at least one element, so that no load passes the row's last.
        Int rest = (Int(argument(&Arguments::columns)) - 1) & (together_ - 1);
        whole_bytes_ = (Int(argument(&Arguments::columns)) - 1 - rest) * sizeof(float);
        if (tile.stride == 0) return;
        rest = rest * tile.stride + 1;
        tails_[0] = Tail(rest);
        if (tile.stride == 2) tails_[1] = Tail(rest - lanes());
    }

    void generate() {
        const Address source = spill(argument(&Arguments::from)), plane = spill(argument(&Arguments::to));
        repeat(argument(&Arguments::channels), [&] {
            Int from = source, row = Int(plane) + argument(&Arguments::first_real);
            to_ = plane;
            clear_up_to(row);
            repeat(argument(&Arguments::rows), [&] {
                to_ = row;
                copy_row(from);
                from += argument(&Arguments::from_row_stride);
                row += argument(&Arguments::to_row_stride);
                clear_up_to(row);
            });
            add_to(source, argument(&Arguments::from_channel_stride));
            add_to(plane, argument(&Arguments::to_channel_stride));
            clear_up_to(Int(plane));
        });
    }

private:
    void clear_up_to(const Int& end) {
        loop_while(to_ < end, [&] {
            store(at(to_), zero_);
            to_ += isa().bytes();
        });
    }

    void copy_row(Int from) {
        const auto move = [&](const std::array<Tail, 2>& tails) {
            Vec words = read(from, tails);
            if (tile_.paired > 1)
                words = (std::move(words) >> 16) | read(from + argument(&Arguments::from_pair_stride), tails);
            store(at(to_), words, tile_.stride ? Tail() : Tail(1));
            to_ += together_ * sizeof(float);
        };
        const Int last = to_ + whole_bytes_;
        loop_while(to_ < last, [&] {
            move({});
            from += tile_.stride ? IntOperand(bytes_of(tile_.type, tile_.stride * lanes()))
                                 : IntOperand(argument(&Arguments::from_column_stride));
        });
        move(tails_);
    }

    Vec read(const Int& from, const std::array<Tail, 2>& tails) const {
        for (int vector = 0; vector < tile_.stride; ++vector)
            prefetch(at(from, ahead_, 1, bytes_of(tile_.type, vector * lanes())));
        if (tile_.stride == 0) return load(tile_.type, at(from), Tail(1));
        Vec first = load(tile_.type, at(from), tails[0]);
        if (tile_.stride == 1) return first;
        return even_lanes(std::move(first),
                          load(tile_.type, at(from, bytes_of(tile_.type, lanes())), tails[1]));
    }

    const PlaneCopyTile& tile_;
    const int together_;
    const Vec zero_ = 0.f;
    // The processor does not foresee the jump from one channel's few rows to the next's.
    const Int ahead_ = argument(&Arguments::from_channel_stride) * 4;
    Int whole_bytes_, to_;
    std::array<Tail, 2> tails_;
};

void generate_plane_copy(const PlaneCopyTile& tile) { PlaneCopy(tile).generate(); }

} // namespace

Range real_part(WindowAxis axis, Dim tap, Dim first, Dim length) {
    axis.out = first + length;
    return overlap(real_outputs(axis, tap), {first, axis.out});
}

AxisCopies::AxisCopies(const WindowAxis& axis, Dim outputs, bool may_share)
    : count(axis.kernel), length(outputs) {
    if (!may_share || axis.kernel == 1) return;
    const Dim common = std::gcd(axis.stride, axis.step), period = axis.stride / common;
    const Dim shared_length = outputs + (axis.kernel - 1) / period * (axis.step / common);
    if (period >= count || period * shared_length >= count * length) return;
    count = period;
    shift = axis.step / common;
    length = shared_length;
}

PlaneLayout::PlaneLayout(const Phase& phase, Dim channels, Dim rows, Dim columns, bool flat)
    : heights(phase[pixel::height], rows, true), widths(phase[pixel::width], columns, !flat) {
    row_stride = round_up(bytes_of(dnnl_f32, widths.length), flat ? 1 : cache_line);
    channel_stride = spread_stride(heights.length * row_stride);
    copy_stride = channels * channel_stride;
    bytes = copy_offset(phase[pixel::depth].kernel, 0, 0) + row_stride + overrun;
}

PlaneCopier::PlaneCopier(const Machine& machine, DataType type, const Stencil& stencil,
                         const PlaneLayout& layout, int paired)
    : layout_(layout),
      strides_(source_strides(stencil, bytes_of(type))),
      planes_(stencil.source_channels / paired),
      plane_stride_(paired * strides_[pixel::image]) {
    const Dim stride = stencil.backward ? 1 : stencil.window[pixel::width].stride;
    code_ = {machine, PlaneCopyTile{type, stride <= 2 ? int(stride) : 0, paired}, generate_plane_copy};
}

void PlaneCopier::operator()(const std::byte* source, const Phase& phase, const PerPixelAxis<Dim>& first,
                             std::byte* buffer) const {
    const auto& [image, depth, height, width] = phase;
    Arguments call{.channels = planes_,
                   .from_pair_stride = strides_[pixel::image],
                   .from_channel_stride = plane_stride_,
                   .from_row_stride = height.stride * strides_[pixel::height],
                   .from_column_stride = width.stride * strides_[pixel::width],
                   .to_channel_stride = layout_.channel_stride,
                   .to_row_stride = layout_.row_stride};
    const Range depths = real_taps(depth, first[pixel::depth]);
    for (Dim z = depths.begin; z < depths.end; ++z) {
        for (Dim y = 0; y < std::min(layout_.heights.count, height.kernel); ++y) {
            const Range rows = real_part(height, y, first[pixel::height], layout_.heights.length);
            for (Dim x = 0; x < std::min(layout_.widths.count, width.kernel); ++x) {
                const Range columns = real_part(width, x, first[pixel::width], layout_.widths.length);
                call.from = source;
                call.to = buffer + layout_.copy_offset(z, y, x);
                call.columns = columns.size();
                call.rows = columns.size() > 0 ? rows.size() : 0;
                call.first_real = 0;
                if (call.rows > 0) {
                    call.from += depth.input_position(first[pixel::depth], z) * strides_[pixel::depth] +
                                 height.input_position(rows.begin, y) * strides_[pixel::height] +
                                 width.input_position(columns.begin, x) * strides_[pixel::width];
                    call.first_real = (rows.begin - first[pixel::height]) * layout_.row_stride +
                                      bytes_of(dnnl_f32, columns.begin - first[pixel::width]);
                }
                code_(call);
            }
        }
    }
}

} // namespace plugdnn::jit

// The walk for AMX, whose tiles are too tall for the regions of an image: the worker copies the box's source
// with its padding (padded_box.hpp), and one call then takes all of the box's lines as one run of rows.

#include <cstring>

#include "convolution/direct/channels/padded_box.hpp"
#include "convolution/direct/channels/walk.hpp"
#include "vector/amx.hpp"
#include "vector/vector.hpp"

namespace plugdnn::jit {
namespace {

struct PixelCopyArguments {
    const std::byte* from;
    std::byte* to;
    Dim pixels, bytes, from_stride, to_stride;
};

struct PixelCopyTile {
    bool has_rest; // beyond whole vectors
};

// Stores are whole vectors in rising order, so the last may run over by less than one.
void generate_pixel_copy(const PixelCopyTile& tile) {
    using Arguments = PixelCopyArguments;
    Int from = argument(&Arguments::from), to = argument(&Arguments::to);
    const Int whole = Int(argument(&Arguments::bytes)) & -isa().bytes();
    const Mask rest = amx::first_bytes(Int(argument(&Arguments::bytes)) - whole);
    repeat(argument(&Arguments::pixels), [&] {
        Int done = 0;
        loop_while(done < whole, [&] {
            store(at(to, done), load(at(from, done)));
            done += isa().bytes();
        });
        if (tile.has_rest) store(at(to, done), amx::load_bytes(at(from, done), rest));
        from += argument(&Arguments::from_stride);
        to += argument(&Arguments::to_stride);
    });
}

class FlatWalk : public ChannelWalk {
public:
    FlatWalk(const Planner& planner, const ChannelLayout& layout)
        : layout_(layout),
          buffer_(book_apart(planner, pixel_.box_bytes(blocking_) + cache_line, blocking_.workers)),
          boxes_(planner, blocking_.workers) {}

    void prepare() override;
    void begin(const Execution& execution) const override { boxes_.clear(execution); }
    void run(ChannelJob& job) const override;

private:
    void fill(const ChannelJob& job, const PaddedBox& padded, std::byte* buffer) const;
    std::byte* copy_line(const std::byte* from, std::byte* to, const PaddedBox& padded) const;
    void list_taps(ChannelJob& job, const PaddedBox& padded) const;

    const ChannelLayout& layout_;
    const ChannelBlocking& blocking_ = layout_.blocking;
    const Stencil& stencil_ = blocking_.stencil;
    const Dim channel_bytes_ = bytes_of(blocking_.tile.a_type, stencil_.source_channels);
    const PaddedPixel pixel_{blocking_};
    ScratchSlot buffer_;
    Holdings boxes_;
    Code<PixelCopyArguments> copy_pixels_;
    Brgemm product_;
};

void FlatWalk::prepare() {
    BrgemmTile tile = blocking_.tile;
    tile.epilogue = layout_.epilogue.steps();
    if (blocking_.largest_box()[pixel::height] > 1 &&
        (stencil_.backward || stencil_.taps_along(pixel::width) > 1))
        tile.form = BrgemmForm::amx_with_gaps;
    product_ = Brgemm(layout_.machine, tile, stencil_.target_channels);
    product_.prepare_for_any_rows();
    copy_pixels_ = {layout_.machine, PixelCopyTile{channel_bytes_ % cache_line != 0}, generate_pixel_copy};
}

void FlatWalk::run(ChannelJob& job) const {
    BrgemmArguments& call = job.call;
    const auto& [images, depths, lines, outputs] = job.box;
    const PaddedBox padded(job.phase, lines.size(), outputs, pixel_.bytes);
    std::byte* buffer = job.execution.scratch(buffer_, job.worker);
    list_taps(job, padded);
    const Dim number = job.box_number * stencil_.groups + job.group;
    if (!boxes_.renew(job.execution, job.worker, number) && call.batch_size > 0) fill(job, padded, buffer);

    const PerPixelAxis<Dim> corner{images.begin, depths.begin, lines.begin, outputs.begin};
    const EpilogueOperands operands = layout_.locate(job, corner);
    call.a = buffer;
    call.b = job.weights;
    call.d = job.target + layout_.offsets_of(job, {}, corner).target;
    call.rows = padded.rows(lines.size(), outputs.size());
    call.columns = job.columns.size();
    call.column = job.columns.begin;
    call.a_row_stride = padded.row_bytes;
    call.d_stride = job.phase[pixel::width].target_step * layout_.target_strides[pixel::width];
    call.line_rows = outputs.size();
    call.a_gap = padded.pitch - outputs.size();
    call.d_gap = target_pitch(stencil_, job.phase) - outputs.size();
    product_.consume(call, {.operands = &operands, .b_copy = unused, .b_quantization = unused});
}

void FlatWalk::list_taps(ChannelJob& job, const PaddedBox& padded) const {
    const auto& [image, depth, height, width] = job.phase;
    const PerPixelAxis<Dim>& tap_strides = layout_.weights.tap_strides();
    const Range depths = real_taps(depth, job.box[pixel::depth].begin);
    const Dim folded = pixel_.folds_width ? width.kernel : 1;
    auto* const batch = job.execution.scratch<BatchOffsets>(layout_.batch, job.worker);
    job.call.batch = batch;
    job.call.batch_size = 0;
    job.call.depth = folded * pixel_.channels;
    for (Dim z = depths.begin; z < depths.end; ++z) {
        for (Dim y = 0; y < height.kernel; ++y) {
            const BatchOffsets line{padded.copy_offset(z, padded.heights.copy_of(y)) +
                                        padded.heights.start_of(y) * padded.line_bytes,
                                    depth.kernel_position(z) * tap_strides[pixel::depth] +
                                        height.kernel_position(y) * tap_strides[pixel::height]};
            for (Dim x = 0; x < width.kernel; x += folded)
                batch[job.call.batch_size++] = {
                    line.a + x * width.step * pixel_.bytes,
                    line.b + width.kernel_position(x) * tap_strides[pixel::width]};
        }
    }
}

void FlatWalk::fill(const ChannelJob& job, const PaddedBox& padded, std::byte* buffer) const {
    const auto& [image, depth, height, width] = job.phase;
    const PerPixelAxis<Dim>& strides = layout_.source_strides;
    const Dim plane = job.box[pixel::depth].begin, first_line = job.box[pixel::height].begin;
    const Range depths = real_taps(depth, plane);
    std::byte* filled = buffer + padded.copy_offset(depths.begin, 0);
    const auto pad_up_to = [&](std::byte* end) {
        std::memset(filled, int(job.call.a_zero_point), end - filled);
    };
    for (Dim z = depths.begin; z < depths.end; ++z) {
        for (Dim copy = 0; copy < padded.heights.count && padded.real.size() > 0; ++copy) {
            const Range lines = real_part(height, copy, first_line, padded.heights.length);
            for (Dim line = lines.begin; line < lines.end; ++line) {
                std::byte* to = buffer + padded.copy_offset(z, copy) +
                                (line - first_line) * padded.line_bytes + padded.real.begin * pixel_.bytes;
                pad_up_to(to);
                filled = copy_line(job.source + job.box[pixel::image].begin * strides[pixel::image] +
                                       depth.input_position(plane, z) * strides[pixel::depth] +
                                       height.input_position(line, copy) * strides[pixel::height],
                                   to, padded);
            }
        }
    }
    pad_up_to(buffer + padded.copy_offset(depths.end, 0));
}

// Returns the end of the copy.
std::byte* FlatWalk::copy_line(const std::byte* from, std::byte* to, const PaddedBox& padded) const {
    const Dim source_pixel = layout_.source_strides[pixel::width], pixels = padded.real.size();
    const Dim from_stride = padded.position_step * source_pixel;
    const bool is_one_run = from_stride == channel_bytes_ && pixel_.bytes == channel_bytes_;
    from += padded.first_position * source_pixel + padded.real.begin * from_stride;
    if (is_one_run) {
        std::memcpy(to, from, pixels * channel_bytes_);
    } else {
        copy_pixels_({from, to, pixels, channel_bytes_, from_stride, pixel_.bytes});
    }
    return to + pixels * pixel_.bytes;
}

} // namespace

std::unique_ptr<ChannelWalk> walk_flat(const Planner& planner, const ChannelLayout& layout) {
    return std::make_unique<FlatWalk>(planner, layout);
}

} // namespace plugdnn::jit

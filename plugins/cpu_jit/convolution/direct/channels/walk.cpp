#include "convolution/direct/channels/walk.hpp"

namespace plugdnn::jit {
namespace {

// Makes the strides of one block of channels those of all `channels`, and returns the stride of a channel
// that starts a block.
Dim spread_blocks(PerPixelAxis<Dim>& strides, Dim channels, Dim block) {
    return std::exchange(strides[pixel::image], strides[pixel::image] / block * channels) / block;
}

} // namespace

ChannelLayout::ChannelLayout(const Planner& planner, ProblemView problem, const Workload& workload,
                             const ChannelBlocking& given, Epilogue epilogue)
    : machine(workload.machine),
      blocking(given),
      epilogue(std::move(epilogue)),
      finish_by_pixel(workload.finish_by_pixel),
      rank(problem[given.stencil.target].rank),
      weights(planner, problem, blocking),
      batch(book_apart(planner, given.most_members() * sizeof(BatchOffsets), given.workers)) {
    const Stencil& stencil = blocking.stencil;
    const BrgemmTile& tile = blocking.tile;
    const Dim channels = stencil.groups * stencil.source_channels,
              columns = stencil.groups * stencil.target_channels;
    const Dim source_block = blocking.source_block, target_block = blocking.target_block;
    source_strides = jit::source_strides(stencil, blocking.source_pixel_bytes());
    target_strides =
        jit::target_strides(stencil, bytes_of(tile.d_type, target_block ? target_block : columns));
    source_channel_stride =
        source_block ? spread_blocks(source_strides, channels, source_block) : bytes_of(tile.a_storage());
    target_channel_stride =
        target_block ? spread_blocks(target_strides, columns, target_block) : bytes_of(tile.d_type);
    if (!blocking.has_partial_sums()) return;
    const PerPixelAxis<Dim> box = blocking.largest_box();
    Dim stride = bytes_of(dnnl_f32, blocking.set_size() * tile.columns);
    for (int axis = pixel::width; axis >= 0; --axis) {
        sum_strides[axis] = stride;
        stride *= box[axis];
    }
}

Dim ChannelLayout::list_taps(const Phase& phase, const Region& region, Dim channels,
                             BatchOffsets* members) const {
    const auto offsets = [&](int axis, Dim tap) {
        const PhaseAxis& along = phase[axis];
        return BatchOffsets{(tap - region[axis].taps.begin) * along.step * source_strides[axis],
                            along.kernel_position(tap) * weights.tap_strides()[axis]};
    };
    const Range depths = region[pixel::depth].taps, heights = region[pixel::height].taps,
                widths = region[pixel::width].taps;
    const Dim run = member_depth(channels);
    Dim size = 0;
    for (Dim depth = depths.begin; depth < depths.end; ++depth) {
        for (Dim height = heights.begin; height < heights.end; ++height) {
            for (Dim width = widths.begin; width < widths.end; ++width) {
                const BatchOffsets z = offsets(pixel::depth, depth), y = offsets(pixel::height, height),
                                   x = offsets(pixel::width, width);
                for (Dim channel = 0; channel < channels; channel += run)
                    members[size++] = {z.a + y.a + x.a + channel * source_channel_stride,
                                       z.b + y.b + x.b + channel * weights.channel_stride()};
            }
        }
    }
    return size;
}

ChannelLayout::Offsets ChannelLayout::offsets_of(const ChannelJob& job, const Region& region,
                                                 const PerPixelAxis<Dim>& outputs) const {
    Offsets offsets;
    for (int axis = 0; axis < pixel::axes; ++axis) {
        const PhaseAxis& along = job.phase[axis];
        offsets.source += along.input_position(outputs[axis], region[axis].taps.begin) * source_strides[axis];
        offsets.target += along.target_position(outputs[axis]) * target_strides[axis];
        offsets.sums += (outputs[axis] - job.box[axis].begin) * sum_strides[axis];
    }
    return offsets;
}

EpilogueOperands ChannelLayout::locate(const ChannelJob& job, PerPixelAxis<Dim> outputs, int row_axis) const {
    const Dim channel = job.group * blocking.stencil.target_channels;
    if (!finish_by_pixel) return epilogue.locate(job.execution, {0, channel});
    for (int axis = 0; axis < pixel::axes; ++axis)
        outputs[axis] = job.phase[axis].target_position(outputs[axis]);
    return epilogue.locate(
        job.execution, index_of(rank, channel, outputs),
        job.phase[row_axis].target_step * (target_strides[row_axis] / target_strides[pixel::width]));
}

} // namespace plugdnn::jit

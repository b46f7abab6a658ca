#include "convolution/direct/channel_walk.hpp"

namespace plugdnn::jit {
namespace {

// Makes the strides of one block of channels those of all `channels`, and returns the stride of a channel
// that starts a block.
Dim spread_blocks(PerPixelAxis<Dim>& strides, Dim channels, Dim block) {
    return std::exchange(strides[pixel::image], strides[pixel::image] / block * channels) / block;
}

} // namespace

ChannelLayout::ChannelLayout(const Planner& planner, ProblemView problem, const Machine& machine,
                             const ChannelBlocking& given)
    : machine(machine),
      blocking(given),
      rank(problem[given.sweep.target].rank),
      weights(planner, problem, blocking),
      batch(book_apart(planner, given.most_members() * sizeof(BatchOffsets), given.workers)) {
    const Sweep& sweep = blocking.sweep;
    const BrgemmTile& tile = blocking.tile;
    const Dim channels = sweep.groups * sweep.source_channels, columns = sweep.groups * sweep.target_channels;
    const Dim source_block = blocking.source_block, target_block = blocking.target_block;
    source_strides = jit::source_strides(sweep, blocking.source_pixel_bytes());
    target_strides = jit::target_strides(sweep, bytes_of(tile.d_type, target_block ? target_block : columns));
    source_channel_stride =
        source_block ? spread_blocks(source_strides, channels, source_block) : bytes_of(tile.a_storage());
    target_channel_stride =
        target_block ? spread_blocks(target_strides, columns, target_block) : bytes_of(tile.d_type);
    if (!blocking.has_partial_sums()) return;
    const PerPixelAxis<Dim> box = blocking.largest_box();
    Dim stride = bytes_of(dnnl_f32, blocking.set_size * tile.columns);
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

EpilogueOperands ChannelLayout::locate(const Epilogue& epilogue, const ChannelJob& job,
                                       PerPixelAxis<Dim> outputs, int row_axis) const {
    for (int axis = 0; axis < pixel::axes; ++axis)
        outputs[axis] = job.phase[axis].target_position(outputs[axis]);
    return epilogue.locate(job.execution, index_of(rank, job.group * blocking.sweep.target_channels, outputs),
                           job.phase[row_axis].target_step);
}

} // namespace plugdnn::jit

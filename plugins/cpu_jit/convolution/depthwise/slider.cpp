#include "convolution/depthwise/slider.hpp"

#include "plan/caches.hpp"

namespace plugdnn::jit {
namespace {

constexpr int depth_lines = 1, channel_lines = 2;

void step_by(SlideCursor& place, const SlideCursor& step, Dim count) {
    for (int part = 0; part < cursor::count; ++part) place[part] += step[part] * count;
}

Dim stride_bytes(const Tensor& tensor, int axis, Dim elements = 1) {
    return bytes_of(tensor.type) * axis_offset(tensor, axis, elements);
}

// Calls `visit(outer, inner range)` for the parts of a range that counts `size` inner steps to each outer
// one.
template <class Visit>
void for_each_outer(Range range, Dim size, const Visit& visit) {
    for (Dim outer = range.begin / size; range.size() > 0 && outer * size < range.end; ++outer)
        visit(outer, overlap({range.begin - outer * size, range.end - outer * size}, {0, size}));
}

} // namespace

std::optional<Slider> Slider::plan(const Machine& machine, SlideTile tile, const Stencil& stencil,
                                   const Phase& phase, const SlideLayouts& layouts) {
    Slider slider;
    slider.machine_ = machine;
    slider.phase_ = phase;
    slider.channels_ = slider.run_ = stencil.groups * stencil.target_channels;
    if (tile.along_rows && stencil.target_channels > 1) slider.run_ = stencil.target_channels;
    if (layouts.target.block_count > 0) slider.run_ = tile_extent(layouts.target, 1);

    const PhaseAxis& sliding = phase[tile.along_rows ? pixel::height : pixel::width];
    const Dim extent = tile.along_rows ? phase[pixel::width].out : slider.channels_;
    tile.source_type = layouts.source.type;
    tile.weights_type = layouts.weights.type;
    tile.target_type = layouts.target.type;
    tile.taps = int(sliding.kernel);
    tile.stride = int(sliding.stride);
    tile.step = int(sliding.step);
    tile.lane_stride = tile.along_rows ? int(phase[pixel::width].stride) : 1;
    tile.meets_padding = tile.along_rows && meets_padding(phase[pixel::width]);
    const PhaseAxis& depth = phase[pixel::depth];
    const bool is_flat = depth.kernel == 1 && real_outputs(depth, 0).size() == depth.out;
    tile.line_loops = 1 + (stencil.source_channels > 1 ? channel_lines : is_flat ? 0 : depth_lines);
    tile.copies = tile.along_rows ? 1 : int(stencil.target_channels);
    // These leave half of the registers to the outputs.
    const Dim tap_groups = std::max<Dim>(ceil_div(tile.taps, machine.has_many_registers() ? 12 : 7), 1);
    tile.held_taps = int(ceil_div(tile.taps, tap_groups));
    tile.input_bytes = stride_bytes(layouts.source, (tile.along_rows ? pixel::height : pixel::width) + 1);

    slider.tile_ = tile;
    // The vectors of a block are neighbours, so they must divide a block of channels.
    const Dim vectors_of_run = ceil_div(slider.run_, machine.lanes);
    const Dim most_vectors = tile.along_rows || tile.copies > 1 ? 1
                             : layouts.target.block_count > 0   ? std::gcd<Dim>(vectors_of_run, 4)
                                                                : vectors_of_run;
    const double products = double(stencil.target_pixels()) * double(stencil.taps()) /
                            double(stencil.phases()) * double(ceil_div(slider.channels_, machine.lanes));
    slider.shape_ = choose_slide_shape(machine, tile, phase, depth.kernel * stencil.source_channels,
                                       most_vectors, products);
    slider.settle_vectors(extent, stride_bytes(layouts.source, 1, slider.run_));
    if (!slider.cut_into_segments()) return std::nullopt;
    slider.find_strides(stencil, layouts);
    slider.describe_loops(stencil, layouts);

    const Dim planes = phase[pixel::image].out * phase[pixel::depth].out;
    const Dim vectors = ceil_div(extent, slider.block_lanes()),
              blocks = slider.segment_starts_[slider.tile_.segment_count];
    slider.grid_ = tile.along_rows
                       ? SlideGrid{{GridAxis{planes * blocks}, {slider.channels_}, {vectors}}}
                       : SlideGrid{{GridAxis{planes * phase[pixel::height].out}, {vectors}, {blocks}}};
    return slider;
}

void Slider::settle_vectors(Dim extent, Dim plane_bytes) {
    tile_.vectors = shape_.vectors;
    // Blocks of channels with small planes share one call, unless the epilogue must find each in an operand.
    const auto steps = tile_.epilogue.all();
    if (!tile_.along_rows && run_ == block_lanes() && plane_bytes <= machine_.caches.l1 / 3 &&
        std::none_of(steps.begin(), steps.end(), [](const EpilogueStep& step) { return step.varies_by_row; }))
        run_ = channels_;
    tile_.has_whole_vectors = extent >= block_lanes();
    tile_.tail = int(extent % block_lanes());
    tile_.has_one_vector_block =
        extent <= block_lanes() || (!tile_.along_rows && run_ == block_lanes() && tile_.tail == 0);
}

Range Slider::units_of(Range channels) const {
    if (tile_.along_rows) return channels;
    return overlap({channels.begin * tile_.vectors, channels.end * tile_.vectors},
                   {0, ceil_div(channels_, machine_.lanes)});
}

bool Slider::cut_into_segments() {
    const PhaseAxis& axis = phase_[sliding_axis()];
    const Dim size = shape_.outputs;
    for (Dim block = 0; block * size < axis.out;) {
        const Dim outputs = std::min(size, axis.out - block * size),
                  origin = axis.input_position(block * size, 0);
        const Dim inputs = axis.kernel == 0 ? 0 : (outputs - 1) * axis.stride + axis.reach();
        Range real = overlap({-origin, axis.in - origin}, {0, inputs});
        if (real.size() == 0) real = {};
        const SlideSegment segment{int(outputs), int(real.begin), int(real.end)};
        if (block == 0 || segment != tile_.segments[tile_.segment_count - 1]) {
            if (tile_.segment_count == SlideTile::most_segments) return false;
            tile_.segments[tile_.segment_count++] = segment;
        }
        // All blocks that touch no padding are alike.
        const Dim alike =
            real.size() < inputs
                ? 0
                : std::min((axis.in - origin - inputs) / axis.stride, axis.out - (block + 1) * size) / size;
        segment_starts_[tile_.segment_count] = block += 1 + std::max<Dim>(alike, 0);
    }
    return true;
}

void Slider::find_strides(const Stencil& stencil, const SlideLayouts& layouts) {
    const auto& [source, weights, target] = layouts;
    const PerPixelAxis<Dim> pixels = target_strides(stencil, 1);
    for (int axis = 0; axis < pixel::axes; ++axis) {
        const int place = axis == pixel::image ? 0 : axis + 1;
        pixel_strides_[axis] = {stride_bytes(source, place), place ? stride_bytes(weights, place + 1) : 0,
                                stride_bytes(target, place)};
        pixel_strides_[axis][tile_.along_rows ? cursor::column : cursor::row] = place ? pixels[axis] : 0;
    }

    const auto channel_step = [&](Dim channels) {
        const Dim groups = channels / stencil.target_channels;
        SlideCursor step{stride_bytes(layouts.source, 1, groups * stencil.source_channels),
                         stride_bytes(layouts.weights, 0, groups) +
                             stride_bytes(layouts.weights, 1, channels % stencil.target_channels),
                         stride_bytes(layouts.target, 1, channels)};
        step[cursor::bias] = channels * (tile_.along_rows ? machine_.bytes() : bytes_of(dnnl_f32));
        if (tile_.zero_points == SlideTile::ZeroPoints::per_channel)
            step[cursor::zero_points] = bytes_of(dnnl_s32, channels);
        return step;
    };
    run_step_ = channel_step(run_);
    if (tile_.along_rows) {
        loops_.rows.step = channel_step(1);
        loops_.rows.step[cursor::row] = 1;
    } else {
        loops_.vectors.step = channel_step(block_lanes());
        loops_.vectors.step[cursor::column] = block_lanes();
        tile_.vector_bytes = channel_step(machine_.lanes)[cursor::weights];
    }
}

SlideCursor Slider::output_step(int axis, Dim outputs) const {
    SlideCursor step{};
    step_by(step, pixel_strides_[axis], outputs * phase_[axis].target_step);
    step[cursor::source] = pixel_strides_[axis][cursor::source] * outputs * phase_[axis].stride;
    step[cursor::weights] = 0;
    return step;
}

SlideCursor Slider::tap_step(int axis) const {
    return {pixel_strides_[axis][cursor::source] * phase_[axis].step,
            pixel_strides_[axis][cursor::weights] * phase_[axis].tap_step};
}

void Slider::describe_loops(const Stencil& stencil, const SlideLayouts& layouts) {
    for (int axis = 0; axis < pixel::axes; ++axis) {
        SlideCursor first{};
        step_by(first, pixel_strides_[axis], phase_[axis].first_target);
        first[cursor::source] = pixel_strides_[axis][cursor::source] * -phase_[axis].padding;
        first[cursor::weights] = pixel_strides_[axis][cursor::weights] * phase_[axis].first_tap;
        step_by(loops_.start, first, 1);
    }
    loops_.block_step = output_step(sliding_axis(), shape_.outputs);
    const SlideCursor slide = output_step(sliding_axis(), 1);
    loops_.pixel_step = slide[tile_.along_rows ? cursor::column : cursor::row];
    tile_.output_bytes = slide[cursor::target];
    tile_.tap_bytes = tap_step(sliding_axis())[cursor::weights];
    loops_.lines[depth_lines].step = tap_step(pixel::depth);
    loops_.lines[channel_lines] = {stencil.source_channels,
                                   {stride_bytes(layouts.source, 1), stride_bytes(layouts.weights, 2)}};
    if (tile_.along_rows) {
        loops_.prefetch_distances = {loops_.block_step[cursor::source] + run_lookahead,
                                     loops_.block_step[cursor::target] + run_lookahead};
        loops_.vectors.step = output_step(pixel::width, machine_.lanes);
        loops_.lines[0] = {phase_[pixel::width].kernel, tap_step(pixel::width)};
        loops_.lines[0].step[cursor::masks] = sizeof(uint32_t);
        loops_.vectors.step[cursor::masks] = phase_[pixel::width].kernel * Dim{sizeof(uint32_t)};
    } else {
        loops_.band_step = output_step(pixel::height, 1);
        loops_.lines[0].step = tap_step(pixel::height);
        tile_.line_bytes = loops_.lines[0].step[cursor::weights];
    }
}

void Slider::prepare() {
    code_ = {machine_, tile_, generate_slide};
    SlideTile banded = tile_;
    banded.band = shape_.band;
    if (banded.band.lines() > 1) band_code_ = {machine_, banded, generate_slide};
    if (!tile_.along_rows) return;
    const PhaseAxis& row = phase_[pixel::width];
    masks_.assign(grid_[slide_axis::across].size * row.kernel, 0);
    for (Dim tap = 0; tap < row.kernel; ++tap) {
        const Range outputs = real_outputs(row, tap);
        for (Dim output = outputs.begin; output < outputs.end; ++output)
            masks_[output / machine_.lanes * row.kernel + tap] |= 1U << output % machine_.lanes * row.stride;
    }
}

void Slider::choose_taps(SlideArguments& call, int loop, Range taps) {
    step_by(call.start, call.lines[loop].step, taps.begin);
    call.lines[loop].count = taps.size();
}

void Slider::choose_blocks(SlideArguments& call, Range blocks) const {
    step_by(call.start, call.block_step, blocks.begin);
    for (int segment = 0; segment < tile_.segment_count; ++segment)
        call.blocks[segment] =
            overlap(blocks, {segment_starts_[segment], segment_starts_[segment + 1]}).size();
}

void Slider::choose_vectors(SlideArguments& call, Range vectors, Dim extent) const {
    step_by(call.start, call.vectors.step, vectors.begin);
    call.with_tail = vectors.end * block_lanes() > extent;
    call.vectors.count = vectors.size() - call.with_tail;
}

// Rows near the top and the bottom have fewer lines, and take no part in bands.
void Slider::run_rows(SlideArguments& call, Range rows) const {
    const SlideCursor start = call.start;
    for_each_span(phase_[pixel::height], rows, [&](const Span& span) {
        const auto run = [&](const Code<SlideArguments>& code, Dim first, Dim count, Dim height) {
            if (count == 0) return;
            call.start = start;
            step_by(call.start, call.band_step, first);
            call.rows = {count};
            step_by(call.rows.step, call.band_step, height);
            choose_taps(call, 0, span.taps);
            code(call);
        };
        const Dim bands =
            band_code_ && span.taps.size() == shape_.band.taps ? span.outputs.size() / shape_.band.rows : 0;
        run(band_code_, span.outputs.begin, bands, shape_.band.rows);
        run(code_, span.outputs.begin + bands * shape_.band.rows,
            span.outputs.size() - bands * shape_.band.rows, 1);
    });
}

// Goes down slices of so few channels that their weights, and what neighbouring blocks share, stay in the
// first-level cache. Small blocks also keep to strips so narrow that the rows under the filter do.
void Slider::run_strips(SlideArguments& call, Range rows, Range blocks, Range vectors, Dim channels) const {
    const SlideCursor start = call.start;
    const Dim vector_bytes = bytes_of(tile_.source_type, block_lanes());
    const Dim lines = phase_[pixel::depth].kernel * (phase_[pixel::height].kernel + 2 * shape_.band.rows - 1);
    const Dim window_bytes = std::max<Dim>(lines, 1) * shape_.outputs * tile_.stride * vector_bytes;
    // Shorter runs of channels would defeat the processor's prefetching.
    constexpr Dim shortest_run = 256;
    const Dim fitting = std::max(machine_.caches.l1 * 3 / 4 / window_bytes, shortest_run / vector_bytes);
    const Dim strip = shape_.band.rows * shape_.vectors > 1
                          ? blocks.size()
                          : std::max<Dim>(machine_.caches.l1 / 2 / (window_bytes * vectors.size()), 1);
    for_blocks(blocks, strip, [&](Range some) {
        for_blocks(vectors, even_block_size(vectors.size(), fitting), [&](Range slice) {
            call.start = start;
            choose_blocks(call, some);
            choose_vectors(call, slice, channels);
            run_rows(call, rows);
        });
    });
}

void Slider::run(const Execution& execution, const Epilogue& epilogue, const SlideCursor& buffers,
                 const SlideBox& box) const {
    const Range across = box[slide_axis::across];
    if (across.size() == 0) return;
    const Dim depth = phase_[pixel::depth].out,
              plane_size = grid_[slide_axis::places].size / (phase_[pixel::image].out * depth);
    const Dim run_size = tile_.along_rows ? run_ : ceil_div(run_, block_lanes());
    SlideArguments call = loops_;
    for_each_outer(box[slide_axis::places], plane_size, [&](Dim plane, Range places) {
        const Dim image = plane / depth, z = plane % depth;
        for_each_outer(box[slide_axis::channels], run_size, [&](Dim run, Range channels) {
            const EpilogueOperands operands = epilogue.locate(execution, {image, run * run_});
            call.operands = &operands;
            call.start = buffers;
            call.start[cursor::masks] = reinterpret_cast<Dim>(masks_.data());
            step_by(call.start, loops_.start, 1);
            step_by(call.start, run_step_, run);
            step_by(call.start, pixel_strides_[pixel::image], image);
            step_by(call.start, output_step(pixel::depth, 1), z);
            choose_taps(call, depth_lines, real_taps(phase_[pixel::depth], z));
            if (!tile_.along_rows) return run_strips(call, places, across, channels, channels_ - run * run_);
            choose_blocks(call, places);
            choose_vectors(call, across, phase_[pixel::width].out);
            step_by(call.start, call.rows.step, channels.begin);
            call.rows.count = channels.size();
            code_(call);
        });
    });
}

} // namespace plugdnn::jit

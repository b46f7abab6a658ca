#include "convolution/direct/weights_gradient.hpp"

#include <cstring>

#include "convolution/direct/block_packer.hpp"
#include "convolution/direct/part_sums.hpp"
#include "convolution/direct/unrolled_gradient.hpp"
#include "vector/amx.hpp"

namespace plugdnn::jit {
namespace {

constexpr int channel_axis = pixel::axes;

// A dense tensor as image, depth, height, width and channel. A pair of bf16 counts as one element.
Tensor pixels_by_channels(const Tensor& tensor, const PerPixelAxis<Dim>& sizes) {
    const std::array<Dim, 5> shape{sizes[0], sizes[1], sizes[2], sizes[3], tensor.dims[1]};
    const bool is_plain = is_row_major(tensor) || same_layout(tensor, in_image_pairs(tensor, true));
    return with_order(any_tensor(shape, is_strided(tensor) ? tensor.type : dnnl_f32),
                      is_plain ? AxisOrder{0, channel_axis, 1, 2, 3} : row_major_order());
}

Dim byte_stride(const Tensor& tensor, int axis) { return bytes_of(tensor.type, tensor.strides[axis]); }

class WeightsGradient : public Kernel {
public:
    WeightsGradient(const Planner& planner, ProblemView problem, const Machine& machine,
                    const GradientBlocking& blocking, bool sums_bias, Outcome next);

    void prepare() override;
    void execute(const Execution& execution) const override;

private:
    // A box, for a block of channels and a panel.
    struct Job {
        const Execution& execution;
        int worker;
        Dim part, group;
        Range channels, columns;
        PixelBox box;
        Lookahead lookahead;
    };

    void run_task(const Execution& execution, const std::array<Dim, 4>& task, int worker) const;
    std::byte* sums_of(const Job& job) const;
    const std::byte* find_gradient(const Job& job) const;
    void add_bias(const Job& job, const std::byte* gradient, bool starts) const;
    Lookahead fetch_box(const Job& job, Dim box, Range panels) const;
    Dim list_rows(const Job& job, Dim depth_tap, Dim height_tap) const;
    float* bias_of(const Job& job) const;
    void add_products(Job& job, const std::byte* gradient, bool starts) const;

    const Machine machine_;
    const GradientBlocking blocking_;
    const Sweep& sweep_ = blocking_.sweep;
    const BrgemmTile& tile_ = blocking_.tile;
    const bool sums_bias_;
    bool packs_;
    const Dim row_bytes_ = bytes_of(dnnl_f32, tile_.columns);
    const PerPixelAxis<Dim> tap_strides_ = tap_strides(sweep_, sweep_.source_channels* row_bytes_);
    Tensor source_, gradient_;
    Tensor b_; // the gradient as the product reads it; if packed, as much as is packed in one go
    PartSums weights_, bias_;
    ScratchSlot batch_, packed_;
    std::unique_ptr<UnrolledGradient> unrolled_;
    BlockPacker packer_;
    BareBrgemm product_;
    RowAdder bias_adder_;
    Outcome next_;
};

WeightsGradient::WeightsGradient(const Planner& planner, ProblemView problem, const Machine& machine,
                                 const GradientBlocking& blocking, bool sums_bias, Outcome next)
    : machine_(machine),
      blocking_(blocking),
      sums_bias_(sums_bias),
      weights_(planner, sweep_.weights,
               sweep_.groups * blocking.group_panels() * tap_strides_[pixel::image] / 4, blocking.parts),
      bias_(planner, DNNL_ARG_DIFF_BIAS, sums_bias ? sweep_.groups * sweep_.target_channels : 0,
            blocking.parts),
      next_(std::move(next)) {
    const auto& [image, depth, height, width] = sweep_.window;
    PerPixelAxis<Dim> a_sizes{image.in, depth.in, height.in, width.in};
    PerPixelAxis<Dim> b_sizes{image.out, depth.out, height.out, width.out};
    if (blocking.is_mirrored()) std::swap(a_sizes, b_sizes);
    source_ = pixels_by_channels(problem[sweep_.source], a_sizes);
    gradient_ = pixels_by_channels(problem[sweep_.target], b_sizes);
    gradient_.dims[channel_axis] = sweep_.target_channels;
    const bool is_packed =
        is_one_panel(sweep_, machine) && gradient_.type == dnnl_f32 && gradient_.strides[channel_axis] == 1;
    packs_ = blocking.form != GradientForm::dots && !blocking.is_mirrored() && !is_packed;
    const PerPixelAxis<Dim>& box = blocking.box;
    batch_ = book_apart(planner, volume(box) / box[pixel::width] * sizeof(BatchOffsets), blocking.workers);
    if (blocking.form == GradientForm::unrolled)
        unrolled_ = std::make_unique<UnrolledGradient>(planner, blocking_);
    b_ = packs_ ? row_major({box[0], box[1], box[2], box[3], tile_.columns}, dnnl_f32) : gradient_;
    if (!packs_) return;
    packed_ = book_apart(planner, byte_span(b_), blocking.workers);
    // The processor prefetches a few planes at a time, but not a whole panel's.
    if (gradient_.strides[channel_axis] > 1) b_.dims[channel_axis] = machine.lanes;
}

void WeightsGradient::prepare() {
    int cut = pixel::width;
    while (cut > 0 && blocking_.box[cut] == sweep_.target_size(cut)) --cut;
    if (packs_) packer_ = {machine_, gradient_, b_, {cut, channel_axis}};
    product_ = BareBrgemm(machine_, tile_, sweep_.target_channels);
    if (unrolled_) {
        unrolled_->prepare(machine_, source_.type);
    } else if (blocking_.form == GradientForm::folded) {
        product_.prepare_for_any_rows();
    } else if (const Dim channels = sweep_.source_channels, block = blocking_.channel_block; channels > 0) {
        for (const Dim rows : {block, channels % block}) product_.prepare(rows);
    }
    if (sums_bias_ && !unrolled_)
        bias_adder_ = {machine_, tile_.b_type, tile_.columns, sweep_.target_channels};
    weights_.prepare(machine_);
    bias_.prepare(machine_);
    if (next_) next_->prepare();
}

void WeightsGradient::execute(const Execution& execution) const {
    const std::array<Dim, 4> grid = blocking_.task_grid();
    parallel_for(execution, blocking_.workers, volume(grid),
                 [&](Dim task, int worker) { run_task(execution, place_in(grid, task), worker); });
    weights_.add_up(execution, blocking_.workers);
    bias_.add_up(execution, blocking_.workers);
    if (next_) next_->execute(execution);
}

void WeightsGradient::run_task(const Execution& execution, const std::array<Dim, 4>& task, int worker) const {
    const AmxScope scope(tile_.amx());
    Job job{execution, worker, task[0], task[1],
            block_of(sweep_.source_channels, blocking_.channel_block, task[3])};
    const Range panels = block_of(blocking_.group_panels(), blocking_.set_size, task[2]);
    // The unrolled form multiplies a panel's spare columns too, which would be slow if they held denormals.
    if (unrolled_ && packs_ && sweep_.target_channels % tile_.columns != 0)
        std::memset(execution.scratch(packed_, worker), 0, volume(blocking_.box) * row_bytes_);
    const PerPixelAxis<Dim> grid = blocking_.box_grid();
    const Range boxes = spread_share(volume(grid), blocking_.parts, job.part);
    for (Dim box = boxes.begin; box < boxes.end; ++box) {
        const PerPixelAxis<Dim> place = place_in(grid, box);
        for (int axis = 0; axis < pixel::axes; ++axis)
            job.box[axis] = block_of(sweep_.target_size(axis), blocking_.box[axis], place[axis]);
        if (job.channels.size() > 0 && tile_.looks_ahead())
            job.lookahead = fetch_box(job, box + 1 < boxes.end ? box + 1 : boxes.begin, panels);
        if (unrolled_) {
            const Dim image = job.box[pixel::image].begin * byte_stride(source_, pixel::image);
            unrolled_->copy_box(execution, worker, execution.data(sweep_.source) + image, job.box);
        }
        for (Dim panel = panels.begin; panel < panels.end; ++panel) {
            job.columns = block_of(sweep_.target_channels, tile_.columns, panel);
            const std::byte* gradient = find_gradient(job);
            if (unrolled_) {
                unrolled_->add_products(execution, worker, job.box,
                                        {.gradient = gradient,
                                         .sums = sums_of(job),
                                         .bias = sums_bias_ ? bias_of(job) : nullptr,
                                         .starts = box == boxes.begin,
                                         .columns = job.columns.size()});
                continue;
            }
            if (job.channels.size() > 0) add_products(job, gradient, box == boxes.begin);
            if (sums_bias_ && job.channels.begin == 0) add_bias(job, gradient, box == boxes.begin);
        }
    }
}

// Those of the first tap.
std::byte* WeightsGradient::sums_of(const Job& job) const {
    const Dim panel = job.group * blocking_.group_panels() + job.columns.begin / tile_.columns;
    return reinterpret_cast<std::byte*>(weights_.of_part(job.execution, job.part)) +
           panel * tap_strides_[pixel::image] + job.channels.begin * row_bytes_;
}

// The job's first element of B, which it packs if need be. In the mirrored form it is that of the first
// pixel.
const std::byte* WeightsGradient::find_gradient(const Job& job) const {
    const std::byte* group = job.execution.data(sweep_.target) +
                             job.group * sweep_.target_channels * byte_stride(gradient_, channel_axis);
    Index start{job.box[0].begin, job.box[1].begin, job.box[2].begin, job.box[3].begin, job.columns.begin};
    if (blocking_.is_mirrored()) std::fill_n(start.begin(), pixel::axes, 0);
    if (!packs_) return group + bytes_of(gradient_.type, plugdnn::offset_of(gradient_, start));
    auto* const packed = job.execution.scratch<float>(packed_, job.worker);
    for (Dim& column = start[channel_axis]; column < job.columns.end; column += b_.dims[channel_axis])
        packer_(group, start, packed + (column - job.columns.begin));
    return reinterpret_cast<const std::byte*>(packed);
}

float* WeightsGradient::bias_of(const Job& job) const {
    return bias_.of_part(job.execution, job.part) + job.group * sweep_.target_channels + job.columns.begin;
}

void WeightsGradient::add_bias(const Job& job, const std::byte* gradient, bool starts) const {
    float* bias = bias_of(job);
    bias_adder_(gradient, pixels_in(job.box), row_bytes_, job.columns.size(), starts ? nullptr : bias, bias);
}

// The processor foresees neither a walk down the channels of pixels nor one across many planes, so each box
// fetches the next of the input, or of the gradient if that is larger.
Lookahead WeightsGradient::fetch_box(const Job& job, Dim box, Range panels) const {
    const Range columns{panels.begin * tile_.columns,
                        std::min(panels.end * tile_.columns, sweep_.target_channels)};
    const bool is_plain = source_.strides[channel_axis] > 1;
    const bool takes_source = is_plain ? job.channels.size() >= columns.size()
                                       : sweep_.source_channels >= sweep_.target_channels ||
                                             columns.size() < sweep_.target_channels;
    const Tensor& tensor = takes_source ? source_ : gradient_;
    const PerPixelAxis<Dim> place = place_in(blocking_.box_grid(), box);
    const std::byte* first = job.execution.data(takes_source ? sweep_.source : sweep_.target);
    Dim spread = 1; // pixels of the tensor for each of the box
    for (int axis = 0; axis < pixel::axes; ++axis) {
        const WindowAxis& along = sweep_.window[axis];
        const Dim output = place[axis] * blocking_.box[axis];
        first += (takes_source ? std::clamp<Dim>(along.input_position(output, 0), 0, along.in) : output) *
                 byte_stride(tensor, axis);
        if (takes_source && along.out > 1) spread *= along.stride;
    }
    const Dim tiles = panels.size() * ceil_div(job.channels.size() * sweep_.taps(), tile_.rows);
    const Dim pixel_bytes = spread * byte_stride(tensor, pixel::width);
    if (tensor.strides[channel_axis] == 1) {
        const Dim pace = ceil_div(pixel_bytes * Lookahead::steps, tiles);
        return {first, pace <= Lookahead::fastest ? pace : 0};
    }
    const Range channels = takes_source ? job.channels : columns;
    const Dim plane = byte_stride(tensor, channel_axis);
    const Dim run = std::min(volume(blocking_.box) * pixel_bytes, plane);
    first += (job.group * (takes_source ? sweep_.source_channels : sweep_.target_channels) + channels.begin) *
             plane;
    const Dim pace = ceil_div(channels.size() * run * Lookahead::steps, tiles * volume(blocking_.box));
    return {first, std::min<Dim>(pace, Lookahead::fastest), reinterpret_cast<intptr_t>(first) + run,
            plane - run, plane};
}

// Makes the batch of the box's rows in which these taps are real, and returns its size.
Dim WeightsGradient::list_rows(const Job& job, Dim depth_tap, Dim height_tap) const {
    const auto& [image, depth, height, width] = sweep_.window;
    const auto& [images, all_depths, all_heights, widths] = job.box;
    const Range depths = overlap(real_outputs(depth, depth_tap), all_depths);
    const Range heights = overlap(real_outputs(height, height_tap), all_heights);
    auto* const batch = job.execution.scratch<BatchOffsets>(batch_, job.worker);
    const bool mirrored = blocking_.is_mirrored();
    const Tensor &input = mirrored ? b_ : source_, &output = mirrored ? source_ : b_;
    const Dim origin = mirrored ? 0
                                : images.begin * b_.strides[0] + all_depths.begin * b_.strides[1] +
                                      all_heights.begin * b_.strides[2];
    Dim size = 0;
    for (Dim n = images.begin; n < images.end; ++n) {
        for (Dim z = depths.begin; z < depths.end; ++z) {
            for (Dim y = heights.begin; y < heights.end; ++y) {
                const Dim in = bytes_of(
                    input.type, n * input.strides[0] + depth.input_position(z, depth_tap) * input.strides[1] +
                                    height.input_position(y, height_tap) * input.strides[2]);
                const Dim out = bytes_of(output.type, n * output.strides[0] + z * output.strides[1] +
                                                          y * output.strides[2] - origin);
                batch[size++] = mirrored ? BatchOffsets{out, in} : BatchOffsets{in, out};
            }
        }
    }
    return size;
}

void WeightsGradient::add_products(Job& job, const std::byte* gradient, bool starts) const {
    const WindowAxis& width = sweep_.window[pixel::width];
    const Range widths = job.box[pixel::width];
    const Dim a_pixel = byte_stride(source_, pixel::width), b_pixel = byte_stride(b_, pixel::width);
    const std::byte* source =
        job.execution.data(sweep_.source) +
        (job.group * sweep_.source_channels + job.channels.begin) * byte_stride(source_, channel_axis);
    BrgemmArguments call{
        .a_row_stride = byte_stride(source_, channel_axis),
        .a_step = width.stride * a_pixel,
        .b_stride = blocking_.is_mirrored() ? width.stride * b_pixel : byte_stride(b_, channel_axis),
        .c_stride = row_bytes_,
        .d_stride = row_bytes_,
        .batch = job.execution.scratch<BatchOffsets>(batch_, job.worker),
        .lookahead = &job.lookahead};
    std::byte* sums = sums_of(job);
    const auto add = [&](const Span& span, bool from_zero) {
        call.rows = span.taps.size() * job.channels.size();
        call.depth = span.outputs.size() * tile_.group();
        if (call.depth * call.batch_size == 0 && !from_zero) return;
        const Dim input = call.depth > 0 ? width.input_position(span.outputs.begin, span.taps.begin) : 0;
        call.a = source + (blocking_.is_mirrored() ? span.outputs.begin : input) * a_pixel;
        call.b = gradient + (blocking_.is_mirrored() ? input : span.outputs.begin - widths.begin) * b_pixel;
        call.d = sums + span.taps.begin * tap_strides_[pixel::width];
        call.c = from_zero ? nullptr : call.d;
        call.columns = job.columns.size();
        product_.consume(call);
    };
    for (Dim z = 0; z < sweep_.taps_along(pixel::depth); ++z) {
        for (Dim y = 0; y < sweep_.taps_along(pixel::height); ++y, sums += tap_strides_[pixel::height]) {
            call.batch_size = list_rows(job, z, y);
            if (blocking_.form == GradientForm::folded) {
                // Spans overlap in their taps, so none of them can start the sums.
                if (starts) std::memset(sums, 0, tap_strides_[pixel::height]);
                for_each_span(width, widths, [&](const Span& span) { add(span, false); });
            } else {
                for (Dim x = 0; x < width.kernel; ++x)
                    add({overlap(real_outputs(width, x), widths), {x, x + 1}}, starts);
            }
        }
    }
}

} // namespace

Tensor in_image_pairs(const Tensor& data, bool is_plain) {
    const std::array<Block, 1> pairs{{{0, 2}}};
    AxisOrder order = row_major_order();
    if (!is_plain) std::rotate(&order[1], &order[2], order.data() + data.rank);
    return with_order(data, order, pairs);
}

Outcome weights_gradient(const Planner& planner, ProblemView problem, const Machine& machine,
                         const GradientBlocking& blocking, bool sums_bias, Outcome next) {
    return std::make_unique<WeightsGradient>(planner, problem, machine, blocking, sums_bias, std::move(next));
}

} // namespace plugdnn::jit

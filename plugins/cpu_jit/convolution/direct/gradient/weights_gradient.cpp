#include "convolution/direct/gradient/weights_gradient.hpp"

#include <cstring>

#include "convolution/direct/block_packer.hpp"
#include "plan/partial_sums.hpp"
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
                    const GradientBlocking& blocking, bool sums_bias);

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
    };

    // The first part's sums are an f32 argument itself, and the others' are scratch memory.
    struct Sums {
        int id;
        Dim count;
        ScratchSlot others;

        float* of_part(const Execution& execution, Dim part) const {
            return part == 0 ? execution.data<float>(id) : execution.scratch<float>(others, int(part - 1));
        }
    };

    void run_task(const Execution& execution, Dim task, int worker) const;
    std::byte* sums_of(const Job& job) const;
    const std::byte* find_gradient(const Job& job) const;
    void add_bias(const Job& job, const std::byte* gradient, bool starts) const;
    Dim list_rows(const Job& job, Dim depth_tap, Dim height_tap) const;
    void add_products(const Job& job, const std::byte* gradient, bool starts) const;

    const Machine machine_;
    const GradientBlocking blocking_;
    const Stencil& stencil_ = blocking_.stencil;
    const BrgemmTile& tile_ = blocking_.tile;
    const bool sums_bias_;
    bool packs_;
    const Dim row_bytes_ = bytes_of(dnnl_f32, tile_.columns);
    const PerPixelAxis<Dim> tap_strides_ = tap_strides(stencil_, stencil_.source_channels* row_bytes_);
    Tensor source_, gradient_;
    Tensor b_; // the gradient as the product reads it; if packed, as much as is packed in one go
    const Dim parts_ = blocking_.tasks[0].parts;
    const Grid<pixel::axes> boxes_ = blocking_.boxes();
    Sums weights_, bias_;
    ScratchSlot batch_, packed_;
    BlockPacker packer_;
    BareBrgemm product_, bias_product_;
};

WeightsGradient::WeightsGradient(const Planner& planner, ProblemView problem, const Machine& machine,
                                 const GradientBlocking& blocking, bool sums_bias)
    : machine_(machine),
      blocking_(blocking),
      sums_bias_(sums_bias),
      weights_{stencil_.weights, stencil_.groups * blocking.group_panels() * tap_strides_[pixel::image] / 4},
      bias_{DNNL_ARG_DIFF_BIAS, sums_bias ? stencil_.groups * stencil_.target_channels : 0} {
    for (Sums* sums : {&weights_, &bias_})
        sums->others = planner.book_scratch_per_worker(sums->count * sizeof(float), int(parts_ - 1));
    const auto& [image, depth, height, width] = stencil_.window;
    PerPixelAxis<Dim> a_sizes{image.in, depth.in, height.in, width.in};
    PerPixelAxis<Dim> b_sizes{image.out, depth.out, height.out, width.out};
    if (blocking.is_mirrored()) std::swap(a_sizes, b_sizes);
    source_ = pixels_by_channels(problem[stencil_.source], a_sizes);
    gradient_ = pixels_by_channels(problem[stencil_.target], b_sizes);
    gradient_.dims[channel_axis] = stencil_.target_channels;
    const bool is_packed =
        is_one_panel(stencil_, machine) && gradient_.type == dnnl_f32 && gradient_.strides[channel_axis] == 1;
    packs_ = blocking.has_panels_of_gradient() && !is_packed;
    const PerPixelAxis<Dim>& box = blocking.box;
    batch_ = book_apart(planner, volume(box) / box[pixel::width] * sizeof(BatchOffsets), blocking.workers);
    b_ = packs_ ? row_major({box[0], box[1], box[2], box[3], tile_.columns}, dnnl_f32) : gradient_;
    if (!packs_) return;
    packed_ = book_apart(planner, byte_span(b_), blocking.workers);
    // The processor prefetches a few planes at a time, but not a whole panel's.
    if (gradient_.strides[channel_axis] > 1) b_.dims[channel_axis] = machine.lanes;
}

void WeightsGradient::prepare() {
    int cut = pixel::width;
    while (cut > 0 && blocking_.box[cut] == stencil_.target_size(cut)) --cut;
    if (packs_) packer_ = {machine_, gradient_, b_, {cut, channel_axis}};
    product_ = BareBrgemm(machine_, tile_, stencil_.target_channels);
    if (blocking_.folds_width) product_.prepare_for_any_rows();
    for (const Dim rows : {blocking_.channel_block, stencil_.source_channels % blocking_.channel_block})
        product_.prepare(rows);
    if (!sums_bias_) return;
    const BrgemmTile adding{.a_type = tile_.b_type,
                            .b_type = tile_.b_type,
                            .b_layout = tile_.b_layout,
                            .columns = tile_.columns,
                            .a_step = BrgemmTile::run_time};
    bias_product_ = {machine_, adding, stencil_.target_channels};
    bias_product_.prepare(1);
}

void WeightsGradient::execute(const Execution& execution) const {
    parallel_for(execution, blocking_.workers, blocking_.tasks.pieces(),
                 [&](Dim task, int worker) { run_task(execution, task, worker); });
    for (const Sums& sums : {weights_, bias_}) {
        if (parts_ == 1 || sums.count == 0) continue;
        float* const total = sums.of_part(execution, 0);
        add_parts(machine_, execution,
                  {execution.scratch(sums.others), parts_ - 1, Dim(sums.others.worker_stride), sums.count},
                  total, total);
    }
}

void WeightsGradient::run_task(const Execution& execution, Dim task, int worker) const {
    const AmxScope scope(tile_.amx());
    const auto [boxes, groups, panels, channels] = blocking_.tasks.box(task);
    Job job{execution, worker, blocking_.tasks.place(task).front(), groups.begin, channels};
    for (Dim box = boxes.begin; box < boxes.end; ++box) {
        job.box = boxes_.box(box);
        for (Dim each = 0; each < groups.size() * panels.size(); ++each) {
            job.group = groups.begin + each / panels.size();
            job.columns =
                block_of(stencil_.target_channels, tile_.columns, panels.begin + each % panels.size());
            const std::byte* gradient = find_gradient(job);
            add_products(job, gradient, box == boxes.begin);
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
    const std::byte* group = job.execution.data(stencil_.target) +
                             job.group * stencil_.target_channels * byte_stride(gradient_, channel_axis);
    Index start{job.box[0].begin, job.box[1].begin, job.box[2].begin, job.box[3].begin, job.columns.begin};
    if (blocking_.is_mirrored()) std::fill_n(start.begin(), pixel::axes, 0);
    if (!packs_) return group + bytes_of(gradient_.type, plugdnn::offset_of(gradient_, start));
    auto* const packed = job.execution.scratch<float>(packed_, job.worker);
    for (Dim& column = start[channel_axis]; column < job.columns.end; column += b_.dims[channel_axis])
        packer_(group, start, packed + (column - job.columns.begin));
    return reinterpret_cast<const std::byte*>(packed);
}

// The product of ones with the panel is the sum of its rows.
void WeightsGradient::add_bias(const Job& job, const std::byte* gradient, bool starts) const {
    static constexpr uint32_t f32_one = 0x3f800000, bf16_ones = 0x3f803f80;
    float* const bias =
        bias_.of_part(job.execution, job.part) + job.group * stencil_.target_channels + job.columns.begin;
    bias_product_({.a = tile_.b_type == dnnl_f32 ? &f32_one : &bf16_ones,
                   .b = gradient,
                   .c = starts ? nullptr : bias,
                   .d = bias,
                   .rows = 1,
                   .columns = job.columns.size(),
                   .depth = pixels_in(job.box) * tile_.group(),
                   .b_stride = row_bytes_});
}

// Makes the batch of the box's rows in which these taps are real, and returns its size.
Dim WeightsGradient::list_rows(const Job& job, Dim depth_tap, Dim height_tap) const {
    const auto& [image, depth, height, width] = stencil_.window;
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

void WeightsGradient::add_products(const Job& job, const std::byte* gradient, bool starts) const {
    const WindowAxis& width = stencil_.window[pixel::width];
    const Range widths = job.box[pixel::width];
    const Dim a_pixel = byte_stride(source_, pixel::width), b_pixel = byte_stride(b_, pixel::width);
    const std::byte* source =
        job.execution.data(stencil_.source) +
        (job.group * stencil_.source_channels + job.channels.begin) * byte_stride(source_, channel_axis);
    BrgemmArguments call{
        .a_row_stride = byte_stride(source_, channel_axis),
        .a_step = width.stride * a_pixel,
        .b_stride = blocking_.is_mirrored() ? width.stride * b_pixel : byte_stride(b_, channel_axis),
        .c_stride = row_bytes_,
        .d_stride = row_bytes_,
        .batch = job.execution.scratch<BatchOffsets>(batch_, job.worker)};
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
    for (Dim z = 0; z < stencil_.taps_along(pixel::depth); ++z) {
        for (Dim y = 0; y < stencil_.taps_along(pixel::height); ++y, sums += tap_strides_[pixel::height]) {
            call.batch_size = list_rows(job, z, y);
            if (blocking_.folds_width) {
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
    return with_order(with_type(data, dnnl_bf16), order, pairs);
}

Outcome weights_gradient(const Planner& planner, ProblemView problem, const Machine& machine,
                         const GradientBlocking& blocking, bool sums_bias) {
    return std::make_unique<WeightsGradient>(planner, problem, machine, blocking, sums_bias);
}

} // namespace plugdnn::jit

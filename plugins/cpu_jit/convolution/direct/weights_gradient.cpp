#include "convolution/direct/weights_gradient.hpp"

#include <cstring>

#include "convolution/cost.hpp"
#include "convolution/direct/block_packer.hpp"
#include "convolution/restaging.hpp"

namespace plugdnn::jit {
namespace {

// The product of ones with a matrix is the sum of its rows.
class RowAdder {
public:
    RowAdder() = default;
    RowAdder(Target target, int panel_width, Dim columns)
        : product_(target, {.columns = panel_width, .a_step = BrgemmTile::run_time}, columns) {
        product_.prepare(1);
    }

    void operator()(const void* matrix, Dim rows, Dim row_stride, Dim columns, const float* start,
                    float* sums) const {
        static constexpr float one = 1;
        product_({.a = &one,
                  .b = matrix,
                  .c = start,
                  .d = sums,
                  .rows = 1,
                  .columns = columns,
                  .depth = rows,
                  .b_stride = row_stride,
                  .b_panel_stride = bytes_of(dnnl_f32, product_.tile().columns)});
    }

private:
    Brgemm product_;
};

// The f32 sums of a gradient. The first part's are the argument itself, and the others' are scratch memory.
class PartSums {
public:
    PartSums(const Planner& planner, int id, Dim count, Dim parts)
        : id_(id),
          count_(count),
          parts_(parts),
          others_(planner.book_scratch_per_worker(count * sizeof(float), int(parts - 1))) {}

    void prepare(Target target) {
        if (parts_ > 1 && count_ > 0) adder_ = {target, 4 * target.lanes, count_};
    }

    float* of_part(const Execution& execution, Dim part) const {
        return part == 0 ? execution.data<float>(id_) : execution.scratch<float>(others_, int(part - 1));
    }

    void add_up(const Execution& execution, int workers) const {
        constexpr Dim piece_size = 2048;
        if (parts_ == 1) return;
        parallel_for(execution, workers, ceil_div(count_, piece_size), [&](Dim piece, int) {
            const Range range = block_of(count_, piece_size, piece);
            float* total = of_part(execution, 0) + range.begin;
            adder_(of_part(execution, 1) + range.begin, parts_ - 1, Dim(others_.worker_stride), range.size(),
                   total, total);
        });
    }

private:
    int id_;
    Dim count_, parts_;
    ScratchSlot others_;
    RowAdder adder_;
};

// A dense tensor as image, depth, height, width and channel, with the pixel axes that `sizes` has.
Tensor pixels_by_channels(const Tensor& tensor, const PerPixelAxis<Dim>& sizes) {
    const std::array<Dim, 5> shape{sizes[0], sizes[1], sizes[2], sizes[3], tensor.dims[1]};
    return with_order(any_tensor(shape, tensor.type),
                      is_channels_last(tensor) ? row_major_order() : AxisOrder{0, 4, 1, 2, 3});
}

// Without source channels, it only sums the bias.
class WeightsGradient : public Kernel {
public:
    WeightsGradient(const Planner& planner, ProblemView problem, Target target,
                    const GradientBlocking& blocking, bool sums_bias);

    void prepare() override;
    void execute(const Execution& execution) const override;

    // A deconvolution's bias belongs to the other tensor.
    Outcome separate_bias;

private:
    struct Job {
        const Execution& execution;
        int worker;
        const std::byte* source; // its first channel
        Dim channels, columns;
        std::byte* sums;
        PixelBox box;
        mutable Lookahead lookahead;
    };

    void run_task(const Execution& execution, const Index& task, int worker) const;
    Lookahead next_box(const Job& job, Dim box) const;
    void add_box(const Job& job) const;
    Dim list_rows(const Job& job, Dim depth_tap, Dim height_tap) const;

    const Target target_;
    const GradientBlocking blocking_;
    const Sweep& sweep_ = blocking_.sweep;
    const bool sums_bias_;
    const int most_rows_ = most_tile_rows(target_, {.columns = blocking_.panel_width});
    Tensor source_, gradient_, packed_box_;
    const PerPixelAxis<Dim> tap_strides_; // of the sums, in bytes
    PartSums weights_, bias_;
    ScratchSlot batch_, packed_;
    BlockPacker packer_;
    Brgemm product_;
    RowAdder bias_adder_;
};

WeightsGradient::WeightsGradient(const Planner& planner, ProblemView problem, Target target,
                                 const GradientBlocking& blocking, bool sums_bias)
    : target_(target),
      blocking_(blocking),
      sums_bias_(sums_bias),
      tap_strides_(tap_strides(sweep_, bytes_of(dnnl_f32, sweep_.source_channels * blocking.panel_width))),
      weights_(planner, sweep_.weights,
               sweep_.groups * round_up(sweep_.target_channels, blocking.panel_width) *
                   sweep_.source_channels * sweep_.taps(),
               blocking.parts),
      bias_(planner, DNNL_ARG_DIFF_BIAS, sums_bias ? sweep_.groups * sweep_.target_channels : 0,
            blocking.parts) {
    const auto& [image, depth, height, width] = sweep_.window;
    source_ = pixels_by_channels(problem[sweep_.source], {image.in, depth.in, height.in, width.in});
    gradient_ = pixels_by_channels(problem[sweep_.target], {image.out, depth.out, height.out, width.out});
    gradient_.dims[4] = sweep_.target_channels;
    const PerPixelAxis<Dim>& box = blocking.box;
    packed_box_ = row_major({box[0], box[1], box[2], box[3], blocking.panel_width}, dnnl_f32);
    packed_ = planner.book_scratch_per_worker(byte_span(packed_box_), blocking.workers);
    batch_ = planner.book_scratch_per_worker(volume(box) / box[pixel::width] * sizeof(BatchOffsets),
                                             blocking.workers);
}

void WeightsGradient::prepare() {
    int cut = pixel::width;
    while (cut > 0 && blocking_.box[cut] == sweep_.target_size(cut)) --cut;
    packer_ = {target_, gradient_, packed_box_, {cut, 4}};
    const int width = blocking_.panel_width;
    const Dim a_step = sweep_.window[pixel::width].stride * source_.strides[pixel::width];
    const BrgemmTile tile{
        .a_type = source_.type,
        .columns = width,
        .a_row_stride = source_.strides[4] == 1 ? int(bytes_of(source_.type)) : BrgemmTile::run_time,
        .a_step = a_step == 1 ? BrgemmTile::contiguous : BrgemmTile::run_time,
        .b_stride = int(bytes_of(dnnl_f32, width)),
        .batched = true,
        .looks_ahead = true};
    product_ = Brgemm(target_, tile, sweep_.target_channels);
    if (sweep_.source_channels > 0) product_.prepare_for_any_rows();
    if (sums_bias_) bias_adder_ = {target_, width, sweep_.target_channels};
    weights_.prepare(target_);
    bias_.prepare(target_);
    if (separate_bias) separate_bias->prepare();
}

void WeightsGradient::execute(const Execution& execution) const {
    const std::array<Dim, 4> grid = blocking_.task_grid();
    parallel_for(execution, blocking_.workers, volume(grid),
                 [&](Dim task, int worker) { run_task(execution, unravel(task, grid), worker); });
    weights_.add_up(execution, blocking_.workers);
    bias_.add_up(execution, blocking_.workers);
    if (separate_bias) separate_bias->execute(execution);
}

void WeightsGradient::run_task(const Execution& execution, const Index& task, int worker) const {
    const Dim part = task[0], group = task[1], panel = task[2];
    const Range channels = block_of(sweep_.source_channels, blocking_.channel_block, task[3]);
    const Range columns = block_of(sweep_.target_channels, blocking_.panel_width, panel);
    const Dim row_bytes = bytes_of(dnnl_f32, blocking_.panel_width),
              first_column = group * sweep_.target_channels;
    Job job{execution, worker, execution.data(sweep_.source), channels.size(), columns.size()};
    if (job.channels > 0) {
        job.source +=
            bytes_of(source_.type, (group * sweep_.source_channels + channels.begin) * source_.strides[4]);
        job.sums = reinterpret_cast<std::byte*>(weights_.of_part(execution, part)) +
                   (group * blocking_.task_grid()[2] + panel) * tap_strides_[pixel::image] +
                   channels.begin * row_bytes;
        for (Dim tap = 0; tap < sweep_.taps(); ++tap)
            std::memset(job.sums + tap * tap_strides_[pixel::width], 0, job.channels * row_bytes);
    }
    float* bias = sums_bias_ && channels.begin == 0
                      ? bias_.of_part(execution, part) + first_column + columns.begin
                      : nullptr;

    const std::byte* gradient =
        execution.data(sweep_.target) + bytes_of(gradient_.type, first_column * gradient_.strides[4]);
    std::byte* packed = execution.scratch(packed_, worker);
    const PerPixelAxis<Dim> grid = blocking_.box_grid();
    const Range boxes = spread_share(volume(grid), blocking_.parts, part);
    for (Dim box = boxes.begin; box < boxes.end; ++box) {
        Index start = unravel(box, grid);
        Dim pixels = 1;
        for (int axis = 0; axis < pixel::axes; ++axis) {
            job.box[axis] = block_of(sweep_.target_size(axis), blocking_.box[axis], start[axis]);
            start[axis] = job.box[axis].begin;
            pixels *= job.box[axis].size();
        }
        start[4] = columns.begin;
        packer_(gradient, start, packed);
        if (bias)
            bias_adder_(packed, pixels, row_bytes, job.columns, box == boxes.begin ? nullptr : bias, bias);
        if (job.channels == 0) continue;
        job.lookahead = next_box(job, box + 1 < boxes.end ? box + 1 : boxes.begin);
        add_box(job);
    }
}

// The processor does not foresee a walk down the channels of channels-last pixels, so each box fetches the
// next of the input, or of the gradient if that is larger.
Lookahead WeightsGradient::next_box(const Job& job, Dim box) const {
    const bool takes_source =
        sweep_.source_channels >= job.columns || gradient_.strides[pixel::width] > job.columns;
    const Tensor& tensor = takes_source ? source_ : gradient_;
    const Index place = unravel(box, blocking_.box_grid());
    Dim offset = 0, pixel_bytes = bytes_of(tensor.type, tensor.strides[pixel::width]);
    for (int axis = 0; axis < pixel::axes; ++axis) {
        const WindowAxis& along = sweep_.window[axis];
        const Dim output = place[axis] * blocking_.box[axis];
        offset += (takes_source ? std::clamp<Dim>(along.input_position(output, 0), 0, along.in) : output) *
                  tensor.strides[axis];
        if (takes_source && along.out > 1) pixel_bytes *= along.stride;
    }
    const Dim tiles = ceil_div(job.channels * sweep_.taps(), most_rows_);
    const Dim pace = ceil_div(pixel_bytes * Lookahead::steps, tiles);
    const bool is_worthwhile = tensor.strides[4] == 1 && pace <= Lookahead::fastest;
    return {job.execution.data(takes_source ? sweep_.source : sweep_.target) + bytes_of(tensor.type, offset),
            is_worthwhile ? pace : 0};
}

// Makes the batch of the box's rows in which these taps are real, and returns its size.
Dim WeightsGradient::list_rows(const Job& job, Dim depth_tap, Dim height_tap) const {
    const auto& [image, depth, height, width] = sweep_.window;
    const auto& [images, all_depths, all_heights, widths] = job.box;
    const Range depths = overlap(real_outputs(depth, depth_tap), all_depths);
    const Range heights = overlap(real_outputs(height, height_tap), all_heights);
    auto* const batch = job.execution.scratch<BatchOffsets>(batch_, job.worker);
    Dim size = 0;
    for (Dim n = images.begin; n < images.end; ++n) {
        for (Dim z = depths.begin; z < depths.end; ++z) {
            for (Dim y = heights.begin; y < heights.end; ++y) {
                const Dim a = n * source_.strides[0] +
                              depth.input_position(z, depth_tap) * source_.strides[1] +
                              height.input_position(y, height_tap) * source_.strides[2];
                const Dim b = (n - images.begin) * packed_box_.strides[0] +
                              (z - all_depths.begin) * packed_box_.strides[1] +
                              (y - all_heights.begin) * packed_box_.strides[2];
                batch[size++] = {bytes_of(source_.type, a), bytes_of(dnnl_f32, b)};
            }
        }
    }
    return size;
}

void WeightsGradient::add_box(const Job& job) const {
    const WindowAxis& width = sweep_.window[pixel::width];
    const Range widths = job.box[pixel::width];
    const Dim row_bytes = bytes_of(dnnl_f32, blocking_.panel_width);
    const Dim pixel_bytes = bytes_of(source_.type, source_.strides[pixel::width]);
    BrgemmArguments call{.a_row_stride = bytes_of(source_.type, source_.strides[4]),
                         .a_step = width.stride * pixel_bytes,
                         .c_stride = row_bytes,
                         .d_stride = row_bytes,
                         .batch = job.execution.scratch<BatchOffsets>(batch_, job.worker),
                         .lookahead = &job.lookahead};
    std::byte* sums = job.sums;
    const auto add = [&](const Span& span) {
        if (span.outputs.size() == 0 || span.taps.size() == 0) return;
        call.a = job.source + width.input_position(span.outputs.begin, span.taps.begin) * pixel_bytes;
        call.b = job.execution.scratch(packed_, job.worker) + (span.outputs.begin - widths.begin) * row_bytes;
        call.c = call.d = sums + span.taps.begin * tap_strides_[pixel::width];
        call.rows = span.taps.size() * job.channels;
        call.columns = job.columns;
        call.depth = span.outputs.size();
        product_.consume(call);
    };
    for (Dim z = 0; z < sweep_.taps_along(pixel::depth); ++z) {
        for (Dim y = 0; y < sweep_.taps_along(pixel::height); ++y, sums += tap_strides_[pixel::height]) {
            call.batch_size = list_rows(job, z, y);
            if (call.batch_size == 0) continue;
            if (blocking_.folds_width) {
                for_each_span(width, widths, add);
            } else {
                for (Dim x = 0; x < width.kernel; ++x)
                    add({overlap(real_outputs(width, x), widths), {x, x + 1}});
            }
        }
    }
}

// The sweep that only sums a deconvolution's bias: no taps, and the convolution's input as its target.
Workload bias_workload(Workload workload) {
    Sweep& sweep = workload.sweep;
    sweep.target = sweep.source;
    sweep.target_channels = std::exchange(sweep.source_channels, 0) * std::exchange(sweep.groups, 1);
    for (WindowAxis& axis : sweep.window) axis = {axis.in, axis.in};
    return workload;
}

} // namespace

Outcome plan_weights_gradient(const Planner& planner, const Workload& workload) {
    const ProblemView problem = planner.problem();
    const Sweep& sweep = workload.sweep;
    const GradientBlocking blocking = block_weights_gradient(workload);
    const bool follows_channels_last =
        is_channels_last(problem[sweep.source]) || is_channels_last(problem[sweep.target]);
    Restaging restaging(planner, workload.target);
    for (const int id : {sweep.source, sweep.target}) {
        const Tensor& data = problem[id];
        planner.choose_layout(id, follows_channels_last ? channels_last(data) : row_major(data));
        if (!is_row_major(data) || (id == sweep.source && blocking.folds_width))
            restaging.require(id, channels_last(data));
    }
    const Convolution convolution(problem);
    const Tensor weights = with_type(sweep_weights(convolution, problem[sweep.weights]), dnnl_f32);
    restaging.require(sweep.weights, user_weights(convolution, in_panels(weights, blocking.panel_width, 1)));
    const bool has_bias = problem.has(DNNL_ARG_DIFF_BIAS);
    if (has_bias)
        restaging.require(DNNL_ARG_DIFF_BIAS, row_major(shape_of(problem[DNNL_ARG_DIFF_BIAS]), dnnl_f32));

    auto kernel = std::make_unique<WeightsGradient>(planner, restaging.problem(), workload.target, blocking,
                                                    has_bias && !convolution.transposed);
    if (has_bias && convolution.transposed) {
        kernel->separate_bias =
            std::make_unique<WeightsGradient>(planner, restaging.problem(), workload.target,
                                              block_weights_gradient(bias_workload(workload)), true);
    }
    planner.estimate_seconds(seconds_of(blocking.cycles) + restaging.seconds());
    return restaging.around(std::move(kernel));
}

} // namespace plugdnn::jit

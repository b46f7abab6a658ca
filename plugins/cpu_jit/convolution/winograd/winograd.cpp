
#include "compose/restaging.hpp"
#include "convolution/operands.hpp"
#include "convolution/primitives.hpp"
#include "convolution/winograd/direct_sum.hpp"
#include "machine/machine.hpp"
#include "plan/caches.hpp"
#include "plan/cycles.hpp"

namespace plugdnn::jit {
namespace {

// Works on channels-last data. For a band of tiles it transforms the input, and then for each block of target
// channels it multiplies at every point and transforms the products back.
class Winograd : public Kernel {
public:
    Winograd(const Planner& planner, ProblemView problem, const Machine& machine, const WinogradShape& shape,
             const WinogradBlocking& blocking, Epilogue epilogue)
        : machine_(machine),
          shape_(shape),
          blocking_(blocking),
          weights_(blocking.weights),
          tile_(weights_.tile),
          source_type_(problem[shape.source].type),
          target_type_(problem[shape.target].type),
          epilogue_(std::move(epilogue)),
          direct_sum_(shape_, weights_, source_type_) {
        const Dim band = blocking.tasks[2].longest();
        input_stride_ = bytes_of(dnnl_f32, round_up(shape.depth(), machine.lanes));
        input_point_stride_ = spread_stride(band * input_stride_);
        product_point_stride_ = spread_stride(band * pixel_bytes());
        // Each worker's arrays lie together, and apart from those of the others.
        Dim bytes = 0;
        const auto place = [&](Dim size) { return std::exchange(bytes, bytes + round_up(size, cache_line)); };
        strip_ = place((tile_[0].outputs + 1) * strip_stride());
        batch_ = place(direct_sum_.batch_bytes());
        products_ = place(tile_.points() * product_point_stride_);
        inputs_ = place(tile_.points() * input_point_stride_);
        if (blocking.transforms_weights)
            own_weights_ = place(weights_.block_bytes(WinogradBlocking::transformed_depth));
        scratch_ = book_apart(planner, bytes, blocking.workers);
    }

    void prepare() override {
        const int tail = int(shape_.source_channels % machine_.lanes);
        transform_input_ = {machine_,
                            WinogradTransform{WinogradTransform::Of::input, tile_, source_type_, tail},
                            generate_transform};
        transform_output_ = {machine_, WinogradTransform{WinogradTransform::Of::output, tile_},
                             generate_transform};
        if (blocking_.transforms_weights) transform_weights_ = {machine_, weights_};
        direct_sum_.prepare(machine_);

        const int panel = weights_.panel;
        const GridAxis& bands = blocking_.tasks[2];
        BrgemmTile product{.columns = panel, .b_stride = panel * 4};
        if (blocking_.fetches_weights) {
            // The passes over a panel share the work of fetching as much again.
            product.fetch = Fetch::lookahead;
            pace_ = ceil_div(Lookahead::steps * product.b_stride,
                             ceil_div(bands.longest(), most_tile_rows(machine_, product)));
            product.fetched_units = uint8_t(ceil_div(pace_, cache_line));
        }
        multiply_ = {machine_, product, round_up(shape_.target_channels, machine_.lanes)};
        for (const Dim band : {bands.size / bands.parts, bands.longest()}) multiply_.prepare(band);
        // A product of no depth is just the epilogue.
        const BrgemmTile finish{
            .d_type = target_type_, .columns = panel, .rows = 4, .epilogue = epilogue_.steps()};
        finish_ = {machine_, finish, shape_.target_channels};
        finish_.prepare_for_any_rows();
    }

    void execute(const Execution& execution) const override {
        parallel_for(execution, blocking_.workers, blocking_.tasks.pieces(), [&](Dim index, int worker) {
            const auto [groups, blocks, tiles] = blocking_.tasks.box(index);
            const Task task{execution, execution.scratch(scratch_, worker), groups.begin, tiles};
            transform_inputs(task);
            for (Dim block = blocks.begin; block < blocks.end; ++block) {
                multiply(task, block);
                write_outputs(task, block);
            }
        });
    }

private:
    // The tiles that go through the epilogue together, while they are in the first-level cache.
    static constexpr Dim strip_tiles = 4;

    struct Task {
        const Execution& execution;
        std::byte* scratch;
        Dim group;
        Range tiles;
    };

    // The first output of a tile.
    struct Corner {
        Dim image, z, y, x;
    };

    Dim pixel_bytes() const { return bytes_of(dnnl_f32, weights_.block); }
    Dim strip_stride() const { return strip_tiles * tile_[1].outputs * pixel_bytes(); }
    Dim channels_of(Dim block) const {
        return std::min<Dim>(weights_.block, shape_.target_channels - block * weights_.block);
    }

    Corner corner_of(Dim tile) const {
        const Dim across = shape_.tiles_along(1, tile_), down = shape_.tiles_along(0, tile_);
        const Dim plane = tile / across / down;
        return {plane / shape_.axes[pixel::depth].out, plane % shape_.axes[pixel::depth].out,
                tile / across % down * tile_[0].outputs, tile % across * tile_[1].outputs};
    }

    void transform_inputs(const Task& task) const {
        const auto& [images, deep, high, wide] = shape_.axes;
        const Dim channels = shape_.source_channels, pixel = bytes_of(source_type_, shape_.groups * channels);
        const std::byte* source =
            task.execution.data(shape_.source) + bytes_of(source_type_, task.group * channels);
        TransformArguments call{.target_row_stride = tile_[1].points() * input_point_stride_,
                                .target_column_stride = input_point_stride_,
                                .vectors = channels / machine_.lanes,
                                .runs = 1};
        for (Dim tile = 0; tile < task.tiles.size(); ++tile) {
            const Corner corner = corner_of(task.tiles.begin + tile);
            for (Dim tap = 0; tap < deep.kernel; ++tap) {
                const Dim z = deep.input_position(corner.z, tap);
                const Dim top = corner.y - high.padding, left = corner.x - wide.padding;
                auto* element = call.sources.data();
                for (Dim y = top; y < top + tile_[0].points(); ++y) {
                    const bool real_row = z >= 0 && z < deep.in && y >= 0 && y < high.in;
                    const Dim row = ((corner.image * deep.in + z) * high.in + y) * wide.in;
                    for (Dim x = left; x < left + tile_[1].points(); ++x)
                        *element++ = real_row && x >= 0 && x < wide.in ? source + (row + x) * pixel
                                                                       : direct_sum_.zeros();
                }
                call.target = task.scratch + inputs_ + tile * input_stride_ +
                              bytes_of(dnnl_f32, deep.kernel_position(tap) * channels);
                transform_input_(call);
            }
        }
    }

    void multiply(const Task& task, Dim block) const {
        const std::byte* weights = task.execution.data(shape_.weights);
        const Dim index = task.group * weights_.blocks_of_group() + block, depth = shape_.depth();
        if (!blocking_.transforms_weights)
            return multiply_part(task, block, {0, depth}, weights + index * weights_.block_bytes(depth));
        const Dim parts = ceil_div(depth, WinogradBlocking::transformed_depth);
        for (Dim each = 0; each < parts; ++each) {
            const Range part = even_share(depth, parts, each);
            transform_weights_(weights, index, part, task.scratch + own_weights_, part.size());
            multiply_part(task, block, part, task.scratch + own_weights_);
        }
    }

    void multiply_part(const Task& task, Dim block, Range depth, const std::byte* weights) const {
        Lookahead lookahead{};
        BrgemmArguments call{.rows = task.tiles.size(),
                             .columns = round_up(channels_of(block), machine_.lanes),
                             .depth = depth.size(),
                             .a_row_stride = input_stride_,
                             .b_panel_stride = bytes_of(dnnl_f32, depth.size() * weights_.panel),
                             .c_stride = pixel_bytes(),
                             .d_stride = pixel_bytes(),
                             .lookahead = &lookahead};
        for (int point = 0; point < tile_.points(); ++point) {
            call.a = task.scratch + inputs_ + point * input_point_stride_ + bytes_of(dnnl_f32, depth.begin);
            call.b = weights + point * weights_.point_stride(depth.size());
            call.d = task.scratch + products_ + point * product_point_stride_;
            call.c = depth.begin > 0 ? call.d : nullptr;
            lookahead = {static_cast<const std::byte*>(call.b) + weights_.point_stride(depth.size()), pace_};
            multiply_(call);
        }
    }

    void write_outputs(const Task& task, Dim block) const {
        const Dim tile_bytes = tile_[1].outputs * pixel_bytes();
        TransformArguments call{.target = task.scratch + strip_,
                                .target_row_stride = strip_stride(),
                                .target_column_stride = pixel_bytes(),
                                .vectors = ceil_div(channels_of(block), machine_.lanes),
                                .source_run_stride = pixel_bytes(),
                                .target_run_stride = tile_bytes};
        for (Dim tile = 0; tile < task.tiles.size(); tile += call.runs) {
            const Corner corner = corner_of(task.tiles.begin + tile);
            const Dim room = shape_.axes[pixel::width].out - corner.x;
            call.runs = std::min({strip_tiles, task.tiles.size() - tile, ceil_div(room, tile_[1].outputs)});
            for (int point = 0; point < tile_.points(); ++point)
                call.sources[point] =
                    task.scratch + products_ + point * product_point_stride_ + tile * pixel_bytes();
            transform_output_(call);
            const Dim height = std::min<Dim>(tile_[0].outputs, shape_.axes[pixel::height].out - corner.y);
            const Dim width = std::min(room, call.runs * tile_[1].outputs);
            mend_strip(task, block, corner, height, width);
            finish_strip(task, block, corner, height, width);
        }
    }

    void mend_strip(const Task& task, Dim block, const Corner& corner, Dim height, Dim width) const {
        const Dim matrix = (task.group * weights_.blocks_of_group() + block) * tile_.taps();
        const DirectSum::Inputs inputs{
            task.execution.data(shape_.source) + bytes_of(source_type_, task.group * shape_.source_channels),
            task.execution.data(shape_.weights) +
                (blocking_.transforms_weights ? 0 : weights_.transformed_bytes()) +
                bytes_of(weights_.shape.type, matrix * shape_.depth() * weights_.block),
            reinterpret_cast<BatchOffsets*>(task.scratch + batch_)};
        TileSums tile{.row_stride = strip_stride(),
                      .pixel_stride = pixel_bytes(),
                      .rows = height,
                      .channels = channels_of(block)};
        for (Dim x = 0; x < width; x += tile.columns) {
            tile.sums = task.scratch + strip_ + x * pixel_bytes();
            tile.sizes = tile.sums + tile_[0].outputs * strip_stride();
            tile.columns = std::min<Dim>(tile_[1].outputs, width - x);
            direct_sum_.mend(inputs, {corner.image, corner.z, corner.y, corner.x + x}, tile);
        }
    }

    void finish_strip(const Task& task, Dim block, const Corner& corner, Dim height, Dim width) const {
        const auto& [images, deep, high, wide] = shape_.axes;
        const EpilogueOperands operands = epilogue_.locate(task.execution, {corner.image});
        const Dim pixel = bytes_of(target_type_, shape_.groups * shape_.target_channels);
        BrgemmArguments call{.rows = width,
                             .columns = channels_of(block),
                             .c_stride = pixel_bytes(),
                             .d_stride = pixel,
                             .column = task.group * shape_.target_channels + block * weights_.block};
        std::byte* const image = task.execution.data(shape_.target) + bytes_of(target_type_, call.column) +
                                 corner.image * deep.out * high.out * wide.out * pixel;
        for (Dim row = 0; row < height; ++row) {
            call.row = (corner.z * high.out + corner.y + row) * wide.out + corner.x;
            call.c = task.scratch + strip_ + row * strip_stride();
            call.d = image + call.row * pixel;
            finish_(call, {.operands = &operands, .b_copy = unused, .b_quantization = unused});
        }
    }

    Machine machine_;
    WinogradShape shape_;
    WinogradBlocking blocking_;
    WinogradWeights weights_;
    WinogradTile tile_;
    DataType source_type_, target_type_;
    Epilogue epilogue_;
    DirectSum direct_sum_;
    Dim pace_ = 0, input_stride_, input_point_stride_, product_point_stride_;
    ScratchSlot scratch_;
    Dim inputs_ = 0, products_ = 0, strip_ = 0, batch_ = 0, own_weights_ = 0; // within it

    Code<TransformArguments> transform_input_, transform_output_;
    WeightsTransformer transform_weights_;
    BareBrgemm multiply_;
    Brgemm finish_;
};

const char* objection(ProblemView problem, const Convolution& convolution) {
    if (convolution.pass == Convolution::Pass::backward_weights) return "it computes no weight gradients";
    for (const int id : {convolution.input, convolution.weights, convolution.output})
        if (!is_ordinary_float(problem[id].type)) return "it needs f32, bf16 or f16";
    if (is_opaque(problem[convolution.input]) || is_opaque(problem[convolution.output]))
        return "the data is opaque";
    for (const WindowAxis& axis : convolution.window)
        if (axis.stride != 1 || (axis.step != 1 && axis.kernel > 1))
            return "it takes no strides or dilations";
    const Dim longest = std::max(convolution.window[1].kernel, convolution.window[2].kernel);
    return longest > 1 && longest < WinogradAxis::most_points ? nullptr
                                                              : "it needs two to five taps along an axis";
}

bool beats_direct(const Machine& machine, ProblemView problem, const WinogradShape& shape,
                  const WinogradBlocking& blocking) {
    // A smaller gain is not worth the larger weights. A copy of the data also makes a trip through the shared
    // cache.
    constexpr double share_worth_it = 0.9, copy_of_data = 2.5;
    double copied = blocking.transforms_weights ? double(volume(problem[shape.weights])) : 0;
    for (const int id : {shape.source, shape.target})
        if (!is_any(problem[id]) && !is_channels_last(problem[id]))
            copied += copy_of_data * double(volume(problem[id]));
    return blocking.cycles + transposition_cycles(machine, copied) / blocking.workers <=
           share_worth_it * direct_cycles(problem, machine, false);
}

} // namespace

Outcome plan_winograd(const Planner& planner, const Machine& machine) {
    const ProblemView problem = planner.problem();
    if (problem.algorithm() == dnnl_convolution_direct)
        return planner.decline("the direct algorithm was asked for");
    const Convolution convolution(problem);
    if (const char* reason = objection(problem, convolution)) return planner.decline(reason);
    const WinogradShape shape(convolution);
    const auto blocking =
        choose_winograd_blocking(machine, shape, problem[shape.weights], convolution.spatial_rank);
    if (!blocking) return planner.decline("the weights are too deep, or were transformed for another pass");
    if (problem.algorithm() == dnnl_convolution_auto && !is_opaque(problem[shape.weights]) &&
        !beats_direct(machine, problem, shape, *blocking))
        return planner.decline("the direct algorithm is faster for this shape");

    Restaging restaging(planner, machine);
    if (blocking->transforms_weights) restaging.require(shape.weights, blocking->weights.packed());
    planner.choose_layout(shape.weights, blocking->weights.opaque());
    for (const int id : {shape.source, shape.target}) restaging.require(id, channels_last(problem[id]));
    require_operands(planner, restaging, channels_last(problem[shape.target]), false);
    auto epilogue = pixel_epilogue(restaging.problem(), pixel::depth, false);
    if (!epilogue) return planner.decline(Epilogue::unsupported);

    planner.resolve_algorithm(dnnl_convolution_winograd);
    planner.estimate_seconds(machine.seconds(blocking->cycles) + restaging.seconds());
    return restaging.around(std::make_unique<Winograd>(planner, restaging.problem(), machine, shape,
                                                       *blocking, std::move(*epilogue)));
}

} // namespace plugdnn::jit

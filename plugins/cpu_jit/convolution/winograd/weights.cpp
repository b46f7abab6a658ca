#include "convolution/winograd/weights.hpp"

#include "convolution/primitives.hpp"
#include "reorder/reorder.hpp"

namespace plugdnn::jit {
namespace {

// Tells this layout from the plugin's other opaque ones.
constexpr int64_t layout_name = 'W';

// Either side may be opaque. It is then its packed copy that is read or written.
class WeightsReorder : public Kernel {
public:
    WeightsReorder(const Machine& machine, Reorder copy, const std::optional<WinogradWeights>& from,
                   const std::optional<WinogradWeights>& to)
        : machine_(machine),
          copy_(std::move(copy)),
          from_offset_(from ? from->transformed_bytes() : 0),
          to_(to) {}

    double transforming_cycles() const {
        return to_ ? streaming_cycles(machine_, double(to_->opaque().opaque.size)) : 0;
    }
    double seconds() const {
        return copy_.seconds() / copy_.workers() + machine_.seconds(transforming_cycles()) / workers_;
    }

    void prepare() override {
        copy_.prepare();
        if (to_) transformer_ = {machine_, *to_};
    }

    void execute(const Execution& execution) const override {
        std::byte* const to = execution.data(DNNL_ARG_TO);
        std::byte* const packed = to + (to_ ? to_->transformed_bytes() : 0);
        copy_(execution, execution.data(DNNL_ARG_FROM) + from_offset_, packed);
        if (!to_) return;
        constexpr Dim depth_of_piece = 32;
        const Dim depth = to_->depth(), parts = ceil_div(depth, depth_of_piece);
        parallel_for(execution, workers_, to_->groups() * to_->blocks_of_group() * parts,
                     [&](Dim piece, int) {
                         const Dim block = piece / parts;
                         const Range part = even_share(depth, parts, piece % parts);
                         const Dim offset =
                             block * to_->block_bytes(depth) + bytes_of(dnnl_f32, part.begin * to_->panel);
                         transformer_(packed, block, part, to + offset, depth);
                     });
    }

private:
    Machine machine_;
    Reorder copy_;
    Dim from_offset_;
    std::optional<WinogradWeights> to_;
    int workers_ = workers_worth(machine_, transforming_cycles(), Sharing::nothing);
    WeightsTransformer transformer_;
};

} // namespace

std::optional<WinogradWeights> WinogradWeights::of(const Tensor& opaque) {
    const auto& [name, spatial_rank, backward, height, width, panel, block, unused] =
        opaque.opaque.parameters;
    const auto within = [](Dim value, Dim most) { return value >= 1 && value <= most; };
    // Users store descriptors, so these numbers may be anything.
    if (!is_opaque(opaque) || name != layout_name || !within(spatial_rank, 3) ||
        !within(opaque.rank - spatial_rank - 1, 2) || !within(panel, 64) || !within(block, 64) ||
        panel % 8 != 0 || block % panel != 0 || volume(opaque) == 0)
        return std::nullopt;
    WinogradWeights weights{opaque, int(spatial_rank), backward != 0, {}, int(panel), int(block)};
    for (const int axis : {0, 1}) {
        const Dim outputs = axis == 0 ? height : width;
        const Dim taps = axis == 0 && spatial_rank == 1 ? 1 : opaque.dims[opaque.rank - 2 + axis];
        if (!within(outputs, WinogradAxis::most_points + 1 - taps)) return std::nullopt;
        weights.tile[axis] = {int(outputs), int(taps)};
    }
    return weights.opaque().opaque.size == opaque.opaque.size ? std::optional(weights) : std::nullopt;
}

Tensor WinogradWeights::opaque() const {
    return with_opaque_layout(
        shape, transformed_bytes() + byte_span(packed()),
        {layout_name, spatial_rank, backward, tile[0].outputs, tile[1].outputs, panel, block});
}

Tensor WinogradWeights::packed() const {
    const int depth_axis = spatial_rank == 3 ? shape.rank - 3 : source_axis();
    const std::array<Block, 4> blocks{{{target_axis(), block / panel},
                                       {depth_axis, depth() / shape.dims[source_axis()]},
                                       {source_axis(), shape.dims[source_axis()]},
                                       {target_axis(), panel}}};
    return with_order(shape, row_major_order(), blocks);
}

WeightsTransformer::WeightsTransformer(const Machine& machine, const WinogradWeights& weights)
    : weights_(weights) {
    const Isa isa = weights.panel % machine.lanes == 0 ? machine : machine.narrowed();
    lanes_ = isa.lanes;
    const auto of =
        weights.backward ? WinogradTransform::Of::mirrored_weights : WinogradTransform::Of::weights;
    code_ = {isa, WinogradTransform{of, weights.tile, weights.shape.type}, generate_transform};
}

void WeightsTransformer::operator()(const std::byte* packed, Dim block, Range part, void* transformed,
                                    Dim room) const {
    const DataType type = weights_.shape.type;
    const Dim depth = weights_.depth(), point_stride = weights_.point_stride(room);
    TransformArguments call{.target = transformed,
                            .target_row_stride = weights_.tile[1].points() * point_stride,
                            .target_column_stride = point_stride,
                            .vectors = part.size() * weights_.panel / lanes_,
                            .runs = weights_.block / weights_.panel,
                            .source_run_stride = bytes_of(type, depth * weights_.panel),
                            .target_run_stride = bytes_of(dnnl_f32, room * weights_.panel)};
    for (int tap = 0, taps = weights_.tile.taps(); tap < taps; ++tap)
        call.sources[tap] = packed + bytes_of(type, (block * taps + tap) * depth * weights_.block +
                                                        part.begin * weights_.panel);
    code_(call);
}

Outcome plan_winograd_reorder(const Planner& planner, const Machine& machine) {
    const Tensor &from = planner.problem()[DNNL_ARG_FROM], &to = planner.problem()[DNNL_ARG_TO];
    const auto source = WinogradWeights::of(from), destination = WinogradWeights::of(to);
    if ((!source && !destination) || (!source && !is_blocked(from)) || (!destination && !is_blocked(to)))
        return planner.decline("it is for weights in Winograd's layout");
    auto copy =
        Reorder::plan(machine, source ? source->packed() : from, destination ? destination->packed() : to);
    if (!copy || (destination && !is_ordinary_float(to.type)))
        return planner.decline("it has no kernel for these types");
    auto kernel = std::make_unique<WeightsReorder>(machine, std::move(*copy), source, destination);
    planner.estimate_seconds(kernel->seconds());
    planner.promise_zero_padding();
    return kernel;
}

} // namespace plugdnn::jit

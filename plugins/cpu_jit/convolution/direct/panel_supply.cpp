#include "convolution/direct/panel_supply.hpp"

namespace plugdnn::jit {

PanelSupply::PanelSupply(const Planner& planner, ProblemView problem, const ChannelBlocking& blocking)
    : blocking_(blocking),
      keeps_set_(blocking.packs && blocking.keeps_packed_set()),
      tap_strides_(jit::tap_strides(blocking.sweep, blocking.tap_bytes(blocking.depth_block))),
      block_stride_(blocking.block_bytes()),
      panel_stride_(blocking.panel_bytes()),
      group_stride_(blocking.group_panels() * panel_stride_) {
    if (!blocking.packs && !blocking.takes_dots()) return;
    const Tensor weights = sweep_weights(Convolution(problem), problem[blocking.sweep.weights]);
    if (blocking.packs) {
        strided_ = std::make_unique<Tensor>(weights);
        packed_ = book_apart(planner, keeps_set_ ? blocking.set_bytes() : block_stride_, blocking.workers);
        packed_set_ = planner.book_scratch_per_worker(sizeof(Dim), blocking.workers);
        return;
    }
    const auto stride = [&](int axis) { return bytes_of(weights.type, weights.strides[axis]); };
    tap_strides_ = {0, stride(3), stride(4), stride(5)};
    block_stride_ = bytes_of(weights.type, blocking.depth_block);
    panel_stride_ = blocking.tile.columns * stride(1);
    group_stride_ = stride(0);
}

void PanelSupply::prepare(Target target) {
    if (!blocking_.packs) return;
    const BrgemmTile& tile = blocking_.tile;
    const auto& [image, depth, height, width] = blocking_.sweep.window;
    const std::array<Dim, 6> shape{
        1, tile.columns, blocking_.depth_block, depth.kernel, height.kernel, width.kernel};
    const Tensor block = in_panels(any_tensor(shape, tile.b_type), tile.columns, tile.group());
    packer_ = std::make_unique<BlockPacker>(target, *strided_, block, std::array{1, 2});
}

void PanelSupply::reset(const Execution& execution) const {
    for (int worker = 0; keeps_set_ && worker < blocking_.workers; ++worker)
        *execution.scratch<Dim>(packed_set_, worker) = -1;
}

bool PanelSupply::revisits(const Execution& execution, int worker, Dim set) const {
    return keeps_set_ && std::exchange(*execution.scratch<Dim>(packed_set_, worker), set) == set;
}

const std::byte* PanelSupply::find(const Execution& execution, int worker, const PanelRun& run,
                                   bool is_known) const {
    const std::byte* weights = execution.data(blocking_.sweep.weights);
    if (!blocking_.packs)
        return weights + run.group * group_stride_ + run.panels.begin * panel_stride_ +
               run.block * block_stride_;
    std::byte* packed = execution.scratch(packed_, worker);
    if (keeps_set_) packed += run.place_in_set * panel_stride_ + run.block * block_stride_;
    if (keeps_set_ && is_known) return packed;
    for (Dim panel = run.panels.begin; panel < run.panels.end; ++panel) {
        (*packer_)(weights, {run.group, panel * blocking_.tile.columns, run.block * blocking_.depth_block},
                   packed + (panel - run.panels.begin) * panel_stride_);
    }
    return packed;
}

const std::byte* PanelSupply::following(const Execution& execution, const PanelRun& run) const {
    if (!blocking_.packs || strided_->strides[1] != strided_->dims[2] * blocking_.sweep.taps())
        return nullptr;
    const Dim column = (run.panels.begin + (keeps_set_ ? blocking_.set_size : 1)) * blocking_.tile.columns;
    const Dim offset = run.group * strided_->strides[0] + column * strided_->strides[1];
    return execution.data(blocking_.sweep.weights) + bytes_of(strided_->type, offset) +
           run.block * block_stride_;
}

} // namespace plugdnn::jit

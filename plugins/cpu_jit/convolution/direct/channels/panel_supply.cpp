#include "convolution/direct/channels/panel_supply.hpp"

namespace plugdnn::jit {

PanelSupply::PanelSupply(const Planner& planner, ProblemView problem, const ChannelBlocking& blocking)
    : blocking_(blocking),
      keeps_set_(blocking.packs && blocking.keeps_packed_set()),
      packed_sets_(planner, keeps_set_ ? blocking.workers : 0),
      tap_strides_(jit::tap_strides(blocking.stencil, blocking.tap_bytes(blocking.depth_block))),
      channel_stride_(bytes_of(blocking.tile.b_type, blocking.tile.columns)),
      block_stride_(blocking.block_bytes()),
      panel_stride_(blocking.panel_bytes()),
      group_stride_(blocking.group_panels() * panel_stride_) {
    if (!blocking.packs && !blocking.takes_dots()) return;
    const Tensor weights = stencil_weights(Convolution(problem), problem[blocking.stencil.weights]);
    if (blocking.packs) {
        strided_ = std::make_unique<Tensor>(weights);
        if (blocking.folded_window) {
            strided_->dims[2] = strided_->padded_dims[2] = strided_->strides[5] = 1;
            strided_->dims[5] = strided_->padded_dims[5] = blocking.folded_window;
        }
        packed_ = book_apart(planner, keeps_set_ ? blocking.set_bytes() : block_stride_, blocking.workers);
        return;
    }
    const auto stride = [&](int axis) { return bytes_of(weights.type, weights.strides[axis]); };
    tap_strides_ = {0, stride(3), stride(4), stride(5)};
    block_stride_ = bytes_of(weights.type, blocking.depth_block);
    panel_stride_ = blocking.tile.columns * stride(1);
    group_stride_ = stride(0);
}

Tensor PanelSupply::packed_block() const {
    const BrgemmTile& tile = blocking_.tile;
    const auto& [image, depth, height, width] = blocking_.stencil.window;
    if (const Dim window = blocking_.folded_window) {
        const std::array<Dim, 6> shape{1, tile.columns, 1, depth.kernel, height.kernel, window};
        const std::array<Block, 2> words{{{1, tile.columns}, {5, tile.group()}}};
        return with_order(any_tensor(shape, tile.b_type), row_major_order(), words);
    }
    const std::array<Dim, 6> shape{
        1, tile.columns, blocking_.depth_block, depth.kernel, height.kernel, width.kernel};
    return in_panels(any_tensor(shape, tile.b_type), tile.columns, tile.group());
}

void PanelSupply::prepare(const Machine& machine) {
    if (blocking_.packs)
        packer_ = std::make_unique<BlockPacker>(machine, *strided_, packed_block(), std::array{1, 2});
}

const std::byte* PanelSupply::find(const Execution& execution, int worker, const PanelRun& run,
                                   bool is_known) const {
    const std::byte* weights = execution.data(blocking_.stencil.weights);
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

const std::byte* PanelSupply::next_block(const Execution& execution, PanelRun run, bool is_known,
                                         bool ends_set) const {
    if (!blocking_.tile.looks_ahead() && !blocking_.packs) return nullptr;
    if (!blocking_.packs) {
        const bool is_last = run.block + 1 == blocking_.depth_blocks();
        return is_last && !ends_set ? nullptr
                                    : find(execution, 0, run, true) + run.panels.size() * block_stride_;
    }
    const Dim width = blocking_.tile.columns;
    const std::byte* weights = execution.data(blocking_.stencil.weights);
    const auto at = [&](const Index& start) {
        return weights + bytes_of(strided_->type, offset_of(*strided_, start));
    };
    // Regions take long enough over a block to fetch their share of the next set, as one stretch.
    if (blocking_.walk == WalkKind::regions) {
        const Dim column = (run.panels.begin + (keeps_set_ ? blocking_.set_size() : 1)) * width;
        const Dim offset = run.block * blocking_.depth_block * blocking_.stencil.taps() * width;
        return ends_set ? at({run.group, column}) + bytes_of(strided_->type, offset) : nullptr;
    }
    if (++run.block < blocking_.depth_blocks())
        return keeps_set_ && is_known
                   ? nullptr
                   : at({run.group, run.panels.begin * width, run.block * blocking_.depth_block});
    if (keeps_set_ && !ends_set) return nullptr;
    if (run.panels.end < blocking_.group_panels()) return at({run.group, run.panels.end * width});
    return run.group + 1 < blocking_.stencil.groups ? at({run.group + 1}) : nullptr;
}

std::vector<Dim> PanelSupply::lines_of_block() const {
    std::vector<Dim> lines;
    for (Dim line = 0; !blocking_.packs && line < blocking_.set_size() * block_stride_; line += cache_line)
        lines.push_back(line);
    if (!blocking_.packs) return lines;
    const Tensor block = packed_block();
    std::array<int, 5> order{1, 2, 3, 4, 5};
    std::sort(order.begin(), order.end(),
              [&](int a, int b) { return strided_->strides[a] < strided_->strides[b]; });
    Dim run = bytes_of(strided_->type);
    std::vector<Dim> starts{0};
    for (const int axis : order) {
        const Dim size = std::min(block.dims[axis], strided_->dims[axis]);
        const Dim stride = bytes_of(strided_->type, strided_->strides[axis]);
        if (stride == run && starts.size() == 1) {
            run *= size;
            continue;
        }
        for (size_t count = starts.size(), each = count; each < count * size; ++each)
            starts.push_back(starts[each - count] + stride);
    }
    // A line that a run shares with the block before has come already.
    for (const Dim start : starts)
        for (Dim end = (run - 1) % cache_line; end < run; end += cache_line) lines.push_back(start + end);
    return lines;
}

} // namespace plugdnn::jit

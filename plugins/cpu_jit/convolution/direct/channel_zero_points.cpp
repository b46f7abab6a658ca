#include "convolution/direct/channel_zero_points.hpp"

#include <plugdnn/sdk/values.hpp>

namespace plugdnn::jit {
namespace {

constexpr Dim word_bytes = sizeof(uint32_t);

} // namespace

ChannelZeroPoints::ChannelZeroPoints(const Planner& planner, const ChannelBlocking& blocking)
    : blocking_(blocking),
      channels_(blocking.sweep.groups * blocking.sweep.source_channels),
      columns_(blocking.set_size * blocking.tile.columns),
      bytes_(planner.book_scratch(word_bytes * channels_)),
      batch_(planner.book_scratch_per_worker(blocking.sweep.taps() * sizeof(BatchOffsets), blocking.workers)),
      sums_(planner.book_scratch_per_worker(bytes_of(dnnl_s32, word_bytes * columns_), blocking.workers)) {}

void ChannelZeroPoints::prepare(const Machine& machine) {
    BrgemmTile tile = blocking_.tile;
    tile.a_type = dnnl_u8;
    tile.a_widened = tile.has_a_sums = false;
    if (tile.copies_b()) tile.form = BrgemmForm::vectors;
    tile.d_type = dnnl_s32;
    tile.d_block = 0;
    tile.b_zero_points = {};
    product_ = BareBrgemm(machine, tile, blocking_.sweep.target_channels);
    product_.prepare(word_bytes);
}

void ChannelZeroPoints::split_into_bytes(const Execution& execution) const {
    const int id = zero_points_of(DNNL_ARG_SRC);
    const Tensor& given = execution.problem()[id];
    auto* const bytes = execution.scratch<uint8_t>(bytes_);
    for (Dim channel = 0; channel < channels_; ++channel) {
        const bool is_padding = channel >= given.dims[1];
        const auto word =
            is_padding ? 0 : uint32_t(-Dim(load_value(execution.data(id), given.type, channel)));
        for (Dim byte = 0; byte < word_bytes; ++byte)
            bytes[byte * channels_ + channel] = uint8_t(word >> 8 * byte);
    }
}

const void* ChannelZeroPoints::start_of(const Execution& execution, int worker, Dim group,
                                        const BrgemmArguments& call) const {
    auto* const batch = execution.scratch<BatchOffsets>(batch_, worker);
    for (Dim member = 0; member < call.batch_size; ++member) batch[member] = {0, call.batch[member].b};
    auto* const sums = execution.scratch<uint32_t>(sums_, worker);
    product_({.a = execution.scratch(bytes_) + group * blocking_.sweep.source_channels,
              .b = call.b,
              .d = sums,
              .rows = word_bytes,
              .columns = call.columns,
              .depth = call.depth,
              .a_row_stride = channels_,
              .b_panel_stride = call.b_panel_stride,
              .d_stride = bytes_of(dnnl_s32, columns_),
              .batch = batch,
              .batch_size = call.batch_size});
    for (Dim byte = 1; byte < word_bytes; ++byte)
        for (Dim column = 0; column < call.columns; ++column)
            sums[column] += sums[byte * columns_ + column] << 8 * byte;
    return sums;
}

} // namespace plugdnn::jit

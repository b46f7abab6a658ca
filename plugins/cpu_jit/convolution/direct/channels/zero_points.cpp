#include "convolution/direct/channels/zero_points.hpp"

#include "convolution/operands.hpp"

namespace plugdnn::jit {

constexpr Dim word_bytes = sizeof(uint32_t);

ZeroPointTerms::ZeroPointTerms(const Planner& planner, const ChannelBlocking& blocking, bool by_channel)
    : blocking_(blocking),
      by_channel_(by_channel),
      channels_(blocking.stencil.groups * blocking.stencil.source_channels),
      columns_(blocking.set_size() * blocking.tile.columns),
      batch_(book_apart(planner, blocking.most_members() * sizeof(BatchOffsets), blocking.workers)),
      bytes_(planner.book_scratch(word_bytes * channels_)),
      starts_(book_apart(planner, bytes_of(dnnl_s32, word_bytes * columns_), blocking.workers)),
      window_sums_(book_apart(planner, bytes_of(dnnl_s32, std::ranges::max(blocking.largest_box())),
                              blocking.workers)) {}

void ZeroPointTerms::prepare(Isa isa) {
    BrgemmTile tile = blocking_.tile;
    if (tile.has_a_sums) {
        window_product_ = {isa,
                           {.a_type = tile.a_type,
                            .b_type = tile.a_type == dnnl_u8 ? dnnl_s8 : dnnl_u8,
                            .d_type = dnnl_s32,
                            .b_layout = BLayout::transposed,
                            .columns = 1,
                            .batched = true},
                           1};
        window_product_.prepare_for_any_rows();
        ones_.assign(blocking_.depth_block, 1);
    }
    if (!by_channel_) return;
    tile.a_type = dnnl_u8;
    tile.a_widened = tile.has_a_sums = false;
    if (tile.copies_b()) tile.form = BrgemmForm::vectors;
    tile.d_type = dnnl_s32;
    tile.d_block = 0;
    tile.b_zero_points = {};
    start_product_ = {isa, tile, blocking_.stencil.target_channels};
    start_product_.prepare(word_bytes);
}

void ZeroPointTerms::split_into_bytes(const Execution& execution) const {
    auto* const bytes = execution.scratch<uint8_t>(bytes_);
    for (Dim channel = 0; by_channel_ && channel < channels_; ++channel) {
        const bool is_padding = channel >= execution.problem()[zero_points_of(DNNL_ARG_SRC)].dims[1];
        const auto word = is_padding ? 0 : uint32_t(-source_zero_point(execution, channel));
        for (Dim byte = 0; byte < word_bytes; ++byte)
            bytes[byte * channels_ + channel] = uint8_t(word >> 8 * byte);
    }
}

// The call's members, with no offsets in the other operand.
const BatchOffsets* ZeroPointTerms::one_side(const ChannelJob& job, Dim BatchOffsets::*side) const {
    auto* const batch = job.execution.scratch<BatchOffsets>(batch_, job.worker);
    for (Dim member = 0; member < job.call.batch_size; ++member) {
        batch[member] = {};
        batch[member].*side = job.call.batch[member].*side;
    }
    return batch;
}

const void* ZeroPointTerms::start_of(const ChannelJob& job) const {
    if (!by_channel_) return nullptr;
    auto* const sums = job.execution.scratch<uint32_t>(starts_, job.worker);
    start_product_({.a = job.execution.scratch(bytes_) + job.group * blocking_.stencil.source_channels,
                    .b = job.weights,
                    .d = sums,
                    .rows = word_bytes,
                    .columns = job.columns.size(),
                    .depth = job.call.depth,
                    .a_row_stride = channels_,
                    .b_panel_stride = job.call.b_panel_stride,
                    .d_stride = bytes_of(dnnl_s32, columns_),
                    .batch = one_side(job, &BatchOffsets::b),
                    .batch_size = job.call.batch_size});
    for (Dim byte = 1; byte < word_bytes; ++byte)
        for (Dim column = 0; column < job.columns.size(); ++column)
            sums[column] += sums[byte * columns_ + column] << 8 * byte;
    return sums;
}

BQuantization ZeroPointTerms::add_window_sums(ChannelJob& job) const {
    if (!blocking_.tile.has_a_sums) return {};
    BrgemmArguments& call = job.call;
    auto of_member = uint32_t(call.depth * call.a_zero_point);
    for (Dim channel = 0; by_channel_ && channel < call.depth; ++channel)
        of_member += uint32_t(source_zero_point(job.execution, job.group * call.depth + channel));
    const uint32_t start = uint32_t(-call.batch_size) * of_member;
    auto* const sums = job.execution.scratch<int32_t>(window_sums_, job.worker);
    window_product_({.a = call.a,
                     .b = ones_.data(),
                     .c = &start,
                     .d = sums,
                     .rows = call.rows,
                     .columns = 1,
                     .depth = call.depth,
                     .a_row_stride = call.a_row_stride,
                     .d_stride = sizeof *sums,
                     .batch = one_side(job, &BatchOffsets::a),
                     .batch_size = call.batch_size});
    call.a_sums = sums;
    const auto [type, per_column] = blocking_.tile.b_zero_points;
    const Dim first = per_column ? job.group * blocking_.stencil.target_channels + call.column : 0;
    return {nullptr, job.execution.data(zero_points_of(DNNL_ARG_WEIGHTS)) + bytes_of(type, first)};
}

} // namespace plugdnn::jit

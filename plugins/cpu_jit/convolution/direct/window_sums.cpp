#include "convolution/direct/window_sums.hpp"

#include <plugdnn/sdk/values.hpp>

namespace plugdnn::jit {

WindowSums::WindowSums(const Planner& planner, const ChannelBlocking& blocking)
    : blocking_(blocking),
      batch_(book_apart(planner, blocking.most_members() * sizeof(BatchOffsets), blocking.workers)) {
    const PerPixelAxis<Dim> box = blocking.largest_box();
    sums_ =
        book_apart(planner, bytes_of(dnnl_s32, *std::max_element(box.begin(), box.end())), blocking.workers);
}

void WindowSums::prepare(const Machine& machine) {
    const DataType source = blocking_.tile.a_type;
    product_ = BareBrgemm(machine,
                          {.a_type = source,
                           .b_type = source == dnnl_u8 ? dnnl_s8 : dnnl_u8,
                           .d_type = dnnl_s32,
                           .b_layout = BLayout::transposed,
                           .columns = 1,
                           .batched = true},
                          1);
    product_.prepare_for_any_rows();
    ones_.assign(blocking_.depth_block * blocking_.sweep.taps_along(pixel::width), 1);
}

// Of one member of the batch.
uint32_t WindowSums::sum_of_source_zero_points(const Execution& execution, Dim group, Dim depth) const {
    const int id = zero_points_of(DNNL_ARG_SRC);
    const Tensor& given = execution.problem()[id];
    const auto zero_point = [&](Dim index) {
        return uint32_t(Dim(load_value(execution.data(id), given.type, index)));
    };
    if (volume(given) <= 1) return blocking_.tile.a_zero_point ? uint32_t(depth) * zero_point(0) : 0;
    uint32_t sum = 0;
    for (Dim channel = 0; channel < depth; ++channel) sum += zero_point(group * depth + channel);
    return sum;
}

BQuantization WindowSums::complete(const Execution& execution, int worker, Dim group,
                                   BrgemmArguments& call) const {
    auto* const batch = execution.scratch<BatchOffsets>(batch_, worker);
    for (Dim member = 0; member < call.batch_size; ++member) batch[member] = {call.batch[member].a, 0};
    const uint32_t start =
        uint32_t(-call.batch_size) * sum_of_source_zero_points(execution, group, call.depth);
    auto* const sums = execution.scratch<int32_t>(sums_, worker);
    product_({.a = call.a,
              .b = ones_.data(),
              .c = &start,
              .d = sums,
              .rows = call.rows,
              .columns = 1,
              .depth = call.depth,
              .a_row_stride = call.a_row_stride,
              .d_stride = sizeof *sums,
              .batch = batch,
              .batch_size = call.batch_size});
    call.a_sums = sums;

    const auto [type, per_column] = blocking_.tile.b_zero_points;
    const Dim first = per_column ? group * blocking_.sweep.target_channels + call.column : 0;
    return {.zero_points = execution.data(zero_points_of(DNNL_ARG_WEIGHTS)) + bytes_of(type, first)};
}

} // namespace plugdnn::jit

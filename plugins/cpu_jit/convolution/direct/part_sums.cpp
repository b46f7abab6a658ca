#include "convolution/direct/part_sums.hpp"

#include "convolution/sweep.hpp"

namespace plugdnn::jit {

RowAdder::RowAdder(const Machine& machine, DataType type, int panel_width, Dim columns)
    : product_(machine,
               {.a_type = type,
                .b_type = type,
                .b_layout = best_b_layout(type, type),
                .columns = panel_width,
                .a_step = BrgemmTile::run_time},
               columns) {
    product_.prepare(1);
}

void RowAdder::operator()(const void* matrix, Dim rows, Dim row_stride, Dim columns, const float* start,
                          float* sums) const {
    static constexpr uint32_t f32_one = 0x3f800000, bf16_ones = 0x3f803f80;
    const BrgemmTile& tile = product_.tile();
    product_({.a = tile.a_type == dnnl_f32 ? &f32_one : &bf16_ones,
              .b = matrix,
              .c = start,
              .d = sums,
              .rows = 1,
              .columns = columns,
              .depth = rows * tile.group(),
              .b_stride = row_stride,
              .b_panel_stride = bytes_of(dnnl_f32, tile.columns)});
}

PartSums::PartSums(const Planner& planner, int id, Dim count, Dim parts)
    : id_(id),
      count_(count),
      parts_(parts),
      others_(planner.book_scratch_per_worker(count * sizeof(float), int(parts - 1))) {}

void PartSums::prepare(const Machine& machine) {
    if (parts_ > 1 && count_ > 0) adder_ = {machine, dnnl_f32, 4 * machine.lanes, count_};
}

float* PartSums::of_part(const Execution& execution, Dim part) const {
    return part == 0 ? execution.data<float>(id_) : execution.scratch<float>(others_, int(part - 1));
}

void PartSums::add_up(const Execution& execution, int workers) const {
    constexpr Dim piece_size = 2048;
    if (parts_ == 1) return;
    parallel_for(execution, workers, ceil_div(count_, piece_size), [&](Dim piece, int) {
        const Range range = block_of(count_, piece_size, piece);
        float* total = of_part(execution, 0) + range.begin;
        adder_(of_part(execution, 1) + range.begin, parts_ - 1, Dim(others_.worker_stride), range.size(),
               total, total);
    });
}

} // namespace plugdnn::jit

#include "attention/product.hpp"

#include <cstring>

#include "plan/brgemm_price.hpp"

namespace plugdnn::jit::attention {

BlockProduct::BlockProduct(Isa isa, const Shape& shape) : isa_(isa), shape_(shape) {
    const bool makes_scores = shape.form == Form::scores;
    tile_.a_type = shape.a_type;
    tile_.a_row_stride = int(shape.a_stride);
    tile_.columns = best_panel_width(isa, makes_scores ? 4 * isa.lanes : shape.size);
    if (shape.packs) {
        tile_.b_type = shape.a_type;
        tile_.b_layout = best_b_layout(shape.a_type, shape.a_type);
        tile_.b_padded = true;
        if (shape.on_amx) {
            tile_.form = BrgemmForm::amx;
            tile_.columns = amx_panel_width;
        }
        tile_.b_stride = tile_.columns * 4;
        granule_ = shape.on_amx ? amx_panel_width : makes_scores ? isa.lanes : tile_.group();
    } else {
        tile_.b_type = shape.block_type;
        tile_.b_layout = makes_scores ? BLayout::transposed : BLayout::plain;
        if (makes_scores) tile_.columns = isa.lanes / 2;
        granule_ = 1;
    }
    if (shape.fetching_rows > 0) {
        const Dim lines = ceil_div(bytes_of(tile_.b_type, tile_.columns * tile_.group()), cache_line);
        const Dim tiles = ceil_div(shape.fetching_rows, most_tile_rows(isa, tile_));
        tile_.fetch_next_panel(
            ceil_div(tile_.b_layout == BLayout::transposed ? tile_.columns : lines, tiles));
    }
    const Dim depth = makes_scores ? shape.size : round_up(shape.most_keys, granule_);
    panel_stride_ = ceil_div(depth, tile_.group()) * tile_.columns * 4;
}

void BlockProduct::prepare(Dim rows) {
    if (by_rest_.empty()) {
        if (shape_.packs) {
            packer_ = {isa_,
                       {.from = shape_.block_type,
                        .to = tile_.b_type,
                        .transposed = shape_.is_transposed != (shape_.form == Form::scores),
                        .group = tile_.group(),
                        .width = tile_.columns}};
        }
        if (shape_.form == Form::mix)
            by_rest_.emplace_back(isa_, tile_,
                                  shape_.packs ? round_up(shape_.size, isa_.lanes) : shape_.size);
        for (Dim rest = 0; shape_.form == Form::scores && rest < tile_.columns; rest += granule_)
            by_rest_.emplace_back(isa_, tile_, tile_.columns + rest);
    }
    for (BareBrgemm& product : by_rest_) product.prepare(rows);
}

Dim BlockProduct::buffer_bytes() const {
    if (!shape_.packs) return 0;
    if (shape_.form == Form::scores) return ceil_div(shape_.most_keys, tile_.columns) * panel_stride_;
    // Each row is packed into all panels. A prefetcher runs on with that stride, and must not reach the next
    // worker's memory.
    constexpr Dim overshoot = 4, farthest = 256 << 10;
    const Dim panels = ceil_div(shape_.size, tile_.columns);
    return panels * panel_stride_ + (panels > 2 ? std::min(overshoot * panel_stride_, farthest) : 0);
}

double BlockProduct::cycles(double rows, double keys) const {
    const BrgemmPrice price(isa_, tile_);
    const auto size = double(shape_.size);
    return shape_.form == Form::scores ? price(rows, size, 1, keys / tile_.columns)
                                       : price(rows, keys, 1, size / tile_.columns);
}

Rows BlockProduct::pack(Rows block, Dim keys, std::byte* buffer) const {
    if (!shape_.packs) return block;
    const bool makes_scores = shape_.form == Form::scores;
    const Rows packed{buffer, tile_.b_stride};
    packer_({block.data, buffer, makes_scores ? shape_.size : keys, makes_scores ? keys : shape_.size,
             block.stride, packed.stride, panel_stride_});
    if (!makes_scores && shape_.on_amx) {
        // Weights of zero must meet numbers.
        const Dim filled = ceil_div(keys, 2), missing = round_up(keys, granule_) / 2 - filled;
        for (Dim panel = 0; panel < ceil_div(shape_.size, tile_.columns); ++panel)
            std::memset(packed.from(filled).data + panel * panel_stride_, 0, missing * packed.stride);
    }
    return packed;
}

void BlockProduct::multiply(const std::byte* a, Dim rows, Rows block, Range keys, Rows d, bool accumulates,
                            const std::byte* upcoming) const {
    const Dim count = (keys.size() + granule_ - 1) & -granule_;
    BrgemmArguments call{.a = a,
                         .c = accumulates ? d.data : nullptr,
                         .d = d.data,
                         .rows = rows,
                         .b_stride = block.stride,
                         .b_panel_stride = panel_stride_,
                         .c_stride = d.stride,
                         .d_stride = d.stride,
                         .prefetch_distance = upcoming ? upcoming - block.data : 0};
    if (shape_.form == Form::mix) {
        call.b = block.from(keys.begin / tile_.group()).data;
        call.columns = shape_.packs ? round_up(shape_.size, isa_.lanes) : shape_.size;
        call.depth = count;
        if (!shape_.packs) call.b_panel_stride = bytes_of(tile_.b_type, tile_.columns);
        return by_rest_[0].consume(call);
    }
    if (!shape_.packs) call.b_panel_stride = tile_.columns * block.stride;
    call.b = block.data + keys.begin / tile_.columns * call.b_panel_stride;
    call.columns = count;
    call.depth = round_up(shape_.size, tile_.group());
    by_rest_[count % tile_.columns / granule_].consume(call);
}

} // namespace plugdnn::jit::attention

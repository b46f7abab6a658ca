#include "window/folder.hpp"

#include <cmath>

namespace plugdnn::jit::window {
namespace {

using Arguments = FoldArguments;

void for_each_stop(Int& stop, const Stop* Arguments::*begin, const Stop* Arguments::*end, Body body) {
    stop = argument(begin);
    do_while(
        [&] {
            body();
            stop += sizeof(Stop);
        },
        stop != argument(end));
}

} // namespace

Vecs unset(int count) {
    Vecs vectors;
    while (count-- > 0) vectors.emplace_back(Register(RegisterFile::vector));
    return vectors;
}

void set_all(Vecs& vectors, const Operand& value) {
    for (Vec& vector : vectors)
        vector = value.place.zero || &vector == vectors.data() ? value : Operand(vectors[0]);
}

Folder::Folder(const FoldTile& tile)
    : tile_(tile),
      inputs_(tile.planes, tile.input_width, &Arguments::input_plane_stride),
      outputs_(tile.planes, tile.output_width, &Arguments::output_plane_stride),
      input_(argument(&Arguments::input)) {
    if (is_one_of(tile.fold, WindowFold::routed_sum, WindowFold::normalize_backward))
        workspace_ = argument(&Arguments::workspace);
    if (tile.planes > 1) inputs_.hold_stride();
}

void Folder::for_each_tile(Body body) {
    for_each_stop(row_, &Arguments::rows, &Arguments::rows_end, [&] {
        for_each_stop(column_, &Arguments::columns, &Arguments::columns_end, [&] {
            if (!tile_.has_chunks) return body();
            const Label again, start;
            chunk_ = 0;
            start.jump();
            again.place();
            chunk_ = min(chunk_ + tile_.output_width, argument(&Arguments::last_chunk));
            start.place();
            body();
            again.jump_if(chunk_ != argument(&Arguments::last_chunk));
        });
    });
}

Int Folder::offset_in_chunk(const IntOperand& offset) const {
    return tile_.has_chunks ? chunk_ + offset : Int(offset);
}

Int Folder::output_offset() const {
    return offset_in_chunk(at(row_, offsetof(Stop, offset))) + at(column_, offsetof(Stop, offset));
}

Operand Folder::identity() const {
    if (tile_.fold == WindowFold::max_of_integers)
        return bits(tile_.integer_type == dnnl_s32  ? 0x80000000
                    : tile_.integer_type == dnnl_s8 ? 0x80808080
                                                    : 0);
    return is_one_of(tile_.fold, WindowFold::max, WindowFold::max_with_index) ? -INFINITY : 0.f;
}

Vec Folder::value_of(const Address& read) const { return has_values() ? Vec(tap_value(read)) : Vec(); }

Vec Folder::join_values(const Vec& row, Operand column) const {
    if (!has_values()) return {};
    if (!row) return column;
    return uses_indices(tile_.fold) ? row + std::move(column) : row * std::move(column);
}

void Folder::multiply_divisor(Vec& divisor, const Int& stop) {
    when(at(stop, offsetof(Stop, count)) > 0, [&] {
        const Int first = at(stop, offsetof(Stop, reads));
        divisor *= tap_value(at(first));
    });
}

void Folder::combine(Vec& total, Operand x, const Vec& factor) const {
    if (!total) {
        total = factor ? Operand(factor * std::move(x)) : std::move(x);
    } else if (factor) {
        total.add_product(factor, std::move(x));
    } else if (sums_integers(tile_)) {
        total = add_s32(total, std::move(x));
    } else if (tile_.fold == WindowFold::copy) {
        total = total | std::move(x);
    } else if (tile_.fold == WindowFold::max_of_integers) {
        total = tile_.integer_type == dnnl_s32 ? max_s32(total, std::move(x))
                                               : max_bytes(tile_.integer_type, total, std::move(x));
    } else if (tile_.fold == WindowFold::max) {
        total = keeps_nan() ? max_keeping_nan(total, std::move(x)) : max(total, std::move(x));
    } else {
        total += std::move(x);
    }
}

void Folder::combine_fetched(Vec& total, Operand x, const Vec& workspace, const Vec& weight) const {
    if (!is_one_of(tile_.fold, WindowFold::normalize, WindowFold::normalize_and_keep))
        return combine(total, std::move(x), workspace ? workspace : weight);
    const Vec value = std::move(x);
    combine(total, value, value);
}

void Folder::compete(Vec& total, Vec& winner, const Vec& x, const Vec& index, const Mask* active) const {
    Mask better = x >= total;
    if (keeps_nan()) better = better | is_nan(x);
    if (active) better = better & *active;
    total = keeps_nan() || active ? select(better, x, total) : max(total, x);
    winner = select(better, index, winner);
}

void Folder::start_watching(int values, int most) {
    if (!compares_floats() || !is_quick_) return;
    suspects_ = unset(std::min((values + 1) / 2, most));
    set_all(suspects_, 0.f);
}

// A sum of products is NaN if any factor is. That it may be NaN without one costs only time.
void Folder::watch_for_nan(std::span<const Vec> values) {
    for (size_t i = 0; i < values.size() && !suspects_.empty(); i += 2)
        suspects_[watched_++ % suspects_.size()].add_product(values[i],
                                                             values[std::min(i + 1, values.size() - 1)]);
}

void Folder::jump_if_suspicious(const Label& careful) {
    if (suspects_.empty()) return;
    for (; suspects_.size() > 2; suspects_.pop_back()) suspects_[suspects_.size() % 2] += suspects_.back();
    careful.jump_if(any(either_nan(suspects_.front(), suspects_.back())));
    suspects_.clear();
}

} // namespace plugdnn::jit::window

#include "attention/sight.hpp"

#include <cfloat>

#include "plan/cycles.hpp"
#include "vector/lanes.hpp"
#include "vector/memory.hpp"

namespace plugdnn::jit::attention {
namespace {

using Arguments = Sight::ScanArguments;

// Frameworks hide a key with the lowest number of the mask's type. Beside any key that is not hidden, it
// weighs exactly nothing.
constexpr float hiding_mask = -1e38F;

void generate_scan(const DataType& type) {
    const Int row = argument(&Arguments::row), keys = argument(&Arguments::keys);
    Int key = 0;
    Vec begin = bits(INT32_MAX), end = bits(0), untouched = bits(0), numbers = lane_numbers();
    const auto scan = [&](const Tail& tail) {
        const bool is_boolean = is_integer(type);
        const Vec values =
            tail.fill(load(type, at(row, key, int(bytes_of(type))), tail), is_boolean ? 0.F : -FLT_MAX);
        const Mask shown = is_boolean ? values != 0.F : ~(values <= hiding_mask);
        begin = min_s32(begin, select(shown, numbers, begin));
        end = select(shown, add_s32(numbers, bits(1)), end);
        untouched = add_s32(untouched, is_boolean ? keep(shown, bits(1)) : keep(values == 0.F, bits(1)));
        numbers = add_s32(numbers, bits(lanes()));
        key += lanes();
    };
    loop_while(key <= keys - lanes(), [&] { scan(Tail()); });
    when(key < keys, [&] { scan(Tail(keys - key)); });
    const Int span = argument(&Arguments::span);
    store_first_lane(at(span, offsetof(Sight::Span, begin)), reduce(std::move(begin), min_s32));
    store_first_lane(at(span, offsetof(Sight::Span, end)), reduce(std::move(end), max_s32));
    store_first_lane(at(span, offsetof(Sight::Span, untouched)), reduce(std::move(untouched), add_s32));
}

// Without the repeats that strides of zero make.
Tensor distinct_rows(Tensor mask) {
    for (int axis = 0; axis < mask.rank - 1; ++axis)
        if (mask.strides[axis] == 0) mask.dims[axis] = 1;
    return mask;
}

// One element for each row of the mask.
Tensor table_layout(Tensor mask) {
    if (mask.rank == 0) return mask;
    mask.dims[mask.rank - 1] = 1;
    return row_major(mask);
}

// Narrows a row's keys to those that its mask shows. False if the mask must still be applied to them.
bool narrow(Range& keys, const Sight::Span& span) {
    const Range shown = overlap(keys, {span.begin, span.end});
    const bool is_solid = span.untouched == span.end - span.begin;
    // Where all keys are hidden by a finite number, they count again.
    const bool has_shown_key =
        shown.size() > 0 && (is_solid || shown.begin == span.begin || shown.end == span.end);
    if (has_shown_key) keys = shown;
    return has_shown_key ? is_solid : keys.size() == 0;
}

void start(Tile& tile) {
    // The softmax takes several rows at a time.
    for (Dim row = tile.rows; row < round_up(tile.rows, 4); ++row) {
        tile.begin[row] = tile.end[row] = 0;
        tile.mask[row] = tile.mask[0];
    }
    tile.largest.fill(-FLT_MAX);
    tile.total.fill(0);
    tile.has_sums = false;
}

} // namespace

Sight::Sight(const Planner& planner, ProblemView problem, const Machine& machine)
    : sizes_(problem),
      lengths_(problem, PLUGDNN_ARG_LENGTHS),
      mask_(problem, PLUGDNN_ARG_MASK),
      spans_(problem, PLUGDNN_ARG_MASK, table_layout(distinct_rows(problem[PLUGDNN_ARG_MASK]))),
      mask_layout_(distinct_rows(problem[PLUGDNN_ARG_MASK])),
      table_(planner.book_scratch(volume(table_layout(mask_layout_)) * sizeof(Span))) {
    workers_ =
        workers_worth(machine, streaming_cycles(machine, double(bytes_of(dnnl_f32, volume(mask_layout_)))),
                      Sharing::nothing);
}

void Sight::prepare(Isa isa) {
    if (mask_) scan_ = {isa, mask_.type, generate_scan};
}

void Sight::scan_mask(const Execution& execution) const {
    if (!mask_) return;
    const Shape shape = shape_of(mask_layout_).first(mask_layout_.rank - 1);
    const std::byte* mask = execution.data(PLUGDNN_ARG_MASK);
    parallel_for(execution, workers_, workers_, [&](Dim piece, int) {
        const Range rows = even_share(volume(shape), workers_, piece);
        Index index = unravel(rows.begin, shape);
        for (Dim row = rows.begin; row < rows.end; ++row, advance(index, shape)) {
            scan_({mask + bytes_of(mask_.type, plugdnn::offset_of(mask_layout_, index)), sizes_.keys,
                   execution.scratch<Span>(table_) + row});
        }
    });
}

Dim Sight::length(const Execution& execution, const Index& head) const {
    return lengths_ ? sizes_.length(*reinterpret_cast<int32_t*>(lengths_.find(execution, head)))
                    : sizes_.keys;
}

Sight::Summary Sight::describe(const Execution& execution, const Index& head, Range queries, Dim tile_rows,
                               Tile* tiles) const {
    const Dim length = this->length(execution, head);
    const std::byte* mask = mask_ ? mask_.find(execution, head) : nullptr;
    const Span* spans = mask_ ? execution.scratch<Span>(table_) + spans_.offset(head) : nullptr;
    const Dim members = sizes_.group(), mask_size = bytes_of(mask_.type), rows = queries.size() * members;
    const bool rows_are_alike = !sizes_.is_causal && !sizes_.window && mask_.row_stride == 0 &&
                                (!mask_ || mask_.member_offset(members - 1) == 0);
    const Range nothing{length, 0};
    Summary summary{nothing, false};
    Dim query = queries.begin, member = 0;
    for (Dim first = 0; first < rows; first += tile_rows) {
        Tile& tile = *tiles++;
        tile.rows = std::min(tile_rows, rows - first);
        Range seen = nothing, clear{0, length};
        for (Dim row = 0; row < (rows_are_alike ? 1 : tile.rows); ++row) {
            Range keys = sizes_.visible_keys(query, length);
            if (mask) {
                summary.needs_mask |=
                    !narrow(keys, spans[spans_.member_offset(member) + query * spans_.row_stride]);
                tile.mask[row] = mask + (mask_.member_offset(member) + query * mask_.row_stride) * mask_size;
            }
            tile.begin[row] = int32_t(keys.begin);
            tile.end[row] = int32_t(keys.end);
            clear = overlap(clear, keys);
            if (keys.size() > 0) seen = {std::min(seen.begin, keys.begin), std::max(seen.end, keys.end)};
            if (++member == members) member = 0, ++query;
        }
        if (rows_are_alike) {
            tile.begin.fill(int32_t{tile.begin[0]});
            tile.end.fill(int32_t{tile.end[0]});
            if (mask) tile.mask.fill(mask);
        }
        tile.seen = seen;
        tile.clear = clear;
        start(tile);
        summary.seen = {std::min(summary.seen.begin, seen.begin), std::max(summary.seen.end, seen.end)};
    }
    summary.seen.end = std::max(summary.seen.begin, summary.seen.end);
    return summary;
}

} // namespace plugdnn::jit::attention

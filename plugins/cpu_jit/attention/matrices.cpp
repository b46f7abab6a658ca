#include "attention/matrices.hpp"

#include "plan/caches.hpp"
#include "vector/memory.hpp"

namespace plugdnn::jit::attention {
namespace {

using Arguments = RowCopy::Arguments;

// The rows that a member of the arguments names.
struct Cursor {
    explicit Cursor(Rows Arguments::*rows)
        : row(argument(offset_of(rows) + offsetof(Rows, data))),
          stride(argument(offset_of(rows) + offsetof(Rows, stride))) {}

    Int row;
    Address stride;
};

void generate_copy(const RowCopy::Tile& tile) {
    Cursor from(&Arguments::from), to(&Arguments::to);
    Cursor scales(&Arguments::scales), zero_points(&Arguments::zero_points);
    repeat(argument(&Arguments::rows), [&] {
        for (int column = 0, count = 0; column < tile.columns; column += count) {
            count = std::min(lanes(), tile.columns - column);
            for (const int group : {tile.scales.group, tile.zero_points.group})
                if (group > 1) count = std::min(count, group - column % group);
            const Tail tail(count), whole;
            const auto factor = [&](RowCopy::Factors factors, const Cursor& cursor) {
                const Address first = at(cursor.row, bytes_of(factors.type, column / factors.group));
                return factors.group == 1 ? operand(factors.type, first, tail)
                                          : broadcast(factors.type, first);
            };
            Vec values = load(tile.from, at(from.row, bytes_of(tile.from, column)), tail);
            if (tile.zero_points.group) values -= factor(tile.zero_points, zero_points);
            if (tile.scales.group) values *= factor(tile.scales, scales);
            const bool is_scaled = tile.scales.group || tile.zero_points.group;
            store(tile.to, at(to.row, bytes_of(tile.to, column)), std::move(values),
                  tile.pads && !is_scaled ? whole : tail);
        }
        for (Cursor* cursor : {&from, &to, &scales, &zero_points}) cursor->row += cursor->stride;
    });
}

RowCopy::Factors factors_of(const Matrices& factors, const Matrices& source) {
    return {factors.type, factors ? int(source.columns / factors.columns) : 0};
}

} // namespace

Matrices::Matrices(ProblemView problem, int id, const Tensor& layout)
    : type(layout.type), slot_(problem.slot(id)), rank_(std::max(layout.rank - 2, 0)) {
    if (layout.rank == 0) return;
    const auto stride = [&](int axis) { return layout.dims[axis] > 1 ? layout.strides[axis] : 0; };
    rows = layout.dims[rank_];
    columns = layout.dims[rank_ + 1];
    row_stride = stride(rank_);
    column_stride = stride(rank_ + 1);
    const bool follows_queries =
        is_one_of(primal_of(id), PLUGDNN_ARG_QUERIES, DNNL_ARG_DST, PLUGDNN_ARG_MASK, PLUGDNN_ARG_STATISTICS);
    const Tensor& keys = problem[PLUGDNN_ARG_KEYS];
    const Tensor& heads = follows_queries ? problem[PLUGDNN_ARG_QUERIES] : keys;
    Index group{}, member{};
    for (int axis = 0; axis < rank_; ++axis) {
        group[axis] = heads.dims[axis] / keys.dims[axis];
        head_strides_[axis] = group[axis] * stride(axis);
    }
    do {
        Dim& offset = member_offsets_.emplace_back(0);
        for (int axis = 0; axis < rank_; ++axis) offset += member[axis] * stride(axis);
    } while (advance(member, {group.data(), size_t(rank_)}));
}

Dim buffer_stride(DataType type, Dim columns) {
    const Dim bytes = round_up(bytes_of(type, columns), cache_line);
    return crowds_cache(bytes) ? spread_stride(bytes) : bytes;
}

void RowCopy::prepare(Isa isa) { code_ = {isa, tile_, generate_copy}; }

Gatherer::Gatherer(ProblemView problem, int id, DataType to)
    : source_(problem, id),
      copies_(source_.type != to || source_.members() > 1 || bytes_of(to, source_.columns) % 4 != 0 ||
              crowds_cache(bytes_of(to, source_.row_stride)) || source_.row_stride > most_columns * 1024),
      stride_(copies_ ? buffer_stride(to, source_.columns) : bytes_of(to, source_.row_stride)),
      copy_({source_.type, to, int(source_.columns), true}) {}

Rows Gatherer::operator()(const Execution& execution, const Index& head, Range queries,
                          std::byte* buffer) const {
    std::byte* first = source_.find(execution, head, queries.begin);
    if (!copies_) return {first, stride_};
    const Dim members = source_.members(), size = bytes_of(source_.type);
    for (Dim member = 0; member < members; ++member) {
        copy_({{first + source_.member_offset(member) * size, source_.row_stride * size},
               {buffer + member * stride_, members * stride_},
               queries.size()});
    }
    return {buffer, stride_};
}

Scatterer::Scatterer(ProblemView problem, int id)
    : output_(problem, id),
      copy_({dnnl_f32, output_.type, int(output_.columns), false, {dnnl_f32, int(output_.columns)}}) {}

void Scatterer::operator()(const Execution& execution, const Index& head, Range range, Rows from,
                           Rows factors) const {
    std::byte* first = output_.find(execution, head, range.begin);
    const Dim members = output_.members(), size = bytes_of(output_.type);
    for (Dim member = 0; member < members; ++member) {
        copy_({{from.from(member).data, members * from.stride},
               {first + output_.member_offset(member) * size, output_.row_stride * size},
               range.size(),
               {factors.from(member).data, members * factors.stride}});
    }
}

bool BlockReader::converts(ProblemView problem, int id, DataType product_type) {
    const DataType type = problem[id].type;
    return problem.has(scales_of(id)) || problem.has(zero_points_of(id)) || bit_width(type) < 16 ||
           is_integer(type) || (product_type != dnnl_f32 && type != product_type);
}

BlockReader::BlockReader(ProblemView problem, int id, DataType product_type)
    : source_(problem, id),
      scales_(problem, scales_of(id)),
      zero_points_(problem, zero_points_of(id)),
      type_(source_.type) {
    if (!converts(problem, id, product_type)) return;
    type_ = product_type;
    copy_.emplace(RowCopy::Tile{source_.type, type_, int(source_.columns), true, factors_of(scales_, source_),
                                factors_of(zero_points_, source_)});
}

void BlockReader::prepare(Isa isa) {
    if (copy_) copy_->prepare(isa);
}

Rows BlockReader::locate(const Execution& execution, const Index& head, Dim key) const {
    return {source_.find(execution, head, key),
            bytes_of(source_.type, is_transposed() ? source_.column_stride : source_.row_stride)};
}

Rows BlockReader::operator()(const Execution& execution, const Index& head, Range keys,
                             std::byte* buffer) const {
    const Rows from = locate(execution, head, keys.begin);
    if (!copy_) return from;
    const Rows to{buffer, buffer_stride(type_, source_.columns)};
    for (Dim key = keys.begin, end = 0; key < keys.end; key = end) {
        end = keys.end;
        // Factors that several rows share end the run.
        const auto find = [&](const Matrices& factors) -> Rows {
            if (!factors) return {};
            const Dim group = source_.rows / factors.rows;
            if (group > 1) end = std::min(end, round_up(key + 1, group));
            return {factors.find(execution, head, key / group),
                    group > 1 ? 0 : bytes_of(factors.type, factors.row_stride)};
        };
        const Rows scales = find(scales_), zero_points = find(zero_points_);
        (*copy_)({from.from(key - keys.begin), to.from(key - keys.begin), end - key, scales, zero_points});
    }
    return to;
}

} // namespace plugdnn::jit::attention

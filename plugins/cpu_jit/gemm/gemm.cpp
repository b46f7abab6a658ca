#include "gemm/gemm.hpp"

#include <plugdnn/sdk/parallel.hpp>
#include <tuple>
#include <utility>

#include "vector/amx.hpp"

namespace plugdnn::jit {
namespace {

// Offsets into four-bit data are even.
template <class Pointer>
Pointer* skip(Pointer* data, DataType type, Dim elements) {
    using Byte = std::conditional_t<std::is_const_v<Pointer>, const std::byte, std::byte>;
    return static_cast<Byte*>(data) + elements * bit_width(type) / 8;
}

// An odd number of cache lines, so that rows spread over all of a cache's sets.
Dim spread_stride(Dim bytes) { return (ceil_div(bytes, cache_line) | 1) * cache_line; }

Dim leading_stride(const Matrix& matrix) {
    return bytes_of(matrix.type, matrix.column_stride == 1 ? matrix.row_stride : matrix.column_stride);
}

Range part_of(Dim total, Dim size, Dim index) { return {index * size, std::min(total, (index + 1) * size)}; }

// Calls `body` for each block of a range, and once for an empty range.
template <class Body>
void for_blocks(Range range, Dim size, Body body) {
    Dim begin = range.begin;
    do {
        body(Range{begin, std::min(begin + size, range.end)});
    } while ((begin += size) < range.end);
}

template <class Sum>
void add_row(std::byte* total, const std::byte* more, Dim count) {
#pragma omp simd
    for (Dim i = 0; i < count; ++i) reinterpret_cast<Sum*>(total)[i] += reinterpret_cast<const Sum*>(more)[i];
}

} // namespace

// One worker's box of rows, columns and depth, for a run of the batch.
class Gemm::Task {
public:
    Task(const Gemm& gemm, const Execution& execution, const GemmData& data, int worker)
        : gemm_(gemm),
          problem_(gemm.problem_),
          blocking_(gemm.blocking_),
          execution_(execution),
          data_(data),
          scratch_(data.scratch + gemm.shared_bytes_ + worker * gemm.worker_bytes_),
          call_(gemm.common_) {
        call_.a_zero_point = data.a_zero_point;
        call_.operands = &operands_;
        call_.lookahead = &lookahead_;
        if (gemm.b_copy_) call_.b_copy = scratch_ + gemm.b_copy_.offset;
    }

    void run(Dim index) {
        const AmxScope scope(blocking_.tile.amx);
        const auto take = [&](Dim count) {
            return count == 1 ? 0 : std::exchange(index, index / count) % count;
        };
        columns_ = part_of(problem_.n, blocking_.task.columns, take(blocking_.parts.columns));
        rows_ = part_of(problem_.m, blocking_.task.rows, take(blocking_.parts.rows));
        depth_part_ = take(blocking_.parts.depth);
        depth_ = part_of(problem_.k, blocking_.task.depth, depth_part_);

        const Range batch = part_of(problem_.batch(), blocking_.batches_per_task, index);
        const Shape shape(problem_.batch_shape.data(), problem_.batch_rank);
        Index position = unravel(batch.begin, shape);
        for (Dim left = batch.size(); left > 0; --left, advance(position, shape)) {
            enter(position);
            if (gemm_.whole_) {
                multiply_whole();
            } else {
                for_blocks(columns_, blocking_.block.columns,
                           [&](Range columns) { multiply_columns(columns); });
            }
        }
    }

private:
    using Held = std::tuple<const void*, Dim, Dim>; // the start and size of a block that a buffer holds

    static bool replaces(Held& held, const Held& block) { return std::exchange(held, block) != block; }

    void enter(const Index& position) {
        Dim a = 0, b = 0, c = 0;
        for (int axis = 0; axis < problem_.batch_rank; ++axis) {
            a += position[axis] * problem_.a.batch_strides[axis];
            b += position[axis] * problem_.b.batch_strides[axis];
            c += position[axis] * problem_.c.batch_strides[axis];
        }
        a_ = skip(data_.a, problem_.a.type, a);
        b_ = skip(data_.b, problem_.b.type, b);
        c_ = skip(data_.c, problem_.c.type, c);
        if (!gemm_.epilogue_.empty()) operands_ = gemm_.epilogue_.locate(execution_, position);
    }

    void multiply_whole() {
        call_.a = a_;
        call_.b = b_;
        call_.d = c_;
        gemm_.whole_(call_);
    }

    void multiply_columns(Range columns) {
        call_.column = columns.begin;
        call_.columns = columns.size();
        for_blocks(depth_, blocking_.block.depth, [&](Range depth) {
            call_.b = block_of_b(depth, columns);
            set_depth(depth, columns);
            if (blocking_.fetching == Fetching::next_b) aim_at_next_b(columns, depth);
            for_blocks(rows_, blocking_.block.rows,
                       [&](Range rows) { multiply_block(rows, columns, depth); });
        });
    }

    void multiply_block(Range rows, Range columns, Range depth) {
        struct Sums {
            void* data;
            Dim stride;
        };
        const Matrix& c = problem_.c;
        void* const in_c = skip(c_, c.type, rows.begin * c.row_stride + columns.begin * c.column_stride);
        const Buffer& turned = gemm_.turned_c_;
        const Sums result =
            turned ? Sums{scratch_ + turned.offset, turned.stride} : Sums{in_c, gemm_.common_.d_stride};
        const bool splits_depth = blocking_.parts.depth > 1;
        const Dim part_stride = gemm_.part_stride_;
        const Sums last = !splits_depth
                              ? result
                              : Sums{data_.scratch + (depth_part_ * problem_.m + rows.begin) * part_stride +
                                         columns.begin * 4,
                                     part_stride};
        const Buffer& buffer = gemm_.partial_;
        const Sums partial =
            buffer
                ? Sums{scratch_ + buffer.offset + (rows.begin - rows_.begin) * buffer.stride, buffer.stride}
                : last;

        const bool goes_on = depth.begin > depth_.begin, ends = depth.end == depth_.end;
        const Sums from = goes_on ? partial : problem_.accumulates && depth_part_ == 0 ? result : Sums{};
        const Sums to = ends ? last : partial;
        call_.a = block_of_a(rows, depth);
        if (gemm_.a_sums_) call_.a_sums = sum_rows(call_.a, rows, depth);
        call_.c = from.data;
        call_.c_stride = from.stride;
        call_.d = to.data;
        call_.d_stride = to.stride;
        call_.row = rows.begin;
        call_.rows = rows.size();
        if (blocking_.fetching == Fetching::next_a) aim_at_next_a(rows, columns, depth);
        if (blocking_.fetching == Fetching::next_panel) aim_at_next_panel(rows, columns, depth);
        (ends && !splits_depth ? gemm_.finishing_ : gemm_.summing_)(call_);
        if (ends && turned) turn_result(in_c, rows.size(), columns.size());
    }

    // A few rows of C at a time, each from end to end, since stores to many rows would evict each other's
    // lines.
    void turn_result(void* in_c, Dim rows, Dim columns) const {
        const Matrix& c = problem_.c;
        const Buffer& turned = gemm_.turned_c_;
        for_blocks({0, columns}, 16, [&](Range few) {
            gemm_.c_turner_({skip(scratch_ + turned.offset, c.type, few.begin),
                             skip(in_c, c.type, few.begin * c.column_stride), few.size(), rows, turned.stride,
                             leading_stride(c), turned.panel_stride});
        });
    }

    // The block after this one, which is the first again after the last.
    static Range following(Range block, Range all) {
        const Dim begin = block.end < all.end ? block.end : all.begin;
        return {begin, std::min(begin + block.size(), all.end)};
    }

    // Has `runs` of memory fetched by the time that the `work` is done.
    void aim(const void* first, Dim runs, Dim run_bytes, Dim stride, const GemmBox& work) {
        const BrgemmTile& tile = blocking_.tile;
        const Dim turns = ceil_div(work.rows, tile.amx ? amx_tile_rows : tile.rows) *
                          ceil_div(work.columns, tile.amx ? amx_panel_width : tile.columns) *
                          (work.depth / tile.group() / Lookahead::steps);
        const Dim pace = ceil_div(runs * run_bytes, std::max<Dim>(turns, 1));
        lookahead_ = {first, tile.amx ? pace
                                      : std::min<Dim>(round_up(pace, tile.looks_ahead),
                                                      tile.looks_ahead * Lookahead::fastest)};
        if (stride <= run_bytes) return;
        lookahead_.run_end = reinterpret_cast<intptr_t>(first) + run_bytes;
        lookahead_.gap = stride - run_bytes;
        lookahead_.stride = stride;
    }

    void aim(const void* data, const Matrix& matrix, Range rows, Range columns, const GemmBox& work) {
        const void* first = corner(data, matrix, rows, columns);
        if (matrix.column_stride != 1) std::swap(rows, columns);
        aim(first, rows.size(), bytes_of(matrix.type, columns.size()), leading_stride(matrix), work);
    }

    void aim_at_next_a(Range rows, Range columns, Range depth) {
        aim(a_, problem_.a, following(rows, rows_), rows.end < rows_.end ? depth : following(depth, depth_),
            {rows.size(), columns.size(), depth.size()});
    }

    void aim_at_next_b(Range columns, Range depth) {
        aim(b_, problem_.b, following(depth, depth_),
            depth.end < depth_.end ? columns : following(columns, columns_),
            {rows_.size(), columns.size(), depth.size()});
    }

    void aim_at_next_panel(Range rows, Range columns, Range depth) {
        const BrgemmTile& tile = blocking_.tile;
        aim(skip(call_.b, dnnl_u8, call_.b_panel_stride), ceil_div(columns.size(), tile.columns),
            ceil_div(depth.size(), tile.group()) * call_.b_stride, call_.b_panel_stride,
            {rows.size(), columns.size(), depth.size()});
    }

    // Quantized weights make a batch of the depth, with a member for each group.
    void set_depth(Range depth, Range columns) {
        const Dim group = problem_.quantization_depth();
        call_.depth = group > 0 ? group : depth.size();
        if (group > 0) call_.batch_size = depth.size() / group;
        const auto first = [&](const void* values, const GemmProblem::Quantization& kind) {
            const Dim row = kind.depth > 0 ? depth.begin / kind.depth : 0;
            return skip(values, kind.type, kind.per_column ? row * problem_.n + columns.begin : row);
        };
        if (problem_.b_scales) call_.b_scales = first(data_.b_scales, problem_.b_scales);
        if (problem_.b_zero_points) call_.b_zero_points = first(data_.b_zero_points, problem_.b_zero_points);
    }

    static const void* corner(const void* data, const Matrix& matrix, Range rows, Range columns) {
        return skip(data, matrix.type, rows.begin * matrix.row_stride + columns.begin * matrix.column_stride);
    }

    // Packs a block, unless the buffer holds it already.
    const void* pack(const Packer& packer, const Buffer& buffer, Held& held, const void* from,
                     const Matrix& matrix, Dim rows, Dim columns) const {
        if (replaces(held, {from, rows, columns}))
            packer({from, scratch_ + buffer.offset, rows, columns, leading_stride(matrix), buffer.stride,
                    buffer.panel_stride});
        return scratch_ + buffer.offset;
    }

    const void* block_of_a(Range rows, Range depth) {
        const void* first = corner(a_, problem_.a, rows, depth);
        if (!blocking_.packs_a) return first;
        return pack(gemm_.a_packer_, gemm_.packed_a_, held_a_, first, problem_.a, rows.size(), depth.size());
    }

    const void* block_of_b(Range depth, Range columns) {
        const Matrix& b = problem_.b;
        if (b.is_packed())
            return skip(b_, b.type,
                        columns.begin / b.panel_width * b.panel_stride + depth.begin * b.panel_width);
        const void* first = corner(b_, b, depth, columns);
        if (!blocking_.packs_b) return first;
        if (blocking_.tile.b_layout == BLayout::transposed) std::swap(depth, columns);
        return pack(gemm_.b_packer_, gemm_.packed_b_, held_b_, first, b, depth.size(), columns.size());
    }

    // The sums of a block's rows are its product with a column of ones. `block` is what block_of_a() gave.
    const int32_t* sum_rows(const void* block, Range rows, Range depth) {
        auto* const sums = reinterpret_cast<int32_t*>(scratch_ + gemm_.a_sums_.offset);
        const Matrix& a = problem_.a;
        const void* first = corner(a_, a, rows, depth);
        if (!replaces(summed_, {first, rows.size(), depth.size()})) return sums;
        const bool in_place = a.column_stride == 1;
        const uint32_t zero_points = static_cast<uint32_t>(-depth.size()) * data_.a_zero_point;
        gemm_.row_summer_({.a = in_place ? first : block,
                           .b = gemm_.ones_.data(),
                           .c = &zero_points,
                           .d = sums,
                           .rows = rows.size(),
                           .columns = 1,
                           .depth = depth.size(),
                           .a_row_stride = in_place ? a.row_stride : call_.a_row_stride,
                           .d_stride = sizeof *sums});
        return sums;
    }

    const Gemm& gemm_;
    const GemmProblem& problem_;
    const GemmBlocking& blocking_;
    const Execution& execution_;
    const GemmData& data_;
    std::byte* const scratch_;
    BrgemmArguments call_;
    EpilogueOperands operands_;
    Lookahead lookahead_;
    Range rows_, columns_, depth_;
    Dim depth_part_;
    const void *a_, *b_;
    void* c_;
    Held held_a_, held_b_, summed_;
};

Gemm::Gemm(Target target, const GemmProblem& problem, int threads, Epilogue epilogue)
    : target_(target), problem_(problem), epilogue_(std::move(epilogue)) {
    if (problem.m == 0 || problem.n == 0 || problem.batch() == 0) return;
    // The stride of an axis of one element means nothing.
    if (problem_.k == 1 || problem_.k == 0) problem_.a.column_stride = 1;
    if (problem_.n == 1 && problem_.b.row_stride != 1) problem_.b.column_stride = 1;
    blocking_ = choose_blocking(target, problem_, threads, epilogue_.cost());
    lay_out_scratch();
}

void Gemm::lay_out_scratch() {
    const BrgemmTile& tile = blocking_.tile;
    const GemmBox& block = blocking_.block;
    const auto reserve = [&](Dim bytes) {
        return std::exchange(worker_bytes_, worker_bytes_ + round_up(bytes, cache_line));
    };
    const auto row_major = [&](DataType type, Dim rows, Dim columns) {
        const Dim stride = spread_stride(bytes_of(type, round_up(columns, target_.lanes)));
        return Buffer{reserve(rows * stride), stride, bytes_of(type, target_.lanes)};
    };
    if (blocking_.packs_a) packed_a_ = row_major(tile.a_storage(), block.rows, block.depth);
    if (blocking_.packs_b && tile.b_layout == BLayout::transposed) {
        packed_b_ = row_major(tile.b_type, block.columns, block.depth);
    } else if (blocking_.packs_b) {
        const Dim panel = spread_stride(ceil_div(block.depth, tile.group()) * tile.b_stride);
        packed_b_ = {reserve(block.columns / tile.columns * panel), tile.b_stride, panel};
    }

    if (tile.copies_b) b_copy_ = {reserve(b_copy_bytes(target_, tile, block.depth))};

    if (problem_.transposes_c()) turned_c_ = row_major(problem_.c.type, block.rows, block.columns);
    if (tile.has_a_sums) a_sums_ = {reserve(bytes_of(dnnl_s32, block.rows))};

    const bool splits_depth = blocking_.parts.depth > 1;
    if (splits_depth) {
        part_stride_ = round_up(problem_.n * 4, cache_line);
        shared_bytes_ = blocking_.parts.depth * problem_.m * part_stride_;
    }

    // A core's prefetcher takes lines far beyond its own, so the few rows of sums that it keeps returning to
    // must lie apart from those of other cores.
    constexpr Dim prefetcher_reach = 64 << 10;
    const bool has_neighbours = blocking_.workers > 1 && blocking_.parts.columns * blocking_.parts.depth > 1;
    const bool result_holds_sums = splits_depth || (problem_.c.type == problem_.sum_type() &&
                                                    !epilogue_.reads_destination() && !turned_c_);
    if (block.depth < blocking_.task.depth &&
        (!result_holds_sums || (has_neighbours && block.depth <= 128 && block.rows <= 18)))
        partial_ = row_major(dnnl_f32, blocking_.task.rows, block.columns);
    if (worker_bytes_ > 0 && blocking_.workers > 1) reserve(prefetcher_reach);
}

void Gemm::describe_calls() {
    const BrgemmTile& tile = blocking_.tile;
    const auto& [a, b, c] = std::tie(problem_.a, problem_.b, problem_.c);
    const bool transposed = tile.b_layout == BLayout::transposed;
    common_.a_row_stride = packed_a_ ? packed_a_.stride : bytes_of(a.type, a.row_stride);
    common_.a_step = bytes_of(tile.a_storage(), packed_a_ ? 1 : a.column_stride);
    common_.d_stride = bytes_of(c.type, c.row_stride);
    common_.b_stride = packed_b_       ? packed_b_.stride
                       : b.is_packed() ? tile.b_stride
                                       : bytes_of(b.type, transposed ? b.column_stride : b.row_stride);
    common_.b_panel_stride = transposed  ? common_.b_stride * tile.columns
                             : packed_b_ ? packed_b_.panel_stride
                                         : bytes_of(b.type, b.is_packed() ? b.panel_stride : tile.columns);

    const auto stride_of = [&](const GemmProblem::Quantization& kind) {
        return kind.depth > 0 ? bytes_of(kind.type, kind.per_column ? problem_.n : 1) : 0;
    };
    common_.b_scales_stride = stride_of(problem_.b_scales);
    common_.b_zero_points_stride = stride_of(problem_.b_zero_points);
    const Dim group = problem_.quantization_depth();
    for (Dim depth = 0; group > 0 && depth < blocking_.block.depth; depth += group)
        quantization_groups_.push_back({depth * common_.a_step, depth / tile.group() * common_.b_stride});
    common_.batch = quantization_groups_.data();
}

void Gemm::prepare() {
    if (blocking_.tasks == 0) return;
    describe_calls();
    BrgemmTile tile = blocking_.tile;
    if (packed_a_) {
        a_packer_ = Packer(target_, {problem_.a.type, tile.a_storage(), problem_.a.column_stride != 1, 1,
                                     target_.lanes, tile.a_widened});
    }
    if (packed_b_ && tile.b_layout == BLayout::transposed) {
        b_packer_ = Packer(target_, {tile.b_type, tile.b_type, true, 1, target_.lanes});
    } else if (packed_b_) {
        b_packer_ = Packer(
            target_, {tile.b_type, tile.b_type, problem_.b.column_stride != 1, tile.group(), tile.columns});
    }

    if (turned_c_)
        c_turner_ = Packer(target_, {.from = problem_.c.type,
                                     .to = problem_.c.type,
                                     .transposed = true,
                                     .width = target_.lanes,
                                     .exact = true});

    if (a_sums_) {
        const DataType opposite = tile.a_type == dnnl_u8 ? dnnl_s8 : dnnl_u8;
        row_summer_ = Brgemm(target_, {tile.a_type, opposite, dnnl_s32, BLayout::transposed, 1}, 1);
        row_summer_.prepare_for_any_rows();
        ones_.assign(blocking_.block.depth, 1);
    }

    const auto kernel = [&] {
        Brgemm result(target_, tile, problem_.n);
        // The first and the last block, of the first task and of the last.
        for (const Dim rows : {blocking_.task.rows, (problem_.m - 1) % blocking_.task.rows + 1}) {
            result.prepare(std::min(rows, blocking_.block.rows));
            result.prepare(rows % blocking_.block.rows);
        }
        return result;
    };
    tile.d_type = problem_.sum_type();
    if (blocking_.block.depth < problem_.k || blocking_.parts.depth > 1) summing_ = kernel();
    tile.d_type = problem_.c.type;
    tile.epilogue = epilogue_.steps();
    finishing_ = kernel();
    if (blocking_.parts.depth > 1) finishing_.prepare(problem_.m);

    const GemmBox& block = blocking_.block;
    if (block.rows >= problem_.m && block.columns >= problem_.n && block.depth >= problem_.k &&
        scratch_bytes() == 0 && blocking_.parts.rows * blocking_.parts.columns == 1 && !tile.looks_ahead &&
        !problem_.is_quantized() && !problem_.accumulates) {
        common_.rows = problem_.m;
        common_.columns = problem_.n;
        common_.depth = problem_.k;
        whole_ = finishing_.resolve(common_);
    }
}

void Gemm::merge_depth_parts(const Execution& execution, const GemmData& data) const {
    const auto add = problem_.sums_integers() ? add_row<uint32_t> : add_row<float>;
    for (Dim part = 1; part < blocking_.parts.depth; ++part)
        for (Dim row = 0; row < problem_.m; ++row)
            add(data.scratch + row * part_stride_, data.scratch + (part * problem_.m + row) * part_stride_,
                problem_.n);

    // A product of no depth is the epilogue alone.
    const AmxScope scope(blocking_.tile.amx);
    const EpilogueOperands operands = epilogue_.locate(execution);
    BrgemmArguments call = common_;
    call.c = data.scratch;
    call.c_stride = part_stride_;
    call.d = data.c;
    call.rows = problem_.m;
    call.columns = problem_.n;
    call.operands = &operands;
    call.b_scales = data.b_scales;
    call.b_zero_points = data.b_zero_points;
    finishing_(call);
}

void Gemm::operator()(const Execution& execution, const GemmData& data) const {
    if (whole_ && problem_.batch_rank == 0 && epilogue_.empty()) {
        BrgemmArguments call = common_;
        call.a = data.a;
        call.b = data.b;
        call.d = data.c;
        return whole_(call);
    }
    parallel_for(execution, blocking_.workers, blocking_.tasks,
                 [&](Dim task, int worker) { Task(*this, execution, data, worker).run(task); });
    if (blocking_.parts.depth > 1) merge_depth_parts(execution, data);
}

} // namespace plugdnn::jit

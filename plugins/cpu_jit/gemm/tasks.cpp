// Running a product: the tasks, their blocks, and what each packs and fetches ahead.

#include <bit>
#include <cmath>
#include <plugdnn/sdk/parallel.hpp>
#include <plugdnn/sdk/values.hpp>
#include <tuple>
#include <utility>

#include "gemm/gemm.hpp"
#include "plan/partial_sums.hpp"
#include "vector/amx.hpp"

namespace plugdnn::jit {
namespace {

// Offsets into four-bit data are even.
template <class Pointer>
Pointer* skip(Pointer* data, DataType type, Dim elements) {
    using Byte = std::conditional_t<std::is_const_v<Pointer>, const std::byte, std::byte>;
    return static_cast<Byte*>(data) + elements * bit_width(type) / 8;
}

Dim leading_stride(const Matrix& matrix) {
    return bytes_of(matrix.type, matrix.column_stride == 1 ? matrix.row_stride : matrix.column_stride);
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
        call_.lookahead = &lookahead_;
    }

    void run(Dim index) {
        const AmxScope scope(blocking_.tile.amx());
        const auto [batch, depth, rows, columns] = blocking_.tasks.box(index);
        depth_ = depth;
        rows_ = rows;
        columns_ = columns;
        depth_part_ = blocking_.depth_parts() > 1 ? blocking_.tasks.place(index)[along::depth] : 0;
        const Shape shape(problem_.batch_shape.data(), problem_.batch_rank);
        Index position = unravel(batch.begin, shape);
        for (product_ = batch.begin; product_ < batch.end; ++product_, advance(position, shape)) {
            enter(position);
            if (gemm_.whole_.code) {
                gemm_.whole_(call_, &operands_);
            } else {
                for_blocks(columns_, blocking_.block.columns, [&](Range block) { multiply_columns(block); });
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
        call_.a = a_ = skip(data_.a, problem_.a.type, a);
        call_.b = b_ = skip(data_.b, problem_.b.type, b);
        call_.d = c_ = skip(data_.c, problem_.c.type, c);
        if (problem_.a_scales) summed_ = {}; // Products may share their A, but not its scales.
        if (!gemm_.epilogue_.empty()) operands_ = gemm_.epilogue_.locate(execution_, position);
        for (const TurnedOperand& operand : gemm_.turned_operands_)
            unturned_[operand.step] = operands_[operand.step];
    }

    void multiply_columns(Range columns) {
        call_.column = columns.begin;
        call_.columns = columns.size();
        for_blocks(depth_, blocking_.block.depth, [&](Range depth) {
            call_.b = block_of_b(depth, columns);
            set_depth(depth, columns);
            if (blocking_.tile.looks_ahead() && !problem_.transposes_c()) aim_at_next_b(columns, depth);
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
        const bool splits_depth = blocking_.depth_parts() > 1;
        const Dim part_stride = bytes_of(dnnl_f32, problem_.part_columns());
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
        if (gemm_.a_groups_) quantization_.a_groups = describe_groups(call_.a, rows, depth);
        call_.c = from.data;
        call_.c_stride = from.stride;
        call_.d = to.data;
        call_.d_stride = to.stride;
        call_.row = rows.begin;
        call_.rows = rows.size();
        if (blocking_.tile.looks_ahead() && turned) aim_at_next_a(rows, columns, depth);
        if (ends) turn_operands(rows, columns);
        const Kernels& kernels = meets_infinity_ ? *gemm_.for_infinities_ : gemm_.usual_;
        (ends && !splits_depth ? kernels.finishing : kernels.summing)(
            call_, {.operands = &operands_,
                    .b_copy = gemm_.b_copy_ ? scratch_ + gemm_.b_copy_.offset : nullptr,
                    .b_quantization = quantization_});
        if (ends && turned) turn_result(in_c, rows.size(), columns.size());
    }

    void turn_operands(Range rows, Range columns) {
        for (const TurnedOperand& operand : gemm_.turned_operands_) {
            const auto [data, size, stride] = unturned_[operand.step];
            const Buffer& copy = operand.copy;
            std::byte* const block = scratch_ + copy.offset;
            operand.turner({static_cast<const std::byte*>(data) + rows.begin * size + columns.begin * stride,
                            block, rows.size(), columns.size(), stride, copy.stride, copy.panel_stride});
            operands_[operand.step] = {block - rows.begin * copy.stride - columns.begin * size, copy.stride,
                                       size};
        }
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

    // Has a block of a matrix fetched by the time that the `work` is done.
    void aim(const void* data, const Matrix& matrix, Range rows, Range columns, const GemmBox& work) {
        const void* first = corner(data, matrix, rows, columns);
        if (matrix.column_stride != 1) std::swap(rows, columns);
        const Dim run_bytes = bytes_of(matrix.type, columns.size()), stride = leading_stride(matrix);
        const BrgemmTile& tile = blocking_.tile;
        const Dim turns = ceil_div(work.rows, tile.rows) * ceil_div(work.columns, tile.columns) *
                          (work.depth / tile.step_depth() / Lookahead::steps);
        const Dim pace = ceil_div(rows.size() * run_bytes, std::max<Dim>(turns, 1));
        lookahead_ = {first, std::min(pace, fastest_lookahead(gemm_.machine_, tile))};
        if (stride <= run_bytes) return;
        lookahead_.run_end = reinterpret_cast<intptr_t>(first) + run_bytes;
        lookahead_.gap = stride - run_bytes;
        lookahead_.stride = stride;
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

    // Quantized weights make a batch of the depth, with a member for each group.
    void set_depth(Range depth, Range columns) {
        const Dim group = problem_.quantization_depth();
        call_.depth = group > 0 ? group : depth.size();
        if (group > 0) call_.batch_size = depth.size() / group;
        if (group > 0) call_.first_group = depth.begin / group;
        const auto first = [&](const void* values, const GemmProblem::Quantization& kind) {
            return kind && kind.per_column ? skip(values, kind.type, columns.begin) : values;
        };
        quantization_.scales = first(data_.b_scales, problem_.b_scales);
        quantization_.zero_points = first(data_.b_zero_points, problem_.b_zero_points);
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

    // The sums of `count` runs of A, less their zero points, are their product with a column of ones.
    void sum_runs(const void* first, Dim count, Dim length, Dim stride, void* sums, Dim sums_stride) const {
        const uint32_t zero_points = static_cast<uint32_t>(-length) * data_.a_zero_point;
        gemm_.row_summer_({.a = first,
                           .b = gemm_.ones_.data(),
                           .c = &zero_points,
                           .d = sums,
                           .rows = count,
                           .columns = 1,
                           .depth = length,
                           .a_row_stride = stride,
                           .d_stride = sums_stride});
    }

    // In both, `block` is what block_of_a() gave.
    const int32_t* sum_rows(const void* block, Range rows, Range depth) {
        auto* const sums = reinterpret_cast<int32_t*>(scratch_ + gemm_.a_sums_.offset);
        const Matrix& a = problem_.a;
        const void* first = corner(a_, a, rows, depth);
        const bool in_place = a.column_stride == 1;
        if (replaces(summed_, {first, rows.size(), depth.size()}))
            sum_runs(in_place ? first : block, rows.size(), depth.size(),
                     in_place ? a.row_stride : call_.a_row_stride, sums, sizeof *sums);
        return sums;
    }

    const AGroup* describe_groups(const void* block, Range rows, Range depth) {
        auto* const groups = reinterpret_cast<AGroup*>(scratch_ + gemm_.a_groups_.offset);
        if (!replaces(summed_, {corner(a_, problem_.a, rows, depth), rows.size(), depth.size()}))
            return groups;
        const GemmProblem::Quantization& scales = problem_.a_scales;
        const Dim length = call_.depth, count = call_.batch_size, stride = blocking_.block.rows;
        const int shift = scales ? std::countr_zero(size_t(scales.depth / length)) : 0;
        meets_infinity_ = false;
        for (Dim row = 0; row < rows.size(); ++row) {
            sum_runs(skip(block, dnnl_u8, row * call_.a_row_stride), count, length, length * call_.a_step,
                     groups + row, gemm_.a_groups_.stride);
            const Dim first =
                scales ? (product_ * problem_.m + rows.begin + row) * (problem_.k / scales.depth) : 0;
            for (Dim group = 0; group < count; ++group) {
                const Dim index = first + ((call_.first_group + group) >> shift);
                groups[group * stride + row].scale =
                    scales ? float(load_value(data_.a_scales, scales.type, index)) : 1;
                if (gemm_.for_infinities_)
                    meets_infinity_ |= !std::isfinite(std::bit_cast<float>(groups[group * stride + row].sum));
            }
        }
        return groups;
    }

    const Gemm& gemm_;
    const GemmProblem& problem_;
    const GemmBlocking& blocking_;
    const Execution& execution_;
    const GemmData& data_;
    std::byte* const scratch_;
    BrgemmArguments call_;
    EpilogueOperands operands_, unturned_;
    Lookahead lookahead_;
    BQuantization quantization_{};
    Range rows_, columns_, depth_;
    Dim product_, depth_part_;
    const void *a_, *b_;
    void* c_;
    Held held_a_, held_b_, summed_;
    bool meets_infinity_ = false; // in the block of A that was last described
};

void Gemm::merge_depth_parts(const Execution& execution, const GemmData& data) const {
    const Dim size = problem_.m * problem_.part_columns();
    add_parts(machine_, execution,
              {data.scratch, blocking_.depth_parts(), bytes_of(dnnl_f32, size), size, problem_.sum_type()},
              nullptr, data.scratch);

    // A product of no depth is the epilogue alone.
    const AmxScope scope(blocking_.tile.amx());
    const EpilogueOperands operands = epilogue_.locate(execution);
    BrgemmArguments call = common_;
    call.c = data.scratch;
    call.c_stride = bytes_of(dnnl_f32, problem_.part_columns());
    call.d = data.c;
    call.rows = problem_.m;
    call.columns = problem_.n;
    usual_.finishing(call, {.operands = &operands,
                            .b_copy = unused,
                            .b_quantization = BQuantization{data.b_scales, data.b_zero_points}});
}

void Gemm::operator()(const Execution& execution, const GemmData& data) const {
    if (whole_.code && problem_.batch_rank == 0 && epilogue_.empty()) {
        BrgemmArguments call = common_;
        call.a = data.a;
        call.b = data.b;
        call.d = data.c;
        return whole_(call, nullptr);
    }
    parallel_for(execution, blocking_.workers, blocking_.workers > 0 ? blocking_.tasks.pieces() : 0,
                 [&](Dim task, int worker) { Task(*this, execution, data, worker).run(task); });
    if (blocking_.depth_parts() > 1) merge_depth_parts(execution, data);
}

} // namespace plugdnn::jit

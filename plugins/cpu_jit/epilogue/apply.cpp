#include "epilogue/apply.hpp"

#include <algorithm>
#include <vector>

#include "math/activation.hpp"
#include "math/binary.hpp"
#include "vector/lanes.hpp"

namespace plugdnn::jit {
namespace {

using Operation = EpilogueStep::Operation;
using Columns = EpilogueStep::Columns;

// Walks one step's operand over the rows of a block.
class OperandReader {
public:
    OperandReader(const EpilogueSteps& steps, int index, const ResultBlock& block,
                  const EpiloguePosition& position)
        : step_(steps.steps[index]), block_(block) {
        const Int table = position.operands;
        const auto field = [&](size_t offset) { return at(table, index * sizeof(EpilogueOperand) + offset); };
        row_ = field(offsetof(EpilogueOperand, data));
        const Address row_stride = field(offsetof(EpilogueOperand, row_stride));
        const Address column_stride = field(offsetof(EpilogueOperand, column_stride));
        if (step_.varies_by_row) row_ += position.row * row_stride;
        if (step_.columns != Columns::same) row_ += position.column * column_stride;
        if (step_.varies_by_row && block.rows() > 1) row_stride_ = spill(row_stride);
        if (step_.columns >= Columns::strided) column_stride_ = spill(column_stride);
    }

    void next_row() {
        if (step_.varies_by_row) row_ += row_stride_;
    }

    Operand read(int vector) const {
        const Tail whole;
        const Tail& tail = vector == block_.vectors - 1 ? block_.tail : whole;
        if (step_.columns == Columns::contiguous)
            return elements(at(row_, bytes_of(step_.type(), vector * lanes())), tail);
        if (step_.columns == Columns::strided) return collect(vector, tail);
        if (step_.columns == Columns::blocked) {
            const int within = vector % block_.adjacent_vectors();
            const Int first = column_stride_ * ((vector - within) * lanes()) + row_;
            return Vec(elements(at(first, bytes_of(step_.type(), within * lanes())), tail));
        }
        if (block_.integers) return splat(load_int(step_.type(), at(row_)));
        return broadcast(step_.type(), at(row_));
    }

private:
    Operand elements(const Address& from, const Tail& tail) const {
        if (block_.integers) return load_s32(step_.type(), from, tail);
        return operand(step_.type(), from, tail);
    }

    // Strides may exceed the 32 bits of a gather's indices, and elements may be narrower than its lanes.
    Operand collect(int vector, const Tail& tail) const {
        const int size = static_cast<int>(bytes_of(step_.type()));
        const Address side_by_side = local(isa().bytes());
        Int from = column_stride_ * (vector * lanes()) + row_, lane = 0;
        do_while(
            [&] {
                store_int(element(side_by_side, lane, size), load_int(step_.type(), at(from)), size);
                from += column_stride_;
                lane += 1;
            },
            lane < tail.count());
        return elements(side_by_side, tail);
    }

    const EpilogueStep& step_;
    const ResultBlock& block_;
    Int row_;
    Address row_stride_, column_stride_;
};

// The part of a step that depends on its operand alone.
Operand prepare(const EpilogueStep& step, Operand value) {
    if (step.operation == Operation::unscale) return 1.f / std::move(value);
    if (step.operation == Operation::sum && step.beta != 0) return std::move(value) - step.beta;
    return value;
}

void apply_integer_step(const EpilogueStep& step, Vec& x, const Operand& value) {
    if (is_one_of(step.algorithm, dnnl_binary_max, dnnl_binary_min)) {
        x = combine_s32(step.algorithm, x, value);
        return;
    }
    // A saturating sum that needs fewer registers than the general one.
    x = min_s32(x, subtract_s32(bits(INT32_MAX), max_s32(value, bits(0))));
    x = max_s32(x, subtract_s32(bits(INT32_MIN), min_s32(value, bits(0))));
    x = add_s32(x, value);
}

void apply_step(const EpilogueStep& step, Vec& x, Operand value) {
    if (step.operation == Operation::binary) {
        x = combine(step.algorithm, x, std::move(value));
    } else if (step.operation == Operation::unscale) {
        x *= std::move(value);
    } else if (step.operation == Operation::prelu) {
        Vec scaled = x * std::move(value);
        x = select(x > 0.f, x, std::move(scaled));
    } else if (step.alpha == 1) {
        x += std::move(value);
    } else {
        x.add_product(std::move(value), step.alpha);
    }
}

// Reads each distinct vector of the operand once.
void apply_with_operand(const EpilogueStep& step, OperandReader reader, const ResultBlock& block) {
    const int shared_rows = step.varies_by_row ? 1 : block.rows();
    const int shared_vectors = step.columns == Columns::same ? block.vectors : 1;
    for (int first_row = 0; first_row < block.rows(); first_row += shared_rows) {
        if (first_row > 0) reader.next_row();
        for (int first = 0; first < block.vectors; first += shared_vectors) {
            Operand value = prepare(step, reader.read(first));
            if (shared_rows * shared_vectors > 1) value = Vec(std::move(value));
            for (int row = first_row; row < first_row + shared_rows; ++row)
                for (Vec& x : block.values.subspan(row * block.vectors + first, shared_vectors))
                    block.integers ? apply_integer_step(step, x, value) : apply_step(step, x, value);
        }
    }
}

void apply_select(OperandReader other, OperandReader condition, const ResultBlock& block) {
    for (int row = 0; row < block.rows(); ++row) {
        if (row > 0) {
            other.next_row();
            condition.next_row();
        }
        for (int vector = 0; vector < block.vectors; ++vector) {
            Vec& x = block.values[row * block.vectors + vector];
            const Mask chosen = condition.read(vector) != 0.f;
            x = select(chosen, x, other.read(vector));
        }
    }
}

// Leaves `dst` at the last row.
void store_block(const ResultBlock& block, DataType type, Int& dst, const IntOperand& row_stride,
                 const IntOperand& column_stride) {
    const Tail whole;
    const int adjacent = block.adjacent_vectors();
    // Bytes are made four vectors at a time.
    const bool makes_runs = is_byte(type) && block.tail.full() && adjacent == block.vectors;
    for (int row = 0; row < block.rows(); ++row) {
        if (row > 0) dst += row_stride;
        const std::span<Vec> rest = block.values.subspan(row * block.vectors);
        if (makes_runs && block.vectors == 4) {
            store_run(type, at(dst), rest.first(4));
            continue;
        }
        if (makes_runs && block.vectors == 2 && row + 1 < block.rows()) {
            ++row;
            const Int upper = dst;
            dst += row_stride;
            store_byte_pairs(type, at(upper), at(dst), rest.first<4>());
            continue;
        }
        for (int first = 0; first < block.vectors; first += adjacent) {
            const Int beyond = first > 0 ? column_stride * (first * lanes()) : Int();
            for (int vector = first; vector < std::min(first + adjacent, block.vectors); ++vector) {
                store(block.integers ? dnnl_f32 : type,
                      (first > 0 ? at(dst, beyond) : at(dst)) + bytes_of(type, (vector - first) * lanes()),
                      std::move(rest[vector]), vector == block.vectors - 1 ? block.tail : whole);
            }
        }
    }
}

} // namespace

bool is_light(const EpilogueSteps& steps) {
    return std::all_of(steps.all().begin(), steps.all().end(), [](const EpilogueStep& step) {
        return step.operation == Operation::eltwise
                   ? is_light_activation(step.algorithm)
                   : step.columns != Columns::strided && !is_narrow_float(step.type());
    });
}

bool keeps_integers(const EpilogueSteps& steps) {
    return std::all_of(steps.all().begin(), steps.all().end(), [](const EpilogueStep& step) {
        if (step.operation == Operation::eltwise)
            return step.algorithm == dnnl_eltwise_relu && step.alpha == 0;
        if (!is_integer(step.type())) return false;
        if (step.operation == Operation::sum) return step.alpha == 1 && step.beta == 0;
        return is_one_of(step.algorithm, dnnl_binary_add, dnnl_binary_max, dnnl_binary_min);
    });
}

void fetch_destination(const EpilogueSteps& steps, int rows, int vectors, const EpiloguePosition& position) {
    for (int index = 0; index < steps.count; ++index) {
        const EpilogueStep& step = steps.steps[index];
        if (step.operation != Operation::sum || step.columns != Columns::contiguous) continue;
        const Int table = position.operands;
        const Address operand = at(table, index * sizeof(EpilogueOperand));
        const Int stride = operand + offsetof(EpilogueOperand, row_stride);
        Int first = position.column * bytes_of(step.type()) + (operand + offsetof(EpilogueOperand, data));
        first += position.row * stride;
        for (int row = 0; row < rows; ++row, first += stride)
            for (Dim line = 0; line < bytes_of(step.type(), vectors * lanes()); line += cache_line)
                prefetch(at(first, line), Prefetch::to_write);
    }
}

void apply_epilogue(const EpilogueSteps& steps, const ResultBlock& block, const EpiloguePosition& position) {
    const auto reader = [&](int index) { return OperandReader(steps, index, block, position); };
    for (int index = 0; index < steps.count; ++index) {
        const EpilogueStep& step = steps.steps[index];
        if (step.operation == Operation::eltwise) {
            if (block.integers || is_light_activation(step.algorithm)) {
                for (Vec& x : block.values)
                    x = block.integers ? max_s32(std::move(x), bits(0))
                                       : activate(step.algorithm, step.alpha, step.beta, std::move(x));
            } else {
                activate(step.algorithm, step.alpha, step.beta, block.values);
            }
        } else if (step.operation == Operation::select) {
            apply_select(reader(index), reader(index + 1), block);
        } else if (step.operation != Operation::condition) {
            apply_with_operand(step, reader(index), block);
        }
    }
}

EpilogueSteps steps_before_storing(EpilogueSteps steps, DataType type) {
    if (type != dnnl_u8 || steps.empty()) return steps;
    const EpilogueStep& last = steps.all().back();
    if (last.operation == Operation::eltwise && last.algorithm == dnnl_eltwise_relu && last.alpha == 0)
        steps.steps[--steps.count] = {};
    return steps;
}

void finish_block(const EpilogueSteps& all_steps, const ResultBlock& block, const EpiloguePosition& position,
                  DataType type, const IntOperand& dst, const IntOperand& row_stride,
                  const IntOperand& column_stride) {
    const EpilogueSteps steps = steps_before_storing(all_steps, type);
    if (is_light(steps) && !is_narrow_float(type)) {
        apply_epilogue(steps, block, position);
        Int to = dst;
        return store_block(block, type, to, row_stride, column_stride);
    }

    const int rows = block.rows(), vector_bytes = isa().bytes();
    const Address parked = local(static_cast<int>(block.values.size()) * vector_bytes);
    for (size_t i = 0; i < block.values.size(); ++i)
        store(parked + i * vector_bytes, std::move(block.values[i]));

    const int strip = isa().has_many_registers() ? 4 : 2;
    const Tail whole;
    for (int first = 0; first < block.vectors; first += strip) {
        const int vectors = std::min(strip, block.vectors - first);
        const Address row = spill(position.row), column = spill(position.column + first * lanes());
        Int from = address_of(parked + first * vector_bytes), to = dst;
        to += block.column_block ? IntOperand(column_stride * (first * lanes()))
                                 : IntOperand(bytes_of(type, first * lanes()));
        repeat(rows, [&] {
            std::vector<Vec> values(vectors);
            for (int i = 0; i < vectors; ++i) values[i] = load(at(from, i * vector_bytes));
            const ResultBlock part{values, vectors, first + vectors == block.vectors ? block.tail : whole,
                                   block.integers, block.column_block};
            apply_epilogue(steps, part, {position.operands, row, column});
            store_block(part, type, to, row_stride, column_stride);
            from += block.vectors * vector_bytes;
            to += row_stride;
            add_to(row, 1);
        });
    }
}

} // namespace plugdnn::jit

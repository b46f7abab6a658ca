#include "stream/evaluator.hpp"

#include <bit>
#include <cmath>

#include "math/activation.hpp"
#include "math/binary.hpp"
#include "math/elementary.hpp"

namespace plugdnn::jit::stream {
namespace {

// The registers that a step needs for a moment, besides its inputs and its result.
int temporaries(const Step& step) {
    if (step.is_heavy() || step.writes_bytes() || isa().doubles) return 6;
    if (step.operation == Operation::fold) return is_one_of(step.fold, Fold::max, Fold::min) ? 5 : 3;
    if (step.operation == Operation::slope) return 4;
    if (step.writes() && step.data_type() == dnnl_bf16) return 4;
    return step.writes() || is_one_of(step.operation, Operation::activation, Operation::binary_s32) ? 3 : 2;
}

bool is_read_once(const Step& reader, int value) {
    return std::count(reader.inputs.begin(), reader.inputs.end(), value) == 1;
}

Bundle compute(const Step& step, Bundle a, Bundle b, Bundle c) {
    const auto with_algorithm = [&](Vec (*function)(dnnl_alg_kind_t, Operand, Operand)) {
        return each(
            [&](Operand x, Operand y) { return function(step.algorithm, std::move(x), std::move(y)); },
            std::move(a), std::move(b));
    };
    const auto if_nonzero = [](Operand x, Operand yes, Operand no) {
        const Mask nonzero = std::move(x) != 0.f;
        return select(nonzero, std::move(yes), std::move(no));
    };
    switch (step.operation) {
        case Operation::constant: return step.alpha;
        case Operation::number: {
            const Int numbers = argument(offsetof(Tile, numbers));
            return Bundle(Vec(broadcast(dnnl_f32, at(numbers, step.slot * sizeof(float)))));
        }
        case Operation::to_f32: return each(to_f32, std::move(a));
        case Operation::binary: return with_algorithm(combine);
        case Operation::binary_s32: return with_algorithm(combine_s32);
        case Operation::fma: return fma(std::move(a), std::move(b), std::move(c));
        case Operation::fnma: return fnma(std::move(a), std::move(b), std::move(c));
        case Operation::if_positive: return if_positive(std::move(a), std::move(b), std::move(c));
        case Operation::if_nonzero: return each(if_nonzero, std::move(a), std::move(b), std::move(c));
        case Operation::activation: return activate(step.algorithm, step.alpha, step.beta, std::move(a));
        case Operation::slope: return activation_slope(step.algorithm, step.alpha, step.beta, std::move(a));
        default:
            if (isa().doubles) return activate(dnnl_eltwise_exp, 0, 0, std::move(a));
            return in_groups(2, std::move(a), [](Bundle x) { return exp_decaying(std::move(x)); });
    }
}

} // namespace

bool Step::is_heavy() const {
    if (is_one_of(operation, Operation::activation, Operation::slope)) return !is_light_activation(algorithm);
    return operation == Operation::exp_decaying;
}

uint32_t identity_bits(Fold fold) {
    switch (fold) {
        case Fold::product: return std::bit_cast<uint32_t>(1.f);
        case Fold::max:
        case Fold::peak: return std::bit_cast<uint32_t>(-INFINITY);
        case Fold::min: return std::bit_cast<uint32_t>(INFINITY);
        case Fold::max_s32: return INT32_MIN;
        case Fold::min_s32: return INT32_MAX;
        default: return 0;
    }
}

Operand identity(Fold fold) {
    return fold >= Fold::sum_s32 ? bits(identity_bits(fold)) : std::bit_cast<float>(identity_bits(fold));
}

Combine combiner(Fold fold) {
    switch (fold) {
        case Fold::sum: return operator+;
        case Fold::product: return operator*;
        case Fold::max: return max_keeping_nan;
        case Fold::min: return min_keeping_nan;
        case Fold::peak: return max;
        case Fold::sum_s32: return add_s32;
        case Fold::max_s32: return max_s32;
        default: return min_s32;
    }
}

Operand Terms::take(int part, int count) {
    if (factors.size() == 0) return values.take(part, count);
    return values.take(part, count) * factors.take(part, count);
}

void Terms::fold_into(Vec& total, Fold fold, int part, int count, const Tail& tail) {
    if (!tail.full()) {
        total = combiner(fold)(total, tail.fill(take(part, count), identity(fold)));
    } else if (factors.size() == 0) {
        total = combiner(fold)(total, take(part, count));
    } else {
        total.add_product(values.take(part, count), factors.take(part, count));
    }
}

// Neighbours go in pairs, which shortens the chain of roundings.
Vec Terms::folded(Fold fold, int count) {
    const auto pair_from = [&](int part) {
        Vec pair = take(part, count);
        if (part + 1 < count) fold_into(pair, fold, part + 1, count, {});
        return pair;
    };
    Vec total = pair_from(0);
    for (int part = 2; part < count; part += 2) total = combiner(fold)(total, pair_from(part));
    return total;
}

Vec load_for(const Step& step, const Address& from, const Tail& tail) {
    if (step.operation == Operation::read) return load(step.data_type(), from, tail);
    return load_s32(step.data_type(), from, tail);
}

Vec broadcast_for(const Step& step, const Address& from) {
    if (step.operation == Operation::read) return broadcast(step.data_type(), from);
    return step.data_type() == dnnl_s32 ? Vec(broadcast(from)) : to_s32(broadcast(step.data_type(), from));
}

void store_for(const Step& step, const Address& to, Operand x, const Tail& tail) {
    if (step.operation == Operation::fold) return fold_into(step.fold, to, std::move(x), tail);
    if (step.operation == Operation::write_s32) return store_s32(step.data_type(), to, std::move(x), tail);
    if (step.operation == Operation::write_streaming && tail.full()) return store_streaming(to, std::move(x));
    store(step.data_type(), to, std::move(x), tail);
}

void store_four_for(const Step& step, const Address& to, Terms x) {
    Vec run[] = {x.take(0, 4), x.take(1, 4), x.take(2, 4), x.take(3, 4)};
    step.operation == Operation::write ? store_run(step.data_type(), to, run)
                                       : store_bytes_s32(step.data_type(), to, run);
}

void load_pairs(const Address& from, Bundle& into) {
    Vec pairs = load(from);
    into.add(pairs << 16);
    into.add(std::move(pairs) & bits(0xffff0000));
}

void store_pairs_for(const Step& step, const Address& to, Operand even, Operand odd) {
    if (step.operation == Operation::write_bf16) return store(to, (std::move(even) >> 16) | std::move(odd));
    Vec low = encode(dnnl_bf16, std::move(even));
    store(to, std::move(low) | (encode(dnnl_bf16, std::move(odd)) << 16));
}

void fold_into(Fold fold, const Address& results, Operand x, const Tail& tail) {
    store(results, combiner(fold)(std::move(x), operand(isa().lane_type(), results, tail)), tail);
}

Evaluator::Evaluator(std::span<const Step> steps, int width, int spare,
                     const std::function<ReadPattern(const Step&)>& pattern_of)
    : steps_(steps), uses_(steps.size()), values_(steps.size()) {
    for (int index = 0; index < std::ssize(steps); ++index) {
        const Step& step = steps[index];
        Use& use = uses_[index];
        if (step.reads()) {
            const ReadPattern pattern = pattern_of(step);
            use = {.parts = pattern.differs_by_part ? width : 1, .changes = pattern.changes};
        }
        use.changes |= step.writes();
        for (const int input : step.inputs) {
            if (input < 0) continue;
            use.parts = std::max(use.parts, uses_[input].parts);
            use.changes |= uses_[input].changes;
        }
        for (const int input : step.inputs) {
            if (input < 0) continue;
            uses_[input].last_reader = index;
            uses_[input].read_in_loop |= use.changes;
        }
    }
    hoists_ = registers_needed() <= spare;
    // Hoisting holds registers for the whole loop, so without it the steps may yet fit.
    fits_ = registers_needed() <= spare;
}

bool Evaluator::dies_at(int value, int reader) const {
    return value >= 0 && uses_[value].last_reader == reader &&
           !(is_hoisted(value) && uses_[value].read_in_loop);
}

int Evaluator::registers_held_by(int index) const {
    const Step& step = steps_[index];
    return step.writes() || step.operation == Operation::constant ? 0 : uses_[index].parts;
}

Evaluator::Release Evaluator::released_by(int index) const {
    const auto& inputs = steps_[index].inputs;
    Release release;
    for (auto input = inputs.begin(); input != inputs.end(); ++input) {
        if (!dies_at(*input, index) || std::find(inputs.begin(), input, *input) != input) continue;
        const int held = registers_held_by(*input);
        release.freed += held;
        if (held == registers_held_by(index) && is_read_once(steps_[index], *input)) release.reused = held;
    }
    return release;
}

int Evaluator::registers_needed() const {
    int live = 0;
    int most = 0;
    for (const bool before_loop : {true, false}) {
        for (int index = 0; index < std::ssize(steps_); ++index) {
            if (is_hoisted(index) != before_loop) continue;
            const auto [freed, reused] = released_by(index);
            live += registers_held_by(index);
            most = std::max(most, live - reused + temporaries(steps_[index]));
            live -= freed;
        }
    }
    return most;
}

void Evaluator::evaluate(int index, const Read& read, const Write& write) {
    const Step& step = steps_[index];
    const auto input = [&](int place) {
        const int value = step.inputs[place];
        if (value < 0) return Bundle();
        return dies_at(value, index) && is_read_once(step, value) ? std::move(values_[value])
                                                                  : Bundle(values_[value]);
    };
    if (step.writes()) {
        write(step, {input(0), input(1)});
    } else {
        values_[index] = step.reads() ? read(step) : compute(step, input(0), input(1), input(2));
    }
    for (const int value : step.inputs)
        if (dies_at(value, index)) values_[value] = {};
}

void Evaluator::before_loop(const Read& read) {
    for (int index = 0; index < std::ssize(steps_); ++index)
        if (is_hoisted(index)) evaluate(index, read, {});
}

void Evaluator::in_loop(const Read& read, const Write& write) {
    for (int index = 0; index < std::ssize(steps_); ++index)
        if (!is_hoisted(index)) evaluate(index, read, write);
}

} // namespace plugdnn::jit::stream

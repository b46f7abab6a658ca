// The primitives in which each element of the result comes from one element of each input.
#include <plugdnn/sdk/exactness.hpp>
#include <plugdnn/sdk/lowering/copies.hpp>

#include "primitives/primitives.hpp"

namespace plugdnn::opencl {
namespace {

// Two 4-bit elements share a byte, which one work-item must write. So they first get a byte each.
void store_nibbles(Schedule& schedule, const Store& store) {
    const Tensor& tensor = schedule.problem()[store.target.argument];
    if (!is_dense(tensor)) throw Error(dnnl_unimplemented, "a 4-bit result must have no gaps");
    const Dim bytes = byte_span(tensor);
    const View pairs = schedule.temporary({bytes, 2}, dnnl_u8);
    View spread = pairs;
    spread.axes = store.target.axes;

    const float lowest = tensor.type == dnnl_s4 ? -8 : 0;
    const Expression whole(op_round, min(max(store.value, lowest), lowest + 15));
    map(schedule, {{pairs, 0}});
    map(schedule, {{spread, whole + (whole < 0) * 16}});
    const View packed{store.target.argument, dnnl_u8, 0, 0, {Axis::regular(bytes, 1), {}}};
    map(schedule, {{packed, pairs.at(1, 1) * 16 + pairs.at(1, 0)}});
}

// A binary operation on the bits of s32 values, which a float would round.
Store integer_binary(const Schedule& schedule) {
    const View target = schedule.view(DNNL_ARG_DST);
    const auto bits_of = [&](int argument) {
        const View view = schedule.view(argument).stretched(target.shape());
        return view.type == dnnl_s32 ? Expression(view.as_type(dnnl_f32)) : Expression(op_to_integer, view);
    };
    const auto from_bits = [&](const Expression& bits) {
        return target.type == dnnl_s32 ? Store{target.as_type(dnnl_f32), bits}
                                       : Store{target, {op_from_integer, bits}};
    };
    const Expression a = bits_of(DNNL_ARG_SRC_0);
    const Expression b = bits_of(DNNL_ARG_SRC_1);
    const Expression is_less(op_integer_less, a, b);
    switch (const dnnl_alg_kind_t algorithm = schedule.problem().algorithm()) {
        case dnnl_binary_add: return from_bits({op_integer_add, a, b});
        case dnnl_binary_sub: return from_bits({op_integer_subtract, a, b});
        case dnnl_binary_mul: return from_bits({op_integer_multiply, a, b});
        case dnnl_binary_div: return from_bits({op_integer_divide, a, b});
        case dnnl_binary_max: return from_bits(where(is_less, b, a));
        case dnnl_binary_min: return from_bits(where(is_less, a, b));
        case dnnl_binary_select:
            return from_bits(where(schedule.operand(DNNL_ARG_SRC_2, target.shape(), 0), a, b));
        default:
            return {target, binary(algorithm, {op_integer_less, b, a}, is_less, 0)}; // a > b beside a < b.
    }
}

} // namespace

void schedule_reorder(Schedule& schedule) {
    const Tensor& target = schedule.problem()[DNNL_ARG_TO];
    const Stores stores = write_result(schedule, real_value(schedule, DNNL_ARG_FROM, shape_of(target)));
    if (bit_width(target.type) == 4) return store_nibbles(schedule, stores.front());
    map(schedule, stores);
}

void schedule_eltwise(Schedule& schedule) {
    const ProblemView problem = schedule.problem();
    const Activation activation{problem.algorithm(), problem.parameters().alpha, problem.parameters().beta};
    const View data = schedule.view(problem.has(DNNL_ARG_SRC) ? DNNL_ARG_SRC : DNNL_ARG_DST);
    if (!problem.is_backward()) return map(schedule, write_result(schedule, activation(data)));
    map(schedule,
        {{schedule.view(DNNL_ARG_DIFF_SRC), activation.slope(data) * schedule.view(DNNL_ARG_DIFF_DST)}});
}

void schedule_binary(Schedule& schedule) {
    // The plugin has declined such a problem if it has attributes.
    if (f32_may_round_integers(schedule.problem())) return map(schedule, {integer_binary(schedule)});
    const Shape shape = shape_of(schedule.problem()[DNNL_ARG_DST]);
    const Expression value =
        binary(schedule.problem().algorithm(), real_value(schedule, DNNL_ARG_SRC_0, shape),
               real_value(schedule, DNNL_ARG_SRC_1, shape), schedule.operand(DNNL_ARG_SRC_2, shape, 0));
    map(schedule, write_result(schedule, value));
}

void schedule_sum(Schedule& schedule) {
    const ProblemView problem = schedule.problem();
    Expression total = 0;
    for (int number = 0, count = problem.source_count(); number < count; ++number)
        total = total + schedule.view(DNNL_ARG_MULTIPLE_SRC + number) * problem->sum_scales[number];
    map(schedule, write_result(schedule, total));
}

void schedule_concat(Schedule& schedule) {
    const ProblemView problem = schedule.problem();
    const int axis = problem.parameters().axis;
    const Stores whole = write_result(schedule, Expression::result());
    for (const ConcatPart& part : concat_parts(problem)) {
        const Shape shape = shape_of(problem[part.source]);
        const Stores own = with_views(
            whole, [&](const View& view) { return view.slice(axis, part.start[axis], shape[axis]); });
        map(schedule, with_result(own, real_value(schedule, part.source, shape)));
    }
}

void schedule_shuffle(Schedule& schedule) {
    const Shuffle shuffle(schedule.problem());
    const Dim size = shuffle.rows * shuffle.columns;
    if (size > INT32_MAX) throw Error(dnnl_unimplemented, "the shuffled axis has 2^31 positions or more");
    // This makes i % rows * columns + i / rows of i.
    const Digit transposition{size + 1, 0, shuffle.rows, size};
    map(schedule, {{schedule.view(shuffle.output),
                    schedule.view(shuffle.input).select(shuffle.axis, size, transposition)}});
}

void schedule_zero_padding(Schedule& schedule) {
    for (const Argument& argument : schedule.problem().arguments()) {
        const Tensor& tensor = *argument.tensor;
        if (!(argument.access & plugdnn_write) || !has_padding(tensor) || bit_width(tensor.type) == 4)
            continue;
        Tensor padded = tensor;
        std::copy_n(tensor.padded_dims, tensor.rank, padded.dims);
        const View all = View::of(argument.id, padded);
        for (int axis = 0; axis < tensor.rank; ++axis)
            map(schedule, {{all.slice(axis, tensor.dims[axis], padded.dims[axis] - tensor.dims[axis]), 0}});
    }
    schedule.planner().promise_zero_padding();
}

} // namespace plugdnn::opencl

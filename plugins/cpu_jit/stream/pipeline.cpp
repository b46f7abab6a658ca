#include "stream/pipeline.hpp"

#include <forward_list>

namespace plugdnn::jit::stream {
namespace {

Value apply_post_op(Formula& formula, size_t index, Value x) {
    const PostOp& op = formula.problem().post_ops()[index];
    const auto operand = [&](int id) { return formula.input(post_op_argument(index, id)); };
    switch (op.kind) {
        case dnnl_eltwise: return activate(op.algorithm, x, op.alpha, op.beta);
        case dnnl_sum:
            return fma(formula.input_as(op.type, DNNL_ARG_DST) - float(op.zero_point), op.scale, x);
        case dnnl_prelu: return if_positive(x, x, x * operand(DNNL_ARG_WEIGHTS));
        default:
            const Value other = operand(DNNL_ARG_SRC_1);
            return op.algorithm == dnnl_binary_select ? if_nonzero(operand(DNNL_ARG_SRC_2), x, other)
                                                      : combine(op.algorithm, x, other);
    }
}

} // namespace

Pipeline::Pipeline(const Planner& planner, const Machine& machine, Formula& formula) {
    const LoopOrder order(formula);
    std::forward_list<Tensor> replacements;
    std::vector<Slot> padded;
    for (Slot& slot : formula.slots) {
        if (const std::optional<Tensor> replacement = order.replacement_for(slot)) {
            const Home home = Home::of(planner.book_scratch(byte_span(*replacement)));
            if (slot.role == Slot::Role::input) {
                before_.list.push_back({Reorder(machine, *slot.tensor, *replacement), {slot.home, home}});
            } else {
                after_.list.push_back({Reorder(machine, *replacement, *slot.tensor), {home, slot.home}});
            }
            slot.tensor = &replacements.emplace_front(*replacement);
            slot.home = home;
        } else if (slot.role == Slot::Role::output && has_padding(*slot.tensor)) {
            padded.push_back(slot);
        }
    }
    schedule(planner, machine, formula, order);
    // The core sees to the padding of several blocks, which is rare, and of another kernel's workspace.
    const bool shares_outputs = planner.plan().workspace && planner.problem().kind() == dnnl_pooling;
    const auto has_one_block = [](const Slot& slot) { return slot.tensor->block_count == 1; };
    if (!padded.empty() && !shares_outputs && std::all_of(padded.begin(), padded.end(), has_one_block)) {
        for (const Slot& slot : padded) clear_padding(planner, machine, slot);
        planner.promise_zero_padding();
    }
    double seconds = before_.seconds() + after_.seconds();
    for (const Schedule& schedule : schedules_) seconds += machine.seconds(schedule.cycles());
    planner.estimate_seconds(seconds);
}

void Pipeline::schedule(const Planner& planner, const Machine& machine, const Formula& formula,
                        const LoopOrder& order) {
    const Machine own = formula.precision() == dnnl_f64 ? machine.with_isa(machine.in_doubles()) : machine;
    for (Space& space : order.spaces()) schedules_.emplace_back(planner, own, formula, std::move(space));
}

// The end of each last block is a strided tensor of its own.
void Pipeline::clear_padding(const Planner& planner, const Machine& machine, const Slot& slot) {
    Tensor padding = *slot.tensor;
    const auto axis = static_cast<int>(padding.block_axes[0]);
    const Home home{slot.home.row,
                    size_t(bytes_of(slot.type, axis_offset(padding, axis, padding.dims[axis])))};
    padding.padded_dims[axis] -= padding.dims[axis];
    padding.dims[axis] = padding.padded_dims[axis];
    padding.strides[axis] = 1;
    padding.block_count = 0;
    Formula zeros(planner.problem(), padding);
    zeros.output(padding, home, 0.f);
    schedule(planner, machine, zeros, LoopOrder(zeros));
}

void Pipeline::prepare() {
    before_.prepare();
    for (Schedule& schedule : schedules_) schedule.prepare();
    after_.prepare();
}

void Pipeline::execute(const Execution& execution) const {
    before_.run(execution);
    for (const Schedule& schedule : schedules_) schedule.run(execution);
    after_.run(execution);
}

void output_with_post_ops(Formula& formula, Value x) {
    for (size_t index = 0; index < formula.problem().post_ops().size(); ++index)
        x = apply_post_op(formula, index, x);
    x = x * (1.f / formula.input_or(1, scales_of(DNNL_ARG_DST)));
    constexpr int zero_points = zero_points_of(DNNL_ARG_DST);
    formula.output(DNNL_ARG_DST, formula.problem().has(zero_points) ? x + formula.input(zero_points) : x);
}

Outcome plan_pipeline(const Planner& planner, const Machine& machine, Formula& formula) {
    if (formula.refusal) return planner.decline(formula.refusal);
    return std::make_unique<Pipeline>(planner, machine, formula);
}

} // namespace plugdnn::jit::stream

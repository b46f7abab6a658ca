#include "stream/pipeline.hpp"

#include <forward_list>
#include <plugdnn/sdk/parallel.hpp>

#include "reorder/reorder.hpp"
#include "stream/schedule.hpp"

namespace plugdnn::jit::stream {
namespace {

class Pipeline final : public Kernel {
public:
    Pipeline(const Planner& planner, const Machine& machine, Formula& formula) {
        const LoopOrder order(formula);
        std::forward_list<Tensor> replacements;
        std::vector<Slot> padded;
        for (Slot& slot : formula.slots) {
            if (const std::optional<Tensor> replacement = order.replacement_for(slot)) {
                restage(planner, machine, slot, replacements.emplace_front(*replacement));
            } else if (slot.role == Slot::Role::output && has_padding(*slot.tensor)) {
                padded.push_back(slot);
            }
        }
        schedule(planner, machine, formula, order);
        // The core sees to the padding of several blocks, which is rare, and of another kernel's workspace.
        const bool shares_outputs = planner.plan().workspace && planner.problem().kind() == dnnl_pooling;
        if (!padded.empty() && !shares_outputs &&
            std::all_of(padded.begin(), padded.end(),
                        [](const Slot& slot) { return slot.tensor->block_count == 1; })) {
            for (const Slot& slot : padded) clear_padding(planner, machine, slot);
            planner.promise_zero_padding();
        }
        planner.estimate_seconds(seconds_);
    }

    void prepare() override {
        for (Copy& copy : before_) copy.reorder.prepare();
        for (Schedule& schedule : schedules_) schedule.prepare();
        for (Copy& copy : after_) copy.reorder.prepare();
    }

    void execute(const Execution& execution) const override {
        for (const Copy& copy : before_)
            copy.reorder(execution, copy.original(execution), execution.scratch(copy.place));
        for (const Schedule& schedule : schedules_) schedule.run(execution);
        for (const Copy& copy : after_)
            copy.reorder(execution, execution.scratch(copy.place), copy.original(execution));
    }

private:
    struct Copy {
        Reorder reorder;
        int row;
        size_t offset;
        ScratchSlot place;

        void* original(const Execution& execution) const {
            return row < 0 ? execution.scratch({offset}) : execution.call().data[row];
        }
    };

    void schedule(const Planner& planner, const Machine& machine, const Formula& formula,
                  const LoopOrder& order) {
        for (Space& space : order.spaces())
            seconds_ += schedules_.emplace_back(planner, machine, formula, std::move(space)).seconds();
    }

    // The end of each last block is a strided tensor of its own.
    void clear_padding(const Planner& planner, const Machine& machine, Slot slot) {
        Tensor padding = *slot.tensor;
        const auto axis = static_cast<int>(padding.block_axes[0]);
        slot.offset = bytes_of(slot.type, axis_offset(padding, axis, padding.dims[axis]));
        padding.padded_dims[axis] -= padding.dims[axis];
        padding.dims[axis] = padding.padded_dims[axis];
        padding.strides[axis] = 1;
        padding.block_count = 0;
        Formula zeros(planner.problem(), padding);
        zeros.output(padding, slot.row, slot.offset, 0.f);
        schedule(planner, machine, zeros, LoopOrder(zeros));
    }

    void restage(const Planner& planner, const Machine& machine, Slot& slot, const Tensor& replacement) {
        const bool is_input = slot.role == Slot::Role::input;
        const ScratchSlot place = planner.book_scratch(byte_span(replacement));
        Reorder reorder = is_input ? Reorder(machine, *slot.tensor, replacement)
                                   : Reorder(machine, replacement, *slot.tensor);
        const Copy& copy =
            (is_input ? before_ : after_).emplace_back(std::move(reorder), slot.row, slot.offset, place);
        slot.tensor = &replacement;
        slot.row = -1;
        slot.offset = place.offset;
        seconds_ += copy.reorder.seconds() / workers_for(copy.reorder.seconds(), planner.threads());
    }

    std::vector<Copy> before_, after_;
    std::vector<Schedule> schedules_;
    double seconds_ = 0;
};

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

void output_with_post_ops(Formula& formula, Value x) {
    for (size_t index = 0; index < formula.problem().post_ops().size(); ++index)
        x = apply_post_op(formula, index, x);
    formula.output(DNNL_ARG_DST, x * (1.f / formula.input_or(1, scales_of(DNNL_ARG_DST))));
}

Outcome plan_pipeline(const Planner& planner, const Machine& machine, Formula& formula) {
    if (formula.refusal) return planner.decline(formula.refusal);
    return std::make_unique<Pipeline>(planner, machine, formula);
}

} // namespace plugdnn::jit::stream

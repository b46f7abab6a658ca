#include "stream/pipeline.hpp"

#include <forward_list>

#include "reorder/reorder.hpp"
#include "stream/schedule.hpp"

namespace plugdnn::jit::stream {
namespace {

class Pipeline final : public Kernel {
public:
    Pipeline(const Planner& planner, Target target, Formula& formula) {
        const LoopOrder order(formula);
        std::forward_list<Tensor> replacements;
        double seconds = 0;
        for (Slot& slot : formula.slots) {
            const std::optional<Tensor> replacement = order.replacement_for(slot);
            if (!replacement) continue;
            seconds +=
                restage(planner, target, slot, replacements.emplace_front(*replacement)) / planner.threads();
        }
        for (Space& space : order.spaces())
            seconds += schedules_.emplace_back(planner, target, formula, std::move(space)).seconds();
        planner.estimate_seconds(seconds);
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

    // Moves a slot to the scratch memory, and returns the seconds that the copy takes.
    double restage(const Planner& planner, Target target, Slot& slot, const Tensor& replacement) {
        const bool is_input = slot.role == Slot::Role::input;
        const ScratchSlot place = planner.book_scratch(byte_span(replacement));
        Reorder reorder = is_input ? Reorder(target, *slot.tensor, replacement)
                                   : Reorder(target, replacement, *slot.tensor);
        const Copy& copy =
            (is_input ? before_ : after_).emplace_back(std::move(reorder), slot.row, slot.offset, place);
        slot.tensor = &replacement;
        slot.row = -1;
        slot.offset = place.offset;
        return copy.reorder.seconds();
    }

    std::vector<Copy> before_, after_;
    std::vector<Schedule> schedules_;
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

Outcome plan_pipeline(const Planner& planner, Target target, Formula& formula) {
    if (formula.refusal) return planner.decline(formula.refusal);
    return std::make_unique<Pipeline>(planner, target, formula);
}

} // namespace plugdnn::jit::stream

#include "compose/restaging.hpp"

namespace plugdnn::jit {
namespace {

class Restaged : public Kernel {
public:
    Restaged(Outcome kernel, std::vector<Restaging::Copy> copies, ScratchSlot table)
        : kernel_(std::move(kernel)), copies_(std::move(copies)), table_(table) {}

    void prepare() override {
        kernel_->prepare();
        for (Restaging::Copy& copy : copies_) {
            if (copy.before) copy.before->prepare();
            if (copy.after) copy.after->prepare();
        }
    }

    void execute(const Execution& execution) const override {
        void* const* users = execution.call().data;
        void** ours = execution.scratch<void*>(table_);
        std::copy_n(users, execution.problem()->argument_count, ours);
        for (const Restaging::Copy& copy : copies_) {
            ours[copy.slot] = execution.scratch(copy.buffer);
            Reorder::Buffers buffers{users[copy.slot], ours[copy.slot]};
            buffers[buffer::from_scales] = execution.data(scales_of(copy.id));
            buffers[buffer::from_zero_points] = execution.data(zero_points_of(copy.id));
            if (copy.before) copy.before->run(execution, buffers);
        }
        plugdnn_execution call = execution.call();
        call.data = ours;
        kernel_->execute(Execution(execution.problem(), call));
        for (const Restaging::Copy& copy : copies_)
            if (copy.after) (*copy.after)(execution, ours[copy.slot], users[copy.slot]);
    }

private:
    Outcome kernel_;
    std::vector<Restaging::Copy> copies_;
    ScratchSlot table_;
};

} // namespace

void Restaging::require(int id, const Tensor& layout, bool dequantizes) {
    const ProblemView original = planner_.problem();
    const int slot = original.slot(id);
    const Argument& argument = original.arguments()[slot];
    const Tensor& given = *argument.tensor;
    if (is_any(given)) planner_.choose_layout(id, with_type(layout, given.type));
    if (!dequantizes && given.type == layout.type && same_layout(given, layout)) return;

    Copy& copy = copies_.emplace_back(Copy{slot, planner_.book_scratch(byte_span(layout)), id});
    const auto find = [&](int operand) {
        return dequantizes && original.has(operand) ? &original[operand] : nullptr;
    };
    ReorderOptions options;
    options.operands[buffer::from_scales] = find(scales_of(id));
    options.operands[buffer::from_zero_points] = find(zero_points_of(id));
    const auto plan = [&](std::optional<Reorder>& reorder, const Tensor& from, const Tensor& to) {
        reorder = Reorder::plan(machine_, from, to, options);
        failed_ |= !reorder;
        if (reorder) seconds_ += reorder->seconds() / workers_for(reorder->seconds(), planner_.threads());
    };
    const bool is_summed = id == DNNL_ARG_DST && original.has_feature(plugdnn_feature_sum);
    if (argument.access & plugdnn_read || is_summed) plan(copy.before, given, layout);
    if (argument.access & plugdnn_write) plan(copy.after, layout, given);

    if (arguments_.empty()) {
        arguments_.assign(original.arguments().begin(), original.arguments().end());
        problem_ = *original;
        problem_.arguments = arguments_.data();
    }
    arguments_[slot].tensor = &layouts_.emplace_back(layout);
}

Outcome Restaging::around(Outcome kernel) {
    if (failed_) return planner_.decline("cannot copy a tensor of this layout and type");
    if (!kernel || copies_.empty()) return kernel;
    return std::make_unique<Restaged>(std::move(kernel), std::move(copies_),
                                      planner_.book_scratch(arguments_.size() * sizeof(void*)));
}

} // namespace plugdnn::jit

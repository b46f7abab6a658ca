#include "compose/subproblem.hpp"

namespace plugdnn::jit {

void Subproblem::set_post_ops(std::span<const PostOp> post_ops) {
    post_ops_.assign(post_ops.begin(), post_ops.end());
    problem_.post_ops = post_ops_.data();
    problem_.post_op_count = post_ops_.size();
    problem_.features &= ~(features::post_ops | plugdnn_feature_depthwise);
    for (const PostOp& op : post_ops)
        problem_.features |= op.kind == dnnl_sum       ? plugdnn_feature_sum
                             : op.kind == dnnl_eltwise ? plugdnn_feature_eltwise
                             : op.kind == dnnl_binary  ? plugdnn_feature_binary
                                                       : plugdnn_feature_prelu;
}

void Subproblem::take(int id, int from) {
    if (!whole_.has(from)) return;
    const Argument& argument = whole_.arguments()[whole_.slot(from)];
    arguments_.push_back({id, argument.access, argument.tensor});
    origins_.push_back({whole_.slot(from), 0, 0});
}

void Subproblem::take_view(int id, int from, const Tensor& view, Dim offset, Dim turn_stride) {
    take(id, from);
    arguments_.back().tensor = &tensors_.emplace_back(view);
    origins_.back() = {whole_.slot(from), offset, turn_stride};
}

void Subproblem::take_scratch(int id, const Tensor& tensor, ScratchSlot buffer, bool is_output) {
    arguments_.push_back({id, is_output ? plugdnn_write : plugdnn_read, &tensors_.emplace_back(tensor)});
    origins_.push_back({-1, Dim(buffer.offset), 0});
}

bool Subproblem::plan(const Planner& planner, const Plan& implementation) {
    problem_.arguments = arguments_.data();
    problem_.argument_count = arguments_.size();
    plugdnn_plan plan = planner.plan();
    plan.problem = &problem_;
    plan.seconds = 0;
    table_ = Planner(plan).book_scratch(arguments_.size() * sizeof(void*));
    kernel_ = implementation(Planner(plan));
    scratch_bytes_ = plan.scratch_size - planner.plan().scratch_size;
    seconds_ = plan.seconds;
    return kernel_ != nullptr;
}

void Subproblem::run(const Execution& execution, Dim turn) const {
    void** data = execution.scratch<void*>(table_);
    for (size_t row = 0; row < origins_.size(); ++row) {
        const auto [slot, offset, turn_stride] = origins_[row];
        void* start = slot < 0 ? execution.call().scratch : execution.call().data[slot];
        data[row] = static_cast<std::byte*>(start) + offset + turn * turn_stride;
    }
    plugdnn_execution call = execution.call();
    call.data = data;
    kernel_->execute(Execution(problem_, call));
}

} // namespace plugdnn::jit

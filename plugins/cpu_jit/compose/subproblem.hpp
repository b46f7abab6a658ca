// A problem that a kernel plans and runs as a part of its own. Its arguments are views of the whole
// problem's, or lie in scratch memory.
#pragma once

#include <functional>
#include <list>
#include <plugdnn/sdk/planner.hpp>
#include <vector>

namespace plugdnn::jit {

class Subproblem {
public:
    using Plan = std::function<Outcome(const Planner&)>;

    // It starts as the whole problem without its arguments.
    explicit Subproblem(ProblemView whole) : whole_(whole), problem_(*whole) {}
    Subproblem(const Subproblem&) = delete;

    plugdnn_problem& problem() { return problem_; }
    // Copies them, and sets the features to match.
    void set_post_ops(std::span<const PostOp> post_ops);

    // Makes the whole problem's argument `from`, if it has one, argument `id`. The tensor is shared, so a
    // plan may choose its layout.
    void take(int id, int from);
    // The same for a part that starts `offset` bytes into it, and `turn_stride` further at each turn.
    void take_view(int id, int from, const Tensor& view, Dim offset, Dim turn_stride = 0);
    void take_scratch(int id, const Tensor& tensor, ScratchSlot buffer, bool is_output);

    // Plans it with scratch memory that starts where the planner's ends, but books none: subproblems that
    // take turns can share theirs. False if it is declined.
    bool plan(const Planner& planner, const Plan& implementation);
    size_t scratch_bytes() const { return scratch_bytes_; }
    double seconds() const { return seconds_; }

    void prepare() { kernel_->prepare(); }
    void run(const Execution& execution, Dim turn = 0) const;

private:
    struct Origin {
        int slot; // in the whole problem, or -1 for scratch memory
        Dim offset, turn_stride;
    };

    ProblemView whole_;
    plugdnn_problem problem_;
    std::vector<Argument> arguments_;
    std::vector<PostOp> post_ops_;
    std::vector<Origin> origins_;
    std::list<Tensor> tensors_;
    ScratchSlot table_;
    size_t scratch_bytes_ = 0;
    double seconds_ = 0;
    Outcome kernel_;
};

} // namespace plugdnn::jit

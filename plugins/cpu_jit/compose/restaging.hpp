// Gives a kernel the layouts that it wants. Where the user left the choice open, it is made; where the user
// chose otherwise, the tensor is copied through scratch memory before or after the kernel runs.
#pragma once

#include <list>
#include <plugdnn/sdk/planner.hpp>

#include "reorder/copies.hpp"

namespace plugdnn::jit {

class Restaging {
public:
    Restaging(const Planner& planner, const Machine& machine) : planner_(planner), machine_(machine) {}
    Restaging(const Restaging&) = delete;
    Restaging& operator=(const Restaging&) = delete;

    // `layout` has the argument's shape, and may have another type. With `dequantizes`, the copy of an input
    // has the input's scales and zero points applied.
    void require(int id, const Tensor& layout, bool dequantizes = false);

    // Repeats each element along the last axis of an input, so that it has `size` of them, in this type.
    void spread(int id, Dim size, DataType type);

    // The problem as the kernel will see it.
    ProblemView problem() const { return arguments_.empty() ? planner_.problem() : ProblemView(problem_); }
    double seconds() const { return before_.seconds() + after_.seconds(); }
    // The kernel with the copies around it.
    Outcome around(Outcome kernel);

private:
    void replace(int slot, const Tensor& layout, Home home);

    const Planner& planner_;
    Machine machine_;
    plugdnn_problem problem_{};
    std::vector<Argument> arguments_;
    std::list<Tensor> layouts_;
    Copies before_, after_;
    std::vector<Home> homes_; // by row
    bool failed_ = false;
};

// Has `plan` take the problem as it is once `require(restaging)` has asked for copies. It may restage
// further.
template <class Plan, class Require>
Outcome plan_on_copies(const Planner& planner, const Machine& machine, const Plan& plan,
                       const Require& require) {
    plugdnn_plan draft = planner.plan();
    const Planner inner(draft);
    Restaging copies(inner, machine);
    require(copies);
    draft.problem = &*copies.problem();
    Outcome kernel = copies.around(plan(inner, machine));
    if (!kernel) return nullptr;
    planner.book_scratch(draft.scratch_size - planner.plan().scratch_size);
    planner.estimate_seconds(draft.seconds + copies.seconds());
    return kernel;
}

} // namespace plugdnn::jit

// Makes one kernel of steps that run one after another. Its subproblems share their scratch memory.
#pragma once

#include "compose/subproblem.hpp"

namespace plugdnn::jit {

class Sequence {
public:
    explicit Sequence(const Planner& planner) : planner_(planner) {}

    // A step that was planned on the whole problem, or null if that was declined.
    void add(Outcome kernel) { steps_.push_back({std::move(kernel)}); }
    // A step that is yet to be given its arguments.
    Subproblem& add(Subproblem::Plan implementation) {
        auto part = std::make_unique<Subproblem>(planner_.problem());
        return *steps_.emplace_back(Step{nullptr, std::move(part), std::move(implementation)}).part;
    }

    // Plans the subproblems, and adds their time to the estimate. The whole sequence runs once for each of
    // `turns`. Null if a step is declined.
    Outcome plan(Dim turns = 1);

    struct Step {
        Outcome kernel;
        std::unique_ptr<Subproblem> part;
        Subproblem::Plan implementation;
    };

private:
    const Planner& planner_;
    std::vector<Step> steps_;
};

} // namespace plugdnn::jit

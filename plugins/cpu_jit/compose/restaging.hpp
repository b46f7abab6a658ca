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

} // namespace plugdnn::jit

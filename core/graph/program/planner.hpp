// Turns a primitive node into a planned problem, and so decides the layouts of its tensors.
#pragma once

#include "graph/program/constants.hpp"
#include "graph/program/layouts.hpp"

namespace plugdnn::core::graph {

struct Planner {
    const Assembler& assembler;
    Store& store;
    bool allows_winograd;
    mutable std::unordered_map<std::string, int> weights_met{};

    // `inputs` has the place of each of the node's. `wish` is for its first result, and may be null. The plan
    // may want an input in another layout than it has.
    PrimitiveDesc plan(const Node& node, std::span<const Place> inputs, const Wish* wish) const;
    // The same with a sum in the place of a post-op that adds, if the implementation takes that.
    std::optional<PrimitiveDesc> adding_in_place(const PrimitiveDesc& planned, size_t post_op) const;

private:
    Problem problem_of(const Node& node, std::span<const Place> inputs) const;
    PrimitiveDesc plan_convolution(const Problem& problem, const Node& node, const Wish* wish) const;
    PrimitiveDesc with_shared_weights(PrimitiveDesc planned) const;
    double seconds_to_copy(const Tensor& from, const Tensor& to) const;
};

} // namespace plugdnn::core::graph

// Matmul and reorder with tensors of several buffers: CSR and COO, packed, and grouped.
#pragma once

#include <plugdnn/sdk/encodings.hpp>

#include "compose/scratch_limit.hpp"

namespace plugdnn::jit {

Outcome plan_sparse_matmul(const Planner& planner, const Machine& machine);
Outcome plan_encoding_reorder(const Planner& planner, const Machine& machine);

// These two are made of dense products.
Outcome plan_packed_matmul(Implementation dense, const Planner& planner, const Machine& machine);
Outcome plan_grouped_matmul(Implementation dense, const Planner& planner, const Machine& machine);

// The scratch limit of each comes on top of what is booked already.
template <auto plan, Implementation dense>
Outcome made_of(const Planner& planner, const Machine& machine) {
    const Implementation step = [](const Planner& inner, const Machine& own) {
        return plan_within(inner.plan().scratch_size + scratch_limit(inner.problem(), own.cores), dense,
                           inner, own);
    };
    return plan(step, planner, machine);
}

} // namespace plugdnn::jit

// Matmul, every pass of inner product, and the public ukernel, on the batch-reduce GEMM.
#pragma once

#include <plugdnn/sdk/planner.hpp>

#include "machine/machine.hpp"

namespace plugdnn::jit {

inline constexpr uint32_t product_features = features::post_ops | features::quantization;

Outcome plan_matmul(const Planner& planner, const Machine& machine);
Outcome plan_dynamically_scaled(const Planner& planner, const Machine& machine);
Outcome plan_ukernel(const Planner& planner, const Machine& machine);

} // namespace plugdnn::jit

// The activation functions and their derivatives, written once for eltwise, post-ops and RNN gates.
//
// All keep a NaN and reach their limits; docs/cpu-jit.md has their error bounds. None needs more than five
// spare vector registers, and only pow more than four. Given more, they run several vectors in lockstep,
// which is much faster: pass all the vectors that there are.
#pragma once

#include "math/bundle.hpp"

namespace plugdnn::jit {

bool is_activation(dnnl_alg_kind_t algorithm);
// Whether it takes only a few instructions and two spare registers, so that it is worth unrolling.
bool is_light_activation(dnnl_alg_kind_t algorithm);

Bundle activate(dnnl_alg_kind_t algorithm, float alpha, float beta, Bundle x);
Vec activate(dnnl_alg_kind_t algorithm, float alpha, float beta, Vec x);
// Replaces each value, in a register that may be another than it had.
void activate(dnnl_alg_kind_t algorithm, float alpha, float beta, std::span<Vec> values);

// The derivative at x, which is the function's result for the algorithms named `use_dst_for_bwd`.
Bundle activation_slope(dnnl_alg_kind_t algorithm, float alpha, float beta, Bundle x);

inline Vec tanh(Vec x) { return activate(dnnl_eltwise_tanh, 0, 0, std::move(x)); }

} // namespace plugdnn::jit

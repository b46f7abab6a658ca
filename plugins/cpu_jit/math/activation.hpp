// The activation functions, written once for eltwise, post-ops and RNN gates.
#pragma once

#include "vector/vec.hpp"

namespace plugdnn::jit {

bool is_activation(dnnl_alg_kind_t algorithm);
// Whether it takes only a few instructions and two spare registers, so that it is worth unrolling.
bool is_light_activation(dnnl_alg_kind_t algorithm);
Vec activate(dnnl_alg_kind_t algorithm, float alpha, float beta, Vec x);

} // namespace plugdnn::jit

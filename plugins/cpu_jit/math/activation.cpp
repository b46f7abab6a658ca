#include "math/activation.hpp"

namespace plugdnn::jit {

bool is_activation(dnnl_alg_kind_t algorithm) { return is_light_activation(algorithm); }

bool is_light_activation(dnnl_alg_kind_t algorithm) {
    return is_one_of(algorithm, dnnl_eltwise_relu, dnnl_eltwise_linear);
}

Vec activate(dnnl_alg_kind_t algorithm, float alpha, float beta, Vec x) {
    if (algorithm == dnnl_eltwise_linear) return fma(std::move(x), alpha, beta);
    if (alpha == 0) return max(0.f, std::move(x));
    return select(x > 0.f, x, x * alpha);
}

} // namespace plugdnn::jit

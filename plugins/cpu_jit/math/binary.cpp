#include "math/binary.hpp"

namespace plugdnn::jit {

Vec combine(dnnl_alg_kind_t algorithm, Operand a, Operand b) {
    switch (algorithm) {
        case dnnl_binary_add: return std::move(a) + std::move(b);
        case dnnl_binary_sub: return std::move(a) - std::move(b);
        case dnnl_binary_mul: return std::move(a) * std::move(b);
        case dnnl_binary_div: return std::move(a) / std::move(b);
        case dnnl_binary_max: return max_keeping_nan(std::move(a), std::move(b));
        case dnnl_binary_min: return min_keeping_nan(std::move(a), std::move(b));
        case dnnl_binary_ge: return keep(std::move(a) >= std::move(b), 1.f);
        case dnnl_binary_gt: return keep(std::move(a) > std::move(b), 1.f);
        case dnnl_binary_le: return keep(std::move(a) <= std::move(b), 1.f);
        case dnnl_binary_lt: return keep(std::move(a) < std::move(b), 1.f);
        case dnnl_binary_eq: return keep(std::move(a) == std::move(b), 1.f);
        default: return keep(std::move(a) != std::move(b), 1.f);
    }
}

Vec combine_s32(dnnl_alg_kind_t algorithm, Operand a, Operand b) {
    switch (algorithm) {
        case dnnl_binary_add: return add_s32(std::move(a), std::move(b));
        case dnnl_binary_sub: return subtract_s32(std::move(a), std::move(b));
        case dnnl_binary_mul: return multiply_s32(std::move(a), std::move(b));
        case dnnl_binary_max: return max_s32(std::move(a), std::move(b));
        case dnnl_binary_min: return min_s32(std::move(a), std::move(b));
        case dnnl_binary_ge: return select(greater_s32(std::move(b), std::move(a)), 0.f, 1.f);
        case dnnl_binary_gt: return keep(greater_s32(std::move(a), std::move(b)), 1.f);
        case dnnl_binary_le: return select(greater_s32(std::move(a), std::move(b)), 0.f, 1.f);
        case dnnl_binary_lt: return keep(greater_s32(std::move(b), std::move(a)), 1.f);
        case dnnl_binary_eq: return keep(equal_s32(std::move(a), std::move(b)), 1.f);
        default: return select(equal_s32(std::move(a), std::move(b)), 0.f, 1.f);
    }
}

} // namespace plugdnn::jit

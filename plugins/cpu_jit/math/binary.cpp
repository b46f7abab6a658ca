#include "math/binary.hpp"

namespace plugdnn::jit {
namespace {

// `wrapped`, or where `overflow` is negative, the limit on the side that the sign of `side` gives.
Vec saturated(Vec wrapped, Vec overflow, const Operand& side) {
    overflow = shift_right_signed(overflow, 31);
    return select_bits(std::move(overflow), shift_right_signed(side, 31) ^ bits(INT32_MAX),
                       std::move(wrapped));
}

} // namespace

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
        case dnnl_binary_add: {
            Vec sum = add_s32(a, b);
            Vec overflow = and_not(a ^ sum, a ^ std::move(b));
            return saturated(std::move(sum), std::move(overflow), a);
        }
        case dnnl_binary_sub: {
            Vec difference = subtract_s32(a, b);
            Vec overflow = (a ^ difference) & (a ^ std::move(b));
            return saturated(std::move(difference), std::move(overflow), a);
        }
        case dnnl_binary_mul: {
            // A product that has wrapped around lies far from its estimate.
            Vec product = multiply_s32(a, b);
            const Vec estimate = to_f32(std::move(a)) * to_f32(std::move(b));
            Vec overflow = 0x1p30f - abs(to_f32(product) - estimate);
            return saturated(std::move(product), std::move(overflow), estimate);
        }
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

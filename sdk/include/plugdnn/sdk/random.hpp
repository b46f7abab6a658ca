// Dropout and stochastic rounding. Each element's random number depends only on the seed and on its place in
// row-major order, so every plugin, layout and thread count gets the same.
#pragma once

#include <plugdnn/randomness.h>

#include <cmath>
#include <plugdnn/sdk/kernel.hpp>

namespace plugdnn {

namespace features {
inline constexpr uint32_t randomness = plugdnn_feature_dropout | plugdnn_feature_stochastic_rounding;
}

// Philox4x32-10, of Salmon, Moraes, Dror and Shaw (2011).
namespace philox {

using Words = std::array<uint32_t, 4>;
inline constexpr int rounds = 10;
inline constexpr uint32_t multipliers[] = {0xD2511F53, 0xCD9E8D57}, key_steps[] = {0x9E3779B9, 0xBB67AE85};

constexpr Words encrypt(Words x, uint64_t seed) {
    auto low = uint32_t(seed), high = uint32_t(seed >> 32);
    for (int round = 0; round < rounds; ++round, low += key_steps[0], high += key_steps[1]) {
        const uint64_t first = uint64_t{x[0]} * multipliers[0], second = uint64_t{x[2]} * multipliers[1];
        x = {uint32_t(second >> 32) ^ x[1] ^ low, uint32_t(second), uint32_t(first >> 32) ^ x[3] ^ high,
             uint32_t(first)};
    }
    return x;
}

} // namespace philox

struct RandomStream {
    // A block of elements takes this many counters: first their first words, then their second, and so on.
    static constexpr int counters = 16, block = 4 * counters;

    uint64_t seed = 0, offset = 0; // Philox's key, and the upper half of its counter.

    // A multiple of 2^-24 within [0, 1).
    constexpr float operator[](Dim position) const {
        const uint64_t counter = position / block * counters + position % counters;
        const philox::Words words = philox::encrypt(
            {uint32_t(counter), uint32_t(counter >> 32), uint32_t(offset), uint32_t(offset >> 32)}, seed);
        return float(words[position % block / counters] >> 8) * 0x1p-24F;
    }
};

// A seed or an offset of s32 or s64, or zero if the call has none.
inline uint64_t integer_argument(const Execution& execution, int id) {
    if (!execution.problem().has(id)) return 0;
    return execution.problem()[id].type == dnnl_s64 ? *execution.data<int64_t>(id)
                                                    : *execution.data<int32_t>(id);
}

// Of a call on the CPU with `plugdnn_feature_dropout`.
struct Dropout {
    explicit Dropout(const Execution& execution)
        : stream{integer_argument(execution, DNNL_ARG_ATTR_DROPOUT_SEED),
                 integer_argument(execution, DNNL_ARG_ATTR_DROPOUT_OFFSET)},
          probability(std::clamp(*execution.data<float>(DNNL_ARG_ATTR_DROPOUT_PROBABILITY), 0.F, 1.F)) {}

    bool keeps(Dim position) const { return stream[position] >= probability; }
    float factor() const { return probability == 1 ? 0 : 1 / (1 - probability); }

    RandomStream stream;
    float probability;
};

// The one output that `plugdnn_feature_stochastic_rounding` applies to.
constexpr int rounded_argument(dnnl_prop_kind_t propagation) {
    if (propagation == dnnl_backward_weights) return DNNL_ARG_DIFF_WEIGHTS;
    return is_backward(propagation) ? DNNL_ARG_DIFF_SRC : DNNL_ARG_DST;
}

// Its offset keeps it apart from a dropout's that has the same seed.
inline RandomStream rounding_stream(const Execution& execution) {
    return {integer_argument(execution, DNNL_ARG_ATTR_ROUNDING_SEED), ~uint64_t{0}};
}

// The exponent below which a floating-point type's steps shrink no further.
constexpr int least_exponent(DataType type) { return 2 - (1 << (traits_of(type).exponent_bits - 1)); }

// One of the two neighbours of `value` in `type`. The nearer is the likelier, so that the mean is `value`.
inline double round_stochastically(double value, DataType type, float random) {
    if (!std::isfinite(value)) return value;
    const double step =
        std::ldexp(1.0, std::max(std::ilogb(value), least_exponent(type)) - traits_of(type).fraction_bits);
    const double below = std::floor(value / step);
    return (below + (value / step - below > random ? 1 : 0)) * step;
}

} // namespace plugdnn

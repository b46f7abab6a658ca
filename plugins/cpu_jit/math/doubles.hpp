// Arithmetic in double precision, for the integers that f32 lanes would round.
//
// It is rare, so it is compiled and not generated: each operation is one vectorized loop over a line of
// values, which stays in the first cache until the next.
#pragma once

#include <plugdnn/sdk/problem.hpp>
#include <span>

#include "machine/isa.hpp"

namespace plugdnn::jit {

// Whether a problem other than a product has s32 values that neither f32 lanes nor s32 lanes would keep
// exact.
bool needs_doubles(ProblemView problem);

// Runs `loops`, compiled for this instruction set.
template <class Loops>
[[gnu::target("avx2,fma"), gnu::flatten]] void on_eight_lanes(const Loops& loops) {
    loops();
}
template <class Loops>
[[gnu::target("avx512f,avx512vl,avx512dq,avx512bw,fma"), gnu::flatten]] void on_sixteen_lanes(
    const Loops& loops) {
    loops();
}
template <class Loops>
void vectorized(Isa isa, const Loops& loops) {
    isa.lanes == 16 ? on_sixteen_lanes(loops) : on_eight_lanes(loops);
}

// Operations on lines of one length. A result may overwrite an operand.
struct Lines {
    Isa isa;
    Dim length;

    // Elements lie `stride` bytes apart, but four-bit ones side by side. Stores round and saturate as usual.
    void load(DataType type, const std::byte* from, Dim stride, double* values) const;
    void store(DataType type, std::byte* to, Dim stride, const double* values) const;

    void combine(dnnl_alg_kind_t algorithm, const double* a, const double* b, double* results) const;
    void multiply_add(double sign, const double* a, const double* b, const double* c, double* results) const;
    void if_positive(const double* x, const double* yes, const double* no, double* results) const;
    void if_nonzero(const double* x, const double* yes, const double* no, double* results) const;
    void activate(dnnl_alg_kind_t algorithm, float alpha, float beta, const double* x, double* results) const;
    void take_slope(dnnl_alg_kind_t algorithm, float alpha, float beta, const double* x,
                    double* results) const;
    // Combines all values, which it overwrites.
    double reduce(dnnl_alg_kind_t algorithm, double* values) const;
};

} // namespace plugdnn::jit

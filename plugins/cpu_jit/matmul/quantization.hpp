// Where each scale and zero point of a product's inputs is applied.
//
// The epilogue takes scales that are the same for every term of a sum. The kernel takes weights that are
// quantized by column and by groups of depth, and with integer sums also one zero point of the source, and
// its scales by row and group. An input with any other quantization is first turned into f32, or bf16 if that
// is exact.
#pragma once

#include <optional>
#include <plugdnn/sdk/problem.hpp>

#include "gemm/problem.hpp"

namespace plugdnn::jit {

struct InputQuantization {
    bool dequantizes_a = false, dequantizes_b = false;
    unsigned epilogue_parts = 0; // see Epilogue::Parts
};

// Gives `gemm`, which has the inputs' types, what the kernel is to apply. Empty if an exact integer result
// would have to pass through f32.
std::optional<InputQuantization> assign_quantization(Isa isa, ProblemView problem, GemmProblem& gemm);

} // namespace plugdnn::jit

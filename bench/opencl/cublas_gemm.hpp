// cuBLAS's f32 product without TF32, as the measure of what an NVIDIA GPU can do.
#pragma once

#include <optional>
#include <string>

// Seconds per product of two square matrices. Empty unless CUDA has a device of this name.
std::optional<double> time_cublas_gemm(const std::string& device_name, int size, int calls);

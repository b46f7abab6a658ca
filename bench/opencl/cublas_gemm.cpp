#include "cublas_gemm.hpp"

#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <chrono>
#include <memory>
#include <stdexcept>
#include <vector>

namespace {

// Both libraries call success zero.
void check(int status) {
    if (status != 0) throw std::runtime_error("CUDA failed with status " + std::to_string(status));
}

bool select_device(const std::string& name) {
    int count = 0;
    if (cudaGetDeviceCount(&count) != cudaSuccess) return false;
    for (int index = 0; index < count; ++index) {
        cudaDeviceProp properties{};
        check(cudaGetDeviceProperties(&properties, index));
        if (name == properties.name) return cudaSetDevice(index) == cudaSuccess;
    }
    return false;
}

} // namespace

std::optional<double> time_cublas_gemm(const std::string& device_name, int size, int calls) {
    if (!select_device(device_name)) return std::nullopt;
    const size_t elements = size_t(size) * size;
    std::vector<float> values(3 * elements);
    for (size_t position = 0; position < values.size(); ++position)
        values[position] = float(position % 97) / 97;
    void* memory = nullptr;
    check(cudaMalloc(&memory, values.size() * sizeof(float)));
    const std::unique_ptr<float, decltype(&cudaFree)> matrices(static_cast<float*>(memory), cudaFree);
    check(cudaMemcpy(memory, values.data(), values.size() * sizeof(float), cudaMemcpyHostToDevice));
    cublasHandle_t handle = nullptr;
    check(cublasCreate(&handle));
    const std::unique_ptr<cublasContext, decltype(&cublasDestroy)> owner(handle, cublasDestroy);
    check(cublasSetMathMode(handle, CUBLAS_DEFAULT_MATH));

    const auto multiply = [&](int times) {
        const float one = 1, zero = 0;
        float* a = matrices.get();
        for (int call = 0; call < times; ++call)
            check(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, size, size, size, &one, a, size, a + elements,
                              size, &zero, a + 2 * elements, size));
        check(cudaDeviceSynchronize());
    };
    multiply(1);
    const auto start = std::chrono::steady_clock::now();
    multiply(calls);
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
}

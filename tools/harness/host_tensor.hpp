// A tensor's values in logical order, whatever layout and engine they came from or are meant for.
#pragma once

#include <oneapi/dnnl/dnnl.hpp>
#include <plugdnn/sdk/layout.hpp>
#include <plugdnn/sdk/values.hpp>
#include <vector>

namespace plugdnn::harness {

class HostTensor {
public:
    // Zeros of the model's shape and type.
    explicit HostTensor(const Tensor& model)
        : tensor_(row_major(model)), bytes_(bytes_of(model.type, volume(model))) {}

    const Tensor& tensor() const { return tensor_; }
    Dim size() const { return volume(tensor_); }
    std::span<std::byte> bytes() { return bytes_; }
    std::span<const std::byte> bytes() const { return bytes_; }

    double operator[](Dim position) const { return load_value(bytes_.data(), tensor_.type, position); }
    void set(Dim position, double value) { store_value(bytes_.data(), tensor_.type, position, value); }

private:
    Tensor tensor_;
    std::vector<std::byte> bytes_;
};

// `layout` is the memory's row in its problem's argument table. Gaps and padding keep what they hold.
void upload(const HostTensor& values, const Tensor& layout, const dnnl::memory& memory);
HostTensor download(const Tensor& layout, const dnnl::memory& memory);

} // namespace plugdnn::harness

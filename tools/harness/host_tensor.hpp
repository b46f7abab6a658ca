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

// A memory's bytes, readable and writable on the host for as long as this lasts.
class Mapping {
public:
    explicit Mapping(dnnl::memory memory)
        : memory_(std::move(memory)), handle_(memory_.get()), data_(memory_.map_data<std::byte>()) {}
    Mapping(const Mapping&) = delete;
    Mapping& operator=(const Mapping&) = delete;
    ~Mapping() { dnnl_memory_unmap_data(handle_, data_); }

    // From the first element on.
    std::span<std::byte> bytes() const;

private:
    dnnl::memory memory_;
    dnnl_memory_t handle_;
    std::byte* data_;
};

// What stands in bytes that nothing may read: NaN in every floating-point type.
inline constexpr std::byte poison{0xff};

dnnl::memory::desc row_major_desc(const Tensor& model);

// `layout` is the memory's row in its problem's argument table. Padding becomes zero, and gaps poison.
// CSR and COO are given their entries alone, and like packed memory they are read back as whole matrices.
void upload(const HostTensor& values, const Tensor& layout, const dnnl::memory& memory);
HostTensor download(const Tensor& layout, const dnnl::memory& memory);

// The same, between a blocked layout's bytes and the host, touching nothing but the elements.
void scatter(const HostTensor& values, const Tensor& layout, std::byte* data);
HostTensor gather(const Tensor& layout, const std::byte* data);

} // namespace plugdnn::harness

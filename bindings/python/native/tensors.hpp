// Reads a Python tensor's address and layout through DLPack's exchange table, with no copy and no link to
// the library that made it.
#pragma once

#include <nanobind/nanobind.h>
#include <oneapi/dnnl/dnnl_types.h>

#include <cstdint>
#include <span>

namespace plugdnn::python {

// Valid while the tensor lives unchanged.
struct TensorView {
    void* data;
    dnnl_data_type_t type; // Undefined if partitions never read it.
    std::span<const int64_t> sizes;
    std::span<const int64_t> strides;
    int64_t bytes; // From its first element to the end of its last.
};

class TensorReader {
public:
    explicit TensorReader(const nanobind::capsule& exchange_table);

    TensorView read(nanobind::handle tensor) const;

private:
    struct Table;
    const Table* table_;
};

} // namespace plugdnn::python

// Running a partition on the gpu engine, for tensors that lie on the host.
#pragma once

#include <oneapi/dnnl/dnnl.hpp>
#include <plugdnn/graph.hpp>
#include <span>

#include "tensors.hpp"

namespace plugdnn::python {

// Throws if there is none.
const dnnl::engine& gpu();

// The device's copy of a buffer that is filled from its start, and whose bytes never change once they count.
class Mirror {
public:
    // The bytes before `begin` count, and the next write fills those up to `end`.
    void grow(int64_t begin, int64_t end) {
        begin_ = begin;
        end_ = end;
    }

    // Sends what counts and is not there yet.
    const dnnl::memory& update(const TensorView& buffer, bool will_be_written);
    // Fetches what was written.
    void read_back(const TensorView& buffer);

private:
    dnnl::memory on_device_;
    int64_t shared_ = 0; // The bytes that both sides have.
    int64_t begin_ = 0, end_ = 0;
};

struct HostTensor {
    TensorView view;
    Mirror* mirror; // Null if it has none.
};

// `constants` are the first inputs, which the library reads on the host. Copies the others to the device, and
// the outputs back.
void execute_on_gpu(const dnnl::graph::compiled_partition& compiled, std::vector<void*> constants,
                    std::span<const HostTensor> inputs, std::span<const HostTensor> outputs, double* seconds);

} // namespace plugdnn::python

// Running a partition on the gpu engine, for tensors that lie on the host.
#pragma once

#include <map>
#include <memory>
#include <oneapi/dnnl/dnnl.hpp>
#include <plugdnn/graph.hpp>
#include <span>

#include "tensors.hpp"

namespace plugdnn::python {

// Throws if there is none.
const dnnl::engine& gpu();

// One copy on the device of each weight, which lasts while a partition holds it.
class DeviceWeights {
public:
    std::shared_ptr<const dnnl::memory> copy_of(const TensorView& tensor);

private:
    std::map<std::pair<void*, int64_t>, std::weak_ptr<const dnnl::memory>> copies_;
};

// `constants` are device buffers for the first inputs. Copies the others there, and the outputs back.
void execute_on_gpu(const dnnl::graph::compiled_partition& compiled, std::vector<void*> constants,
                    std::span<const TensorView> inputs, std::span<const TensorView> outputs, double* seconds);

} // namespace plugdnn::python

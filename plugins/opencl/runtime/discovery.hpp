// Which OpenCL devices count as gpu engines: the one that PLUGDNN_OPENCL_DEVICE names, or else every
// real GPU and accelerator.
#pragma once

#include <vector>

#include "runtime/opencl.hpp"

namespace plugdnn::opencl {

struct FoundDevice {
    cl_device_id id;
    std::string name;
};

struct Discovery {
    std::vector<FoundDevice> devices;
    std::string why_none;
};

// Looks once, and keeps the answer for as long as the process.
const Discovery& discovery();

} // namespace plugdnn::opencl

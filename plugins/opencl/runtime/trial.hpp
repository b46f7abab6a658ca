// A broken driver may report success and give wrong results. So each device first runs one small kernel.
#pragma once

#include "runtime/device.hpp"

namespace plugdnn::opencl {

// Throws an Error that names the driver and what it gets wrong. A device that has passed is not tried again.
void try_driver(Device& device);

} // namespace plugdnn::opencl

// The gpu engine: devices, queues and buffers, as the table of functions that the core asks for.
#pragma once

#include <plugdnn/plugin.h>

namespace plugdnn::opencl {

extern const plugdnn_device_api device_api;

} // namespace plugdnn::opencl

// Running a plan on a device. A device kernel sees only device buffers, so whatever lies in host memory
// is staged here: the data of an offloaded CPU program, one side of a cross-engine reorder, host scalars.
#pragma once

#include "dispatch/plan.hpp"
#include "runtime/stream.hpp"

namespace plugdnn::core {

struct DeviceArgument {
    void* handle;
    bool on_host;
};

// `arguments` are in the order of the plan's bindings. `scratchpad` is the application's, or null.
// Results bound for host memory are there on return; the rest follow the stream.
void run_on_device(const Plan& plan, Stream& stream, std::span<const DeviceArgument> arguments,
                   void* scratchpad);

} // namespace plugdnn::core

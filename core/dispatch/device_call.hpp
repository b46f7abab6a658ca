// Running a plan on a device. A device kernel sees only device buffers, so whatever lies in host memory
// is staged here: the data of an offloaded CPU program, one side of a cross-engine reorder, host scalars.
#pragma once

#include "dispatch/plan.hpp"
#include "runtime/stream.hpp"

namespace plugdnn::core {

enum class Home : uint8_t {
    device,
    host,
    value, // On the host too, but taken as it is at the call: a host scalar, or what an attribute holds.
};

struct DeviceArgument {
    void* handle;
    Home home;
    size_t start = 0; // The bytes of a device buffer that come before the tensor.
};

// While one lives, this thread's calls wait for the application's events, which may stand for host memory
// being ready. So they read and write host tensors in their turn in the queue, and return at once.
class BehindEvents {
public:
    explicit BehindEvents(bool has_events);
    BehindEvents(const BehindEvents&) = delete;
    BehindEvents& operator=(const BehindEvents&) = delete;
    ~BehindEvents();
};

// `arguments` are in the order of the plan's bindings. `scratchpad` is the application's, or null.
// Unless the call is behind events, it is done with host memory on return. The rest follows the stream.
void run_on_device(const Plan& plan, Stream& stream, std::span<const DeviceArgument> arguments,
                   void* scratchpad);

} // namespace plugdnn::core

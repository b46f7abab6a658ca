#include "dispatch/device_call.hpp"

namespace plugdnn::core {
namespace {

void run_on_queue(const Plan& plan, void* queue, std::span<const DeviceArgument> arguments, void* scratch) {
    Engine& engine = plan.engine();
    const size_t count = arguments.size();
    std::vector<Buffer> staged(count);
    std::vector<void*> data(count);
    std::vector<size_t> offsets(count);
    const auto host_address = [&](size_t slot) {
        return static_cast<std::byte*>(arguments[slot].handle) + plan.bindings()[slot].byte_offset;
    };

    for (size_t slot = 0; slot < count; ++slot) {
        const Plan::Binding& binding = plan.bindings()[slot];
        if (!arguments[slot].on_host) {
            data[slot] = arguments[slot].handle;
            offsets[slot] = binding.byte_offset;
            continue;
        }
        staged[slot] = Buffer(engine, binding.needed_bytes - binding.byte_offset);
        data[slot] = staged[slot].get();
        // An output comes back whole, so what lies in its gaps, or shares its last byte, must go along.
        const Tensor& tensor = *plan.view().arguments()[slot].tensor;
        if ((binding.access & plugdnn_read) || !is_dense(tensor) || bit_width(tensor.type) == 4)
            engine.check(engine.api().write(queue, data[slot], 0, staged[slot].size(), host_address(slot)));
    }

    plan.run({.struct_size = sizeof(plugdnn_execution),
              .data = data.data(),
              .offsets = offsets.data(),
              .scratch = scratch,
              .queue = queue,
              .threads = 1});

    for (size_t slot = 0; slot < count; ++slot)
        if (staged[slot].get() && (plan.bindings()[slot].access & plugdnn_write))
            engine.check(engine.api().read(queue, data[slot], 0, staged[slot].size(), host_address(slot)));
}

} // namespace

void run_on_device(const Plan& plan, Stream& stream, std::span<const DeviceArgument> arguments,
                   void* scratchpad) {
    Engine& engine = plan.engine();
    if (stream.queue) {
        if (!scratchpad && stream.scratch.size() < plan.scratch_size())
            stream.scratch = Buffer(engine, plan.scratch_size());
        return run_on_queue(plan, stream.queue, arguments, scratchpad ? scratchpad : stream.scratch.get());
    }
    const Buffer scratch(engine, plan.scratch_size());
    engine.with_queue([&](void* queue) {
        run_on_queue(plan, queue, arguments, scratch.get());
        engine.check(engine.api().finish(queue));
    });
}

} // namespace plugdnn::core

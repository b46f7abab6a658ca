#include "runtime/trial.hpp"

#include <algorithm>
#include <set>

namespace plugdnn::opencl {
namespace {

using Results = std::array<cl_long, trial_count>;

constexpr cl_long large = (cl_long{1} << 40) + 5, in_table = 11, first_offset = 100, last_offset = 3;
// llvmpipe, in older releases of Mesa, leaves all of a kernel's loops after 65,535 rounds.
constexpr cl_long rounds = 66'000;

// In the order of Trial.
constexpr Results right{in_table + first_offset + last_offset, large * 7 / last_offset, large, 1, rounds};
constexpr std::array<const char*, trial_count> faults{
    "a kernel does not run, or does not get its arguments", "its 64-bit arithmetic is wrong",
    "work-items do not see each other's local memory after a barrier", "it has no infinities or NaN",
    "it ends long loops early"};

Results run_trial(Device& device) {
    ProgramSpec spec{.kernel = "trial", .workers = std::min(device.limits().workers, 16), .buffers = 1};
    std::shared_ptr<const Program> program = device.program(spec);
    if (program->most_workers() < size_t(spec.workers)) {
        spec.workers = 1;
        program = device.program(spec);
    }
    Results results{};
    const BufferHandle table = device.allocate(sizeof in_table, &in_table),
                       written = device.allocate(sizeof results);
    KernelArguments arguments{table.get(), large, rounds, {}, {written.get()}};
    arguments.offsets.s[0] = first_offset;
    arguments.offsets.s[buffer_slots - 1] = last_offset;

    const QueueHandle queue(
        create("clCreateCommandQueue", clCreateCommandQueue, device.context(), device.id(), 0));
    program->enqueue(queue.get(), arguments, 1);
    check(clEnqueueReadBuffer(queue.get(), written.get(), CL_TRUE, 0, sizeof results, results.data(), 0,
                              nullptr, nullptr),
          "clEnqueueReadBuffer");
    return results;
}

std::string fault_of(Device& device) {
    try {
        const Results results = run_trial(device);
        const auto wrong = std::ranges::mismatch(results, right).in1;
        return wrong == results.end() ? "" : faults[wrong - results.begin()];
    } catch (const Error& error) {
        if (error.status() == dnnl_out_of_memory) throw;
        return error.what();
    }
}

} // namespace

void try_driver(Device& device) {
    static std::mutex mutex;
    static auto& passed = *new std::set<cl_device_id>;
    const std::lock_guard lock(mutex);
    if (passed.contains(device.id())) return;
    if (const std::string fault = fault_of(device); !fault.empty())
        throw Error(dnnl_runtime_error,
                    "the OpenCL driver of " + query_text(clGetDeviceInfo, device.id(), CL_DEVICE_NAME) +
                        ", version " + query_text(clGetDeviceInfo, device.id(), CL_DRIVER_VERSION) +
                        ", is broken: " + fault);
    passed.insert(device.id());
}

} // namespace plugdnn::opencl

// A device within a context: its limits, and the programs built for it so far. Every engine and
// primitive on the same pair shares one.
#pragma once

#include <map>
#include <plugdnn/sdk/types.hpp>
#include <string_view>

#include "runtime/program.hpp"
#include "runtime/saved_programs.hpp"
#include "runtime/unified_memory.hpp"

namespace plugdnn::opencl {

struct Limits {
    bool has_vector_registers;
    int vector_lanes; // Floats in a processor's register: 4, 8 or 16.
    int workers;      // The work-group size to use: a power of two, 256 at most.
    Dim compute_units;
    Dim local_memory;
    Dim largest_buffer;
};

// A CPU, as opposed to a GPU, an accelerator or a simulator that claims to be all of them.
bool is_processor(cl_device_id device);

// A processor that gives each work-item whole vector registers. llvmpipe gives each one lane, as a GPU does.
// It also inlines every call, and so takes many seconds to generate a general program's code.
bool has_vector_registers(cl_device_id device);

// Equal for devices that can load each other's cache blobs.
std::string identity_of(cl_device_id device);

class Device {
public:
    static std::shared_ptr<Device> of(cl_device_id device, cl_context context);
    Device(cl_device_id device, cl_context context);

    cl_device_id id() const { return device_; }
    cl_context context() const { return context_.get(); }
    const Limits& limits() const { return limits_; }
    BufferHandle allocate(size_t bytes, const void* contents = nullptr) const;
    const UnifiedMemory& unified_memory() const { return unified_memory_; }

    // Builds each program once. A failed build throws the same Error each time.
    std::shared_ptr<const Program> program(const ProgramSpec& spec);

    std::string save_programs();
    void load_programs(std::string_view blob);

private:
    struct Entry {
        std::shared_ptr<const Program> program;
        std::string binary; // From a cache blob, or from disk.
        std::string failure;
    };

    cl_device_id device_;
    ContextHandle context_;
    Limits limits_;
    UnifiedMemory unified_memory_;
    DiskCache disk_cache_;
    std::mutex programs_mutex_;
    std::map<std::string, Entry> programs_;
};

} // namespace plugdnn::opencl

// A compiled kernel template. Each program holds one kernel, and all kernels take the same arguments.
#pragma once

#include <array>
#include <mutex>

#include "runtime/opencl.hpp"

namespace plugdnn::opencl {

#include "kernels/interface.h"

// All that a program is specialized on. Every distinct value costs a compilation, so no size is here.
struct ProgramSpec {
    std::string kernel;
    int lanes;
    int workers;                // Of a work-group.
    std::string definitions;    // Further lines that go before the source.
    int buffers = buffer_slots; // That the kernel takes. Each adds to the time of a launch.
    bool is_specialized = false;

    void define(const char* name, const std::string& text);
    void define(const char* name, int number) { define(name, std::to_string(number)); }
    std::string preamble() const;
    std::string key() const { return kernel + '\n' + preamble(); }
};

struct KernelArguments {
    cl_mem tables;
    cl_long task;
    cl_long step;
    cl_long16 offsets; // In bytes, one for each buffer.
    std::array<cl_mem, buffer_slots> buffers;
};

// Differs between builds of the plugin whose kernels differ.
size_t kernel_sources_hash();

class Program {
public:
    // Loads `binary` if the driver takes it, and otherwise compiles. A failed build throws
    // `dnnl_unimplemented` with the compiler's log.
    Program(cl_context context, cl_device_id device, ProgramSpec spec, const std::string& binary);

    void enqueue(cl_command_queue queue, const KernelArguments& arguments, size_t groups) const;
    std::string binary() const;
    bool is_loaded() const { return is_loaded_; }
    // The largest work-group that the driver lets this kernel have. It may be less than the spec's.
    size_t most_workers() const { return most_workers_; }

private:
    bool load(cl_context context, const std::string& binary, const std::string& options);
    void compile(cl_context context, const std::string& options);

    cl_device_id device_;
    ProgramSpec spec_;
    ProgramHandle program_;
    KernelHandle kernel_;
    size_t most_workers_ = 0;
    bool is_loaded_ = false;
    mutable std::mutex arguments_mutex_; // A kernel object holds its arguments until it is enqueued.
};

} // namespace plugdnn::opencl

// OpenCL's C API with checked statuses, owned handles and typed queries.
#pragma once

#include <CL/cl.h>

#include <memory>
#include <plugdnn/sdk/host.hpp>
#include <string>

namespace plugdnn::opencl {

// Throws the Error that an application should see, unless `status` is CL_SUCCESS.
void check(cl_int status, const char* call);

// For destructors, which can only log a failure.
void check_release(cl_int status) noexcept;

template <auto release>
struct Releaser {
    void operator()(auto* handle) const { check_release(release(handle)); }
};

using ContextHandle = std::unique_ptr<_cl_context, Releaser<clReleaseContext>>;
using QueueHandle = std::unique_ptr<_cl_command_queue, Releaser<clReleaseCommandQueue>>;
using ProgramHandle = std::unique_ptr<_cl_program, Releaser<clReleaseProgram>>;
using KernelHandle = std::unique_ptr<_cl_kernel, Releaser<clReleaseKernel>>;
using BufferHandle = std::unique_ptr<_cl_mem, Releaser<clReleaseMemObject>>;
using EventHandle = std::unique_ptr<_cl_event, Releaser<clReleaseEvent>>;

// Calls a function that reports its status through its last parameter.
template <class Function, class... Arguments>
auto create(const char* call, Function function, Arguments... arguments) {
    cl_int status = CL_SUCCESS;
    const auto made = function(arguments..., &status);
    check(status, call);
    return made;
}

// One value from a clGet...Info function.
template <class Value, class Function, class... Arguments>
Value query(Function function, Arguments... arguments) {
    Value value[1]{};
    check(function(arguments..., sizeof value, value, nullptr), "a query");
    return value[0];
}

// A string or vector from a clGet...Info function.
template <class List, class Function, class... Arguments>
List query_list(Function function, Arguments... arguments) {
    size_t bytes = 0;
    check(function(arguments..., 0, nullptr, &bytes), "a query");
    List list(bytes / sizeof(typename List::value_type[1]), {});
    check(function(arguments..., bytes, list.data(), nullptr), "a query");
    return list;
}

template <class Function, class... Arguments>
std::string query_text(Function function, Arguments... arguments) {
    const auto text = query_list<std::string>(function, arguments...);
    return text.substr(0, text.find('\0'));
}

} // namespace plugdnn::opencl

#include "runtime/opencl.hpp"

#include <plugdnn/sdk/types.hpp>

namespace plugdnn::opencl {

void check(cl_int status, const char* call) {
    if (status == CL_SUCCESS) return;
    const std::string failure = std::string(call) + " failed with OpenCL status " + std::to_string(status);
    if (is_one_of(status, CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, CL_INVALID_BUFFER_SIZE))
        throw Error(dnnl_out_of_memory, failure + ": out of memory");
    if (is_one_of(status, CL_INVALID_DEVICE, CL_INVALID_CONTEXT, CL_INVALID_COMMAND_QUEUE,
                  CL_INVALID_MEM_OBJECT, CL_INVALID_EVENT, CL_INVALID_EVENT_WAIT_LIST))
        throw Error(dnnl_invalid_arguments, failure + ": a handle is invalid or belongs to another context");
    throw Error(dnnl_runtime_error, failure);
}

void check_release(cl_int status) noexcept {
    if (status != CL_SUCCESS) host().log(plugdnn_log_warn, "releasing an OpenCL object failed");
}

} // namespace plugdnn::opencl

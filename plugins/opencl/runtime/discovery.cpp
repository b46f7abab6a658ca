#include "runtime/discovery.hpp"

#include <CL/cl_ext.h>

#include <cstdlib>
#include <cstring>

#include "runtime/device.hpp"

namespace plugdnn::opencl {
namespace {

// The handles that clGetPlatformIDs or clGetDeviceIDs lists.
template <class Handle, class Function, class... Arguments>
std::vector<Handle> list_handles(const char* call, Function function, Arguments... arguments) {
    cl_uint count = 0;
    const cl_int status = function(arguments..., 0, nullptr, &count);
    if (is_one_of(status, CL_PLATFORM_NOT_FOUND_KHR, CL_DEVICE_NOT_FOUND)) return {};
    check(status, call);
    std::vector<Handle> handles(count);
    if (count > 0) check(function(arguments..., count, handles.data(), nullptr), call);
    return handles;
}

std::vector<FoundDevice> devices_of(const std::vector<cl_platform_id>& platforms) {
    std::vector<FoundDevice> devices;
    for (cl_platform_id platform : platforms) {
        try {
            for (cl_device_id id :
                 list_handles<cl_device_id>("clGetDeviceIDs", clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL))
                devices.push_back({id, query_text(clGetDeviceInfo, id, CL_DEVICE_NAME)});
        } catch (const Error& error) { // One broken driver must not hide the others.
            log_message(plugdnn_log_warn, std::string("skipping an OpenCL platform: ") + error.what());
        }
    }
    return devices;
}

std::string numbered_names(const std::vector<FoundDevice>& devices) {
    std::string names;
    for (size_t index = 0; index < devices.size(); ++index)
        names += (index ? ", " : "") + std::to_string(index) + " (" + devices[index].name + ")";
    return names;
}

Discovery choose(const std::vector<FoundDevice>& all, const std::string& wanted) {
    const bool is_index = wanted.find_first_not_of("0123456789") == std::string::npos;
    // A longer number, such as 4090, is part of a name.
    const bool by_index = is_index && wanted.size() <= 2;
    for (size_t index = 0; index < all.size(); ++index)
        if (by_index ? std::stoul(wanted) == index
                     : strcasestr(all[index].name.c_str(), wanted.c_str()) != nullptr)
            return {{all[index]}};
    return {{}, "PLUGDNN_OPENCL_DEVICE=" + wanted + " matches none of the devices: " + numbered_names(all)};
}

Discovery discover() {
    const auto platforms = list_handles<cl_platform_id>("clGetPlatformIDs", clGetPlatformIDs);
    if (platforms.empty()) return {{}, "no OpenCL platform is installed"};
    const std::vector<FoundDevice> all = devices_of(platforms);
    if (all.empty()) return {{}, "no OpenCL platform has a device"};
    if (const char* wanted = secure_getenv("PLUGDNN_OPENCL_DEVICE"); wanted && *wanted)
        return choose(all, wanted);

    Discovery found;
    for (const FoundDevice& device : all)
        if (!is_processor(device.id)) found.devices.push_back(device);
    if (!found.devices.empty()) return found;
    const char* advice = "set PLUGDNN_OPENCL_DEVICE to the index or part of the name of another device: ";
    return {{}, std::string("no GPU or accelerator; ") + advice + numbered_names(all)};
}

} // namespace

const Discovery& discovery() {
    static const Discovery& found = *new Discovery(discover());
    return found;
}

} // namespace plugdnn::opencl

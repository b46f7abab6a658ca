#include "runtime/device.hpp"

#include <algorithm>
#include <bit>
#include <vector>

namespace plugdnn::opencl {
namespace {

Limits limits_of(cl_device_id device) {
    const auto lanes = query<cl_uint>(clGetDeviceInfo, device, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT);
    const size_t workers = std::min(
        {query<size_t>(clGetDeviceInfo, device, CL_DEVICE_MAX_WORK_GROUP_SIZE),
         query_list<std::vector<size_t>>(clGetDeviceInfo, device, CL_DEVICE_MAX_WORK_ITEM_SIZES).at(0),
         size_t{256}});
    return {.has_vector_registers = has_vector_registers(device),
            .vector_lanes = int(std::bit_floor(std::clamp(lanes, 4U, 16U))),
            .workers = int(std::bit_floor(workers)),
            .compute_units = query<cl_uint>(clGetDeviceInfo, device, CL_DEVICE_MAX_COMPUTE_UNITS),
            .local_memory = Dim(query<cl_ulong>(clGetDeviceInfo, device, CL_DEVICE_LOCAL_MEM_SIZE)),
            .largest_buffer = Dim(query<cl_ulong>(clGetDeviceInfo, device, CL_DEVICE_MAX_MEM_ALLOC_SIZE))};
}

} // namespace

bool is_processor(cl_device_id device) {
    return !(query<cl_device_type>(clGetDeviceInfo, device, CL_DEVICE_TYPE) &
             (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR));
}

bool has_vector_registers(cl_device_id device) {
    return is_processor(device) &&
           query<cl_uint>(clGetDeviceInfo, device, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT) > 1;
}

std::string identity_of(cl_device_id device) {
    std::string identity = "plugdnn opencl " + std::to_string(kernel_sources_hash());
    for (const cl_device_info field : {CL_DEVICE_NAME, CL_DEVICE_VERSION, CL_DRIVER_VERSION})
        identity += '\n' + query_text(clGetDeviceInfo, device, field);
    return identity;
}

std::shared_ptr<Device> Device::of(cl_device_id device, cl_context context) {
    static std::mutex mutex;
    // Never destroyed: engines may be made while the process exits.
    static auto& known = *new std::map<std::pair<cl_device_id, cl_context>, std::weak_ptr<Device>>;
    const std::lock_guard lock(mutex);
    if (auto shared = known[{device, context}].lock()) return shared;
    std::erase_if(known, [](const auto& entry) { return entry.second.expired(); });
    auto made = std::make_shared<Device>(device, context);
    known[{device, context}] = made;
    return made;
}

Device::Device(cl_device_id device, cl_context context)
    : device_(device), unified_memory_(device, context), disk_cache_(identity_of(device)) {
    const auto members = query_list<std::vector<cl_device_id>>(clGetContextInfo, context, CL_CONTEXT_DEVICES);
    if (std::find(members.begin(), members.end(), device) == members.end())
        throw Error(dnnl_invalid_arguments, "the OpenCL device is not one of the context's");
    check(clRetainContext(context), "clRetainContext");
    context_.reset(context);
    limits_ = limits_of(device);
}

BufferHandle Device::allocate(size_t bytes, const void* contents) const {
    if (bytes > size_t(limits_.largest_buffer))
        throw Error(dnnl_out_of_memory, "a buffer of " + std::to_string(bytes) +
                                            " bytes is past the device's limit of " +
                                            std::to_string(limits_.largest_buffer));
    const cl_mem_flags flags = contents ? CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR : CL_MEM_READ_WRITE;
    return BufferHandle(create("clCreateBuffer", clCreateBuffer, context_.get(), flags,
                               std::max<size_t>(bytes, 1), const_cast<void*>(contents)));
}

std::shared_ptr<const Program> Device::program(const ProgramSpec& spec) {
    constexpr size_t most_programs = 1024;
    const std::string key = spec.key();
    const std::lock_guard lock(programs_mutex_);
    if (programs_.size() >= most_programs && !programs_.contains(key))
        std::erase_if(programs_, [](const auto& entry) { return entry.second.program.use_count() <= 1; });
    Entry& entry = programs_[key];
    if (!entry.failure.empty()) throw Error(dnnl_unimplemented, entry.failure);
    try {
        if (!entry.program) {
            if (entry.binary.empty()) entry.binary = disk_cache_.find(key);
            entry.program = std::make_shared<Program>(context_.get(), device_, spec, entry.binary);
            if (!entry.program->is_loaded() && disk_cache_.is_on())
                disk_cache_.keep(key, entry.program->binary());
        }
    } catch (const Error& error) {
        if (error.status() == dnnl_unimplemented) entry.failure = error.what();
        throw;
    }
    return entry.program;
}

std::string Device::save_programs() {
    std::string blob;
    write_field(blob, identity_of(device_));
    const std::lock_guard lock(programs_mutex_);
    for (auto& [key, entry] : programs_) {
        // Kept, since callers ask for a blob's size first and its bytes next.
        if (entry.program && entry.binary.empty()) entry.binary = entry.program->binary();
        if (entry.binary.empty()) continue;
        write_field(blob, key);
        write_field(blob, entry.binary);
    }
    return blob;
}

void Device::load_programs(std::string_view blob) {
    if (read_field(blob) != identity_of(device_))
        throw Error(dnnl_invalid_arguments,
                    "the cache blob is for another device, driver or version of plugdnn");
    const std::lock_guard lock(programs_mutex_);
    while (!blob.empty()) {
        const std::string key = read_field(blob);
        programs_[key].binary = read_field(blob);
    }
}

} // namespace plugdnn::opencl

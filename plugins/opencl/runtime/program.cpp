#include "runtime/program.hpp"

#include <algorithm>
#include <string_view>
#include <vector>

namespace plugdnn::opencl {
namespace {

struct SourceFile {
    std::string_view name, text;
};

constexpr SourceFile source_files[] = {
#include "kernel_sources.inc"
};

std::string source_of(const std::string& kernel) {
    std::vector<std::string> names{"interface.h", "elements.cl", "access.cl", "evaluate.cl"};
    if (kernel.starts_with("gemm")) names.emplace_back("product.cl");
    names.push_back(kernel + ".cl");
    std::string source;
    for (const std::string& name : names)
        for (const SourceFile& file : source_files)
            if (file.name == name) source += file.text;
    return source;
}

// As the KERNEL macro of access.cl lists them.
enum Parameter : cl_uint { tables, task, step, first_group, offsets, first_buffer };

template <class Value>
void set_argument(cl_kernel kernel, cl_uint index, const Value& value) {
    check(clSetKernelArg(kernel, index, sizeof(Value[1]), &value), "clSetKernelArg");
}

} // namespace

std::string ProgramSpec::options() const {
    return "-DLANES=" + std::to_string(lanes) + " -DWORKERS=" + std::to_string(workers) + definitions;
}

size_t kernel_sources_hash() {
    size_t hash = 0;
    for (const SourceFile& file : source_files) hash = hash * 31 + std::hash<std::string_view>()(file.text);
    return hash;
}

Program::Program(cl_context context, cl_device_id device, const ProgramSpec& spec, const std::string& binary)
    : device_(device), workers_(spec.workers) {
    std::string options = "-cl-std=CL1.2 -w " + spec.options();
    if (query<cl_device_fp_config>(clGetDeviceInfo, device, CL_DEVICE_SINGLE_FP_CONFIG) &
        CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT)
        options += " -cl-fp32-correctly-rounded-divide-sqrt";
    const bool is_loaded = !binary.empty() && load(context, binary, options);
    if (!is_loaded) compile(context, spec.kernel, options);
    log_message(plugdnn_log_debug,
                (is_loaded ? "loaded the program " : "compiled the program ") + spec.key());

    kernel_.reset(create("clCreateKernel", clCreateKernel, program_.get(), spec.kernel.c_str()));
    if (query<size_t>(clGetKernelWorkGroupInfo, kernel_.get(), device, CL_KERNEL_WORK_GROUP_SIZE) < workers_)
        throw Error(dnnl_unimplemented, "the device cannot run the work-groups of " + spec.key());
}

bool Program::load(cl_context context, const std::string& binary, const std::string& options) {
    const size_t size = binary.size();
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
    cl_int status = CL_SUCCESS;
    program_.reset(clCreateProgramWithBinary(context, 1, &device_, &size, &bytes, nullptr, &status));
    return status == CL_SUCCESS &&
           clBuildProgram(program_.get(), 1, &device_, options.c_str(), nullptr, nullptr) == CL_SUCCESS;
}

void Program::compile(cl_context context, const std::string& kernel, const std::string& options) {
    const std::string source = source_of(kernel);
    const char* text = source.c_str();
    program_.reset(
        create("clCreateProgramWithSource", clCreateProgramWithSource, context, 1, &text, nullptr));
    const cl_int status = clBuildProgram(program_.get(), 1, &device_, options.c_str(), nullptr, nullptr);
    if (status == CL_BUILD_PROGRAM_FAILURE || status == CL_INVALID_BUILD_OPTIONS ||
        status == CL_COMPILER_NOT_AVAILABLE)
        throw Error(dnnl_unimplemented,
                    "the kernel " + kernel + " did not build: " +
                        query_text(clGetProgramBuildInfo, program_.get(), device_, CL_PROGRAM_BUILD_LOG));
    check(status, "clBuildProgram");
}

void Program::enqueue(cl_command_queue queue, const KernelArguments& arguments, size_t groups) const {
    // Some GPUs allow no more along this dimension, and PoCL would compile the kernel once more.
    constexpr size_t most_groups = 65534;
    const std::lock_guard lock(arguments_mutex_);
    cl_kernel kernel = kernel_.get();
    set_argument(kernel, Parameter::tables, arguments.tables);
    set_argument(kernel, Parameter::task, arguments.task);
    set_argument(kernel, Parameter::step, arguments.step);
    set_argument(kernel, Parameter::offsets, arguments.offsets);
    for (cl_uint slot = 0; slot < buffer_slots; ++slot)
        set_argument(kernel, Parameter::first_buffer + slot, arguments.buffers[slot]);
    for (size_t first = 0; first < groups; first += most_groups) {
        set_argument(kernel, Parameter::first_group, cl_uint(first));
        const std::array<size_t, 2> global{workers_, std::min(groups - first, most_groups)};
        const std::array<size_t, 2> local{workers_, 1};
        check(clEnqueueNDRangeKernel(queue, kernel, 2, nullptr, global.data(), local.data(), 0, nullptr,
                                     nullptr),
              "clEnqueueNDRangeKernel");
    }
}

std::string Program::binary() const {
    // The application's context may have other devices, each with an entry of its own.
    const auto devices =
        query_list<std::vector<cl_device_id>>(clGetProgramInfo, program_.get(), CL_PROGRAM_DEVICES);
    const auto sizes =
        query_list<std::vector<size_t>>(clGetProgramInfo, program_.get(), CL_PROGRAM_BINARY_SIZES);
    std::vector<std::string> binaries(sizes.size());
    std::vector<char*> targets;
    targets.reserve(sizes.size());
    for (size_t entry = 0; entry < sizes.size(); ++entry) {
        binaries[entry].resize(sizes[entry]);
        targets.push_back(binaries[entry].data());
    }
    check(clGetProgramInfo(program_.get(), CL_PROGRAM_BINARIES, targets.size() * sizeof(char*),
                           targets.data(), nullptr),
          "clGetProgramInfo");
    return binaries.at(std::find(devices.begin(), devices.end(), device_) - devices.begin());
}

} // namespace plugdnn::opencl

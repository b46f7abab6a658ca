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
    std::vector<std::string> names{"interface.h"};
    if (kernel != "trial")
        names.insert(names.end(),
                     {"program.cl", "elements.cl", "index.cl", "access.cl", "random.cl", "evaluate.cl"});
    if (kernel.starts_with("gemm")) names.emplace_back("product.cl");
    if (kernel == "window") names.emplace_back("taps.cl");
    names.push_back(kernel + ".cl");
    std::string source;
    for (const std::string& name : names)
        for (const SourceFile& file : source_files)
            if (file.name == name) source += file.text;
    return source;
}

std::string build_options(cl_device_id device) {
    std::string options = "-cl-std=CL1.2 -w";
    if (query<cl_device_fp_config>(clGetDeviceInfo, device, CL_DEVICE_SINGLE_FP_CONFIG) &
        CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT)
        options += " -cl-fp32-correctly-rounded-divide-sqrt";
    // Mesa inlines every call in any case. If its front end does so first, a build takes minutes.
    const auto platform = query<cl_platform_id>(clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
    if (query_text(clGetPlatformInfo, platform, CL_PLATFORM_NAME) == "rusticl") options += " -DINLINED=";
    return options;
}

// As the KERNEL macro of access.cl lists them.
enum Parameter : cl_uint { tables, task, step, first_group, offsets, first_buffer };

template <class Value>
void set_argument(cl_kernel kernel, cl_uint index, const Value& value) {
    check(clSetKernelArg(kernel, index, sizeof(Value[1]), &value), "clSetKernelArg");
}

} // namespace

void ProgramSpec::define(const char* name, const std::string& text) {
    definitions.append("#define ").append(name).append(" ").append(text).append("\n");
}

std::string ProgramSpec::preamble() const {
    std::string slots;
    for (int slot = 0; slot < buffers; ++slot)
        slots += "X(" + std::to_string(slot) + ',' + "0123456789abcdef"[slot] + ')';
    ProgramSpec whole = *this;
    whole.define("EACH_SLOT(X)", slots);
    whole.define("LANES", lanes);
    whole.define("WORKERS", workers);
    return whole.definitions;
}

size_t kernel_sources_hash() {
    size_t hash = 0;
    for (const SourceFile& file : source_files) hash = hash * 31 + std::hash<std::string_view>()(file.text);
    return hash;
}

Program::Program(cl_context context, cl_device_id device, ProgramSpec spec, const std::string& binary)
    : device_(device), spec_(std::move(spec)) {
    const std::string options = build_options(device);
    is_loaded_ = !binary.empty() && load(context, binary, options);
    if (!is_loaded_) compile(context, options);
    log_message(plugdnn_log_debug, std::string(is_loaded_ ? "loaded" : "compiled") +
                                       (spec_.is_specialized ? " a specialized " : " the general ") +
                                       spec_.kernel);

    kernel_.reset(create("clCreateKernel", clCreateKernel, program_.get(), spec_.kernel.c_str()));
    most_workers_ = query<size_t>(clGetKernelWorkGroupInfo, kernel_.get(), device, CL_KERNEL_WORK_GROUP_SIZE);
}

bool Program::load(cl_context context, const std::string& binary, const std::string& options) {
    const size_t size = binary.size();
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
    cl_int status = CL_SUCCESS;
    program_.reset(clCreateProgramWithBinary(context, 1, &device_, &size, &bytes, nullptr, &status));
    return status == CL_SUCCESS &&
           clBuildProgram(program_.get(), 1, &device_, options.c_str(), nullptr, nullptr) == CL_SUCCESS;
}

void Program::compile(cl_context context, const std::string& options) {
    const std::string source = spec_.preamble() + source_of(spec_.kernel);
    const char* text = source.c_str();
    program_.reset(
        create("clCreateProgramWithSource", clCreateProgramWithSource, context, 1, &text, nullptr));
    const cl_int status = clBuildProgram(program_.get(), 1, &device_, options.c_str(), nullptr, nullptr);
    if (status == CL_BUILD_PROGRAM_FAILURE || status == CL_INVALID_BUILD_OPTIONS ||
        status == CL_COMPILER_NOT_AVAILABLE)
        throw Error(dnnl_unimplemented,
                    "the kernel " + spec_.kernel + " did not build: " +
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
    for (int slot = 0; slot < spec_.buffers; ++slot)
        set_argument(kernel, Parameter::first_buffer + slot, arguments.buffers[slot]);
    for (size_t first = 0; first < groups; first += most_groups) {
        set_argument(kernel, Parameter::first_group, cl_uint(first));
        const std::array<size_t, 2> global{size_t(spec_.workers), std::min(groups - first, most_groups)};
        const std::array<size_t, 2> local{global[0], 1};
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

// Pointers of cl_intel_unified_shared_memory, and the graph's OpenCL allocator.
#include <gtest/gtest.h>

#include <oneapi/dnnl/dnnl_graph_ocl.hpp>
#include <plugdnn/plugdnn.hpp>
#include <thread>

// After dnnl_ocl.h, which chooses the version of OpenCL.
#include <CL/cl_ext.h>

namespace plugdnn::testing {
namespace {

namespace interop = dnnl::ocl_interop;
namespace graph = dnnl::graph;
using dnnl::memory;
using Floats = std::vector<float>;

const Floats mixed_signs{-1, 2, -3, 4, 5, -6};
const Floats rectified{0, 2, 0, 4, 5, 0};
const memory::desc matrix({2, 3}, memory::data_type::f32, memory::format_tag::ab);

dnnl::engine gpu() { return {dnnl::engine::kind::gpu, 0}; }

template <class Function>
Function extension(const char* name) {
    cl_platform_id platform = nullptr;
    clGetDeviceInfo(interop::get_device(gpu()), CL_DEVICE_PLATFORM, sizeof(void*), &platform, nullptr);
    return reinterpret_cast<Function>(clGetExtensionFunctionAddressForPlatform(platform, name));
}

bool has_pointers() { return extension<clDeviceMemAllocINTEL_fn>("clDeviceMemAllocINTEL") != nullptr; }

size_t allocation_size(const void* pointer) {
    size_t size = 0;
    extension<clGetMemAllocInfoINTEL_fn>("clGetMemAllocInfoINTEL")(
        interop::get_context(gpu()), pointer, CL_MEM_ALLOC_SIZE_INTEL, sizeof size, &size, nullptr);
    return size;
}

int allocations = 0, events = 0;

// Gives pointers where the device has them.
void* allocate(size_t size, size_t alignment, cl_device_id device, cl_context context) {
    ++allocations;
    if (!has_pointers()) return clCreateBuffer(context, CL_MEM_READ_WRITE, size, nullptr, nullptr);
    return extension<clDeviceMemAllocINTEL_fn>("clDeviceMemAllocINTEL")(context, device, nullptr, size,
                                                                        cl_uint(alignment), nullptr);
}

void deallocate(void* handle, cl_device_id /*device*/, cl_context context, cl_event event) {
    --allocations;
    events += event && clWaitForEvents(1, &event) == CL_SUCCESS;
    EXPECT_EQ(has_pointers() ? extension<clMemFreeINTEL_fn>("clMemFreeINTEL")(context, handle)
                             : clReleaseMemObject(static_cast<cl_mem>(handle)),
              CL_SUCCESS);
}

void copy(void* to, const void* from, size_t size) {
    const dnnl::stream stream(gpu());
    ASSERT_EQ(extension<clEnqueueMemcpyINTEL_fn>("clEnqueueMemcpyINTEL")(
                  interop::get_command_queue(stream), CL_TRUE, to, from, size, 0, nullptr, nullptr),
              CL_SUCCESS);
}

void write(const memory& data, const Floats& values) {
    auto* mapped = data.map_data<float>();
    std::ranges::copy(values, mapped);
    data.unmap_data(mapped);
}

Floats read(const memory& data) {
    auto* mapped = data.map_data<float>();
    Floats values(data.get_desc().get_size() / sizeof(float));
    std::copy_n(mapped, values.size(), values.begin());
    data.unmap_data(mapped);
    return values;
}

void rectify(const memory& data) {
    dnnl::stream stream(gpu());
    dnnl::primitive(from_text(gpu(), "eltwise --alg=relu 2x3", "opencl"))
        .execute(stream, {{DNNL_ARG_SRC, data}, {DNNL_ARG_DST, data}});
    stream.wait();
}

graph::logical_tensor port(size_t id, const memory::dims& dims) {
    return {id, graph::logical_tensor::data_type::f32, dims, graph::logical_tensor::layout_type::strided};
}

class UnifiedMemory : public ::testing::Test {
protected:
    void SetUp() override {
        if (!has_pointers()) GTEST_SKIP() << "the device lacks cl_intel_unified_shared_memory";
    }
};

TEST_F(UnifiedMemory, APointerMayLieInsideTheApplicationsAllocation) {
    Floats all(20, -7);
    cl_context context = interop::get_context(gpu());
    auto* base = static_cast<float*>(allocate(80, 0, interop::get_device(gpu()), context));
    copy(base, all.data(), 80);
    {
        const memory data = interop::make_memory(matrix, gpu(), interop::memory_kind::usm, base + 3);
        EXPECT_EQ(data.get_data_handle(), base + 3);
        write(data, mixed_signs);
        rectify(data);
        EXPECT_THROW(data.set_data_handle(base + 15), dnnl::error);
        EXPECT_THROW(data.set_data_handle(all.data()), dnnl::error);
        EXPECT_EQ(read(data), rectified);
    }
    Floats expected = all;
    std::ranges::copy(rectified, expected.begin() + 3);
    copy(all.data(), base, 80);
    EXPECT_EQ(all, expected);
    deallocate(base, nullptr, context, nullptr);
}

TEST_F(UnifiedMemory, TheLibraryAllocatesAndFreesPointers) {
    memory data = interop::make_memory(matrix, gpu(), interop::memory_kind::usm);
    void* pointer = data.get_data_handle();
    EXPECT_EQ(interop::get_memory_kind(data), interop::memory_kind::usm);
    EXPECT_EQ(interop::get_memory_kind(memory(matrix, gpu())), interop::memory_kind::buffer);
    copy(pointer, mixed_signs.data(), matrix.get_size());
    EXPECT_EQ(read(data), mixed_signs);
    data = memory();
    // The driver says when it is done with the memory, on a thread of its own.
    for (int tries = 0; tries < 1000 && allocation_size(pointer) > 0; ++tries)
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    EXPECT_EQ(allocation_size(pointer), 0);

    const graph::tensor tensor(port(0, {2, 3}), gpu());
    EXPECT_EQ(allocation_size(tensor.get_data_handle()), matrix.get_size());
}

TEST(GraphAllocator, GivesTensorsAndTemporariesOnTheDevice) {
    const auto x = port(0, {2, 3}), positive = port(1, {2, 3}), sums = port(2, {2, 1});
    graph::op sum(1, graph::op::kind::ReduceSum, {positive}, {sums});
    sum.set_attr(graph::op::attr::axes, memory::dims{1}).set_attr(graph::op::attr::keep_dims, true);
    graph::graph model(dnnl::engine::kind::gpu);
    model.add_op(graph::op(0, graph::op::kind::ReLU, {x}, {positive}));
    model.add_op(sum);
    model.finalize();

    const graph::allocator functions = graph::ocl_interop::make_allocator(allocate, deallocate);
    for (const dnnl::engine& engine :
         {graph::make_engine_with_allocator(dnnl::engine::kind::gpu, 0, functions),
          graph::ocl_interop::make_engine_with_allocator(interop::get_device(gpu()),
                                                         interop::get_context(gpu()), functions)}) {
        EXPECT_EQ(allocations, 0);
        events = 0;
        const graph::tensor input(x, engine), output(sums, engine);
        EXPECT_EQ(allocations, 2);
        write({matrix, engine, input.get_data_handle()}, mixed_signs);
        dnnl::stream stream(engine);
        model.get_partitions().at(0).compile({x}, {sums}, engine).execute(stream, {input}, {output});
        stream.wait();
        EXPECT_EQ(events, 1);
        EXPECT_EQ(
            read({{{2}, memory::data_type::f32, memory::format_tag::a}, engine, output.get_data_handle()}),
            Floats({2, 9}));
    }
}

} // namespace
} // namespace plugdnn::testing

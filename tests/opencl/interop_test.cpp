// The gpu engine beside an application's own OpenCL objects.
#include <future>
#include <oneapi/dnnl/dnnl_ocl.hpp>

#include "support/process.hpp"
#include "support/worked_example.hpp"

namespace plugdnn::testing {
namespace {

namespace interop = dnnl::ocl_interop;
using dnnl::memory;
using Floats = std::vector<float>;

const Floats mixed_signs{-1, 2, -3, 4, 5, -6};
const Floats rectified{0, 2, 0, 4, 5, 0};
const memory::desc matrix({2, 3}, memory::data_type::f32, memory::format_tag::ab);

dnnl::engine gpu() { return {dnnl::engine::kind::gpu, 0}; }

dnnl::primitive make(const dnnl::engine& engine, const std::string& problem) {
    return dnnl::primitive(from_text(engine, problem, "opencl"));
}

template <class Action>
void expect_failure(dnnl_status_t status, const std::string& reason, const Action& action) {
    try {
        action();
        ADD_FAILURE() << "no failure that says: " << reason;
    } catch (const dnnl::error& error) {
        EXPECT_EQ(error.status, status);
        EXPECT_CONTAINS(error.what(), reason);
    }
}

template <class Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

class Interop : public ::testing::Test {
protected:
    Owned<cl_context> new_context() const {
        return {clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr), clReleaseContext};
    }

    Owned<cl_command_queue> new_queue(cl_command_queue_properties properties = 0) const {
        return {clCreateCommandQueue(context.get(), device, properties, nullptr), clReleaseCommandQueue};
    }

    Owned<cl_mem> new_buffer(Floats values) const {
        return {clCreateBuffer(context.get(), CL_MEM_COPY_HOST_PTR, values.size() * sizeof(float),
                               values.data(), nullptr),
                clReleaseMemObject};
    }

    Floats read(const Owned<cl_mem>& buffer) const {
        Floats values(mixed_signs.size());
        EXPECT_EQ(clEnqueueReadBuffer(new_queue().get(), buffer.get(), CL_TRUE, 0, matrix.get_size(),
                                      values.data(), 0, nullptr, nullptr),
                  CL_SUCCESS);
        return values;
    }

    static std::unordered_map<int, memory> in_place(const dnnl::engine& on, const Owned<cl_mem>& buffer) {
        const memory data = interop::make_memory(matrix, on, buffer.get());
        return {{DNNL_ARG_SRC, data}, {DNNL_ARG_DST, data}};
    }

    Floats run_in_place(const dnnl::engine& on, const std::string& problem,
                        cl_command_queue_properties properties = 0) const {
        const auto buffer = new_buffer(mixed_signs);
        dnnl::stream stream = interop::make_stream(on, new_queue(properties).get());
        make(on, problem).execute(stream, in_place(on, buffer));
        stream.wait();
        return read(buffer);
    }

    // Fails, and does not hang, if `calls` waits for the event. It is complete afterwards.
    void behind_an_event(const std::function<void(cl_event)>& calls) const {
        const Owned<cl_event> gate(clCreateUserEvent(context.get(), nullptr), clReleaseEvent);
        std::future<void> called = std::async(std::launch::async, calls, gate.get());
        EXPECT_EQ(called.wait_for(std::chrono::minutes(1)), std::future_status::ready);
        EXPECT_EQ(clSetUserEventStatus(gate.get(), CL_COMPLETE), CL_SUCCESS);
        called.get();
    }

    cl_device_id device = interop::get_device(gpu());
    Owned<cl_context> context = new_context();
    dnnl::engine engine = interop::make_engine(device, context.get());
};

TEST_F(Interop, RunsOnTheApplicationsContextQueueAndBuffer) {
    EXPECT_EQ(interop::get_context(engine), context.get());
    EXPECT_EQ(run_in_place(engine, "eltwise --alg=relu 2x3"), rectified);
}

TEST_F(Interop, KeepsItsKernelsInOrderOnAnOutOfOrderQueue) {
    EXPECT_EQ(run_in_place(engine, "softmax 2x3", CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE),
              run_in_place(engine, "softmax 2x3"));
}

TEST_F(Interop, ExecutionReturnsAtOnceAndWaitsForItsEvents) {
    const auto buffer = new_buffer(mixed_signs);
    const Owned<cl_event> gate(clCreateUserEvent(context.get(), nullptr), clReleaseEvent);
    const dnnl::stream stream(engine);
    const dnnl::primitive relu = make(engine, "eltwise --alg=relu 2x3");
    const auto arguments = in_place(engine, buffer);
    cl_event done = interop::execute(relu, stream, arguments, {gate.get()});
    const Owned<cl_event> owner(done, clReleaseEvent);
    EXPECT_EQ(read(buffer), mixed_signs);
    ASSERT_EQ(clSetUserEventStatus(gate.get(), CL_COMPLETE), CL_SUCCESS);
    ASSERT_EQ(clWaitForEvents(1, &done), CL_SUCCESS);
    EXPECT_EQ(read(buffer), rectified);
}

TEST_F(Interop, AHostScalarIsTakenAtTheCall) {
    const auto buffer = new_buffer(mixed_signs);
    dnnl::stream stream(engine);
    const dnnl::primitive scale = make(engine, "reorder --attr-scales=src:host_scalar 2x3");
    memory factor(memory::desc::host_scalar(memory::data_type::f32), 2.0F);
    auto arguments = in_place(engine, buffer);
    arguments[DNNL_ARG_ATTR_SCALES | DNNL_ARG_SRC] = factor;
    behind_an_event([&](cl_event gate) {
        clReleaseEvent(interop::execute(scale, stream, arguments, {gate}));
        factor.set_host_scalar_value(5.0F);
        scale.execute(stream, arguments);
        factor.set_host_scalar_value(0.0F);
    });
    stream.wait();
    EXPECT_EQ(read(buffer), (Floats{-10, 20, -30, 40, 50, -60}));
}

TEST_F(Interop, HostTensorsWaitForTheEventsOfTheirCall) {
    const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
    Floats sent(mixed_signs.size()), received(sent.size());
    const memory from(matrix, cpu, sent.data()), on_device(matrix, engine), to(matrix, cpu, received.data());
    dnnl::stream stream(engine);
    const dnnl::reorder send(from, on_device), fetch(on_device, to);
    behind_an_event([&](cl_event gate) {
        clReleaseEvent(
            interop::execute(send, stream, {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, on_device}}, {gate}));
        clReleaseEvent(
            interop::execute(fetch, stream, {{DNNL_ARG_FROM, on_device}, {DNNL_ARG_TO, to}}, {gate}));
        std::copy(mixed_signs.begin(), mixed_signs.end(), sent.begin());
    });
    stream.wait();
    EXPECT_EQ(received, mixed_signs);
}

TEST_F(Interop, APlainCallIsDoneWithItsHostSourceOnReturn) {
    const auto queue = new_queue();
    const auto buffer = new_buffer(rectified);
    dnnl::stream stream = interop::make_stream(engine, queue.get());
    Floats sent = mixed_signs;
    memory from(matrix, dnnl::engine(dnnl::engine::kind::cpu, 0), sent.data());
    memory on_device = interop::make_memory(matrix, engine, buffer.get());
    const dnnl::reorder send(from, on_device);
    behind_an_event([&](cl_event gate) {
        clEnqueueBarrierWithWaitList(queue.get(), 1, &gate, nullptr);
        send.execute(stream, from, on_device);
        std::fill(sent.begin(), sent.end(), 0.0F);
    });
    stream.wait();
    EXPECT_EQ(read(buffer), mixed_signs);
}

TEST_F(Interop, ThreadsShareAStream) {
    constexpr int calls = 1000;
    dnnl::stream stream(engine);
    // These sums are split among work-groups, whose partial results lie in the stream's scratch memory.
    const auto count_right_means = [&](int length, float value) {
        const dnnl::primitive mean = make(engine, "reduction --alg=mean " + std::to_string(length) + ":1");
        const auto vector_of = [&](const Floats& values) {
            const memory::desc desc({std::ssize(values)}, memory::data_type::f32, memory::format_tag::a);
            return interop::make_memory(desc, engine, new_buffer(values).get());
        };
        const memory source = vector_of(Floats(length, value));
        std::vector<memory> results;
        while (results.size() < calls) results.push_back(vector_of({0}));
        for (const memory& result : results)
            mean.execute(stream, {{DNNL_ARG_SRC, source}, {DNNL_ARG_DST, result}});
        stream.wait();
        return std::count_if(results.begin(), results.end(), [&](const memory& result) {
            auto* mapped = result.map_data<float>();
            const bool is_right = *mapped == value;
            result.unmap_data(mapped);
            return is_right;
        });
    };
    auto other = std::async(std::launch::async, count_right_means, 70000, 3.0F);
    EXPECT_EQ(count_right_means(66000, 1.0F), calls);
    EXPECT_EQ(other.get(), calls);
}

TEST_F(Interop, MapsABufferThatTheHostMayOnlyRead) {
    Floats values = mixed_signs;
    const Owned<cl_mem> buffer(clCreateBuffer(context.get(), CL_MEM_COPY_HOST_PTR | CL_MEM_HOST_READ_ONLY,
                                              matrix.get_size(), values.data(), nullptr),
                               clReleaseMemObject);
    const memory data = interop::make_memory(matrix, engine, buffer.get());
    auto* mapped = data.map_data<float>();
    EXPECT_EQ(Floats(mapped, mapped + values.size()), mixed_signs);
    data.unmap_data(mapped);
}

TEST_F(Interop, TheGapsOfAHostOutputAreLeftAlone) {
    Floats received(9, 7);
    const memory on_device = interop::make_memory(matrix, engine, new_buffer(mixed_signs).get());
    const memory to({{2, 3}, memory::data_type::f32, memory::dims{5, 1}},
                    dnnl::engine(dnnl::engine::kind::cpu, 0), received.data());
    const std::unordered_map<int, memory> arguments{{DNNL_ARG_FROM, on_device}, {DNNL_ARG_TO, to}};
    const dnnl::primitive fetch = dnnl::reorder(on_device, to);
    dnnl::stream stream(engine);
    behind_an_event(
        [&](cl_event gate) { clReleaseEvent(interop::execute(fetch, stream, arguments, {gate})); });
    stream.wait();
    EXPECT_EQ(received, (Floats{-1, 2, -3, 7, 7, 4, 5, -6, 7}));
    std::ranges::fill(received, 8);
    fetch.execute(stream, arguments);
    EXPECT_EQ(received, (Floats{-1, 2, -3, 8, 8, 4, 5, -6, 8}));
}

TEST_F(Interop, RefusesAQueueOfAnotherContext) {
    expect_failure(dnnl_invalid_arguments, "not on the engine's device and context",
                   [&] { interop::make_stream(gpu(), new_queue().get()); });
}

TEST_F(Interop, ACacheBlobCarriesTheProgramsToAnotherContext) {
    const size_t empty_size = interop::get_engine_cache_blob(engine).size();
    make(engine, "eltwise --alg=relu 2x3");
    const std::vector<uint8_t> blob = interop::get_engine_cache_blob(engine);
    EXPECT_GT(blob.size(), empty_size);
    EXPECT_FALSE(interop::get_engine_cache_blob_id(device).empty());

    // Other shapes, types, layouts and formulas need no other program.
    make(engine, "eltwise --alg=gelu_erf --dt=bf16 --tag=nChw8c 3x5x7x9");
    make(engine, "binary --alg=mul --attr-post-ops=tanh 4x5:1x5");
    EXPECT_EQ(interop::get_engine_cache_blob(engine), blob);

    context = new_context();
    const dnnl::engine restored = interop::make_engine(device, context.get(), blob);
    EXPECT_EQ(interop::get_engine_cache_blob(restored), blob);
    EXPECT_EQ(run_in_place(restored, "eltwise --alg=relu 2x3"), rectified);

    std::vector<uint8_t> damaged = blob;
    damaged[blob.size() / 2] ^= 1;
    expect_failure(dnnl_invalid_arguments, "damaged",
                   [&] { interop::make_engine(device, context.get(), damaged); });
    const std::vector<uint8_t> cut(blob.begin(), blob.end() - 1);
    expect_failure(dnnl_invalid_arguments, "damaged",
                   [&] { interop::make_engine(device, context.get(), cut); });
}

TEST(Engine, ReordersCrossToTheDeviceAndBack) {
    const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
    Floats sent = mixed_signs, received(sent.size());
    memory from(matrix, cpu, sent.data()), to(matrix, cpu, received.data());
    memory on_device({{2, 3}, memory::data_type::f32, memory::format_tag::ba}, gpu());
    dnnl::stream stream(gpu());
    dnnl::reorder(from, on_device).execute(stream, from, on_device);
    stream.wait();

    auto* mapped = on_device.map_data<float>();
    EXPECT_EQ(Floats(mapped, mapped + sent.size()), (Floats{-1, 4, 2, 5, -3, -6}));
    mapped[1] = 40;
    on_device.unmap_data(mapped);

    dnnl::reorder(on_device, to).execute(stream, on_device, to);
    stream.wait();
    EXPECT_EQ(received, (Floats{-1, 2, -3, 40, 5, -6}));
}

TEST(Engine, AnAllocationPastTheDevicesLimitIsOutOfMemory) {
    const memory::desc huge({memory::dim{1} << 42}, memory::data_type::f32, memory::format_tag::a);
    expect_failure(dnnl_out_of_memory, "past the device's limit", [&] { return memory(huge, gpu()); });
}

TEST(Offload, HostMemoryGoesToTheDeviceAndBack) {
    const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
    const std::string problem = "conv --attr-post-ops=sum+relu mb2ic5ih7oc9kh3ph1";
    const harness::Difference difference = compare(harness::Trial(from_text(cpu, problem, "cpu_ref")).run(),
                                                   harness::Trial(from_text(cpu, problem, "opencl")).run());
    EXPECT_TRUE(difference.agrees) << difference.explanation;
}

// A float has 24 bits, and these need more.
TEST(Engine, LargeIntegersStayExact) {
    const auto expect_exactly = [](const std::string& problem, const std::map<int, double>& inputs,
                                   double result) {
        const auto fill = [&](int id, harness::HostTensor& values) {
            for (Dim position = 0; position < values.size() && inputs.contains(id); ++position)
                values.set(position, inputs.at(id));
        };
        const auto implementations = harness::ranked_list(gpu(), problem, "opencl");
        ASSERT_FALSE(implementations.empty()) << problem;
        for (const harness::Descriptor& implementation : implementations) {
            SCOPED_TRACE(implementation.impl_info_str() + (": " + problem));
            expect_output(harness::Trial(implementation, {.adjust_input = fill}).run().at(DNNL_ARG_DST),
                          {result}, 0);
        }
    };
    const std::map<int, double> largest{{DNNL_ARG_SRC, 255}, {DNNL_ARG_WEIGHTS, 127}};
    expect_exactly("matmul --dt=u8:s8:s32 3x4099:4099x1", largest, 4099.0 * 255 * 127);
    expect_exactly("conv --dir=fwd_i --dt=u8:s8:s32 --dtag=nChw8c g3mb1ic333ih3oc9kh3", largest,
                   999.0 * 255 * 127);
    expect_exactly("reorder --dt=s32:s32 --dtag=ba 3x5", {{DNNL_ARG_SRC, 2147483001}}, 2147483001);
}

} // namespace
} // namespace plugdnn::testing

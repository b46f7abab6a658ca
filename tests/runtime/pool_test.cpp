// Running on the application's own pool.
#include <gtest/gtest.h>

#include <filesystem>
#include <future>
#include <oneapi/dnnl/dnnl_threadpool.hpp>
#include <plugdnn/plugdnn.hpp>
#include <thread>

#include "support/new_process.hpp"
#include "support/process.hpp"

namespace plugdnn::testing {
namespace {

using dnnl::memory;
namespace interop = dnnl::threadpool_interop;

dnnl::engine cpu() { return {dnnl::engine::kind::cpu, 0}; }

// Runs what it is given later, in order.
class AsynchronousPool : public interop::threadpool_iface {
public:
    int get_num_threads() const override { return 3; }
    bool get_in_parallel() const override { return is_inside; }
    uint64_t get_flags() const override { return ASYNCHRONOUS; }
    void wait() override { latest_.wait(); }
    void parallel_for(int count, const std::function<void(int, int)>& body) override {
        widest = std::max(widest, count);
        latest_ = std::async(std::launch::async, [count, body, earlier = latest_] {
            earlier.wait();
            is_inside = true;
            for (int index = 0; index < count; ++index) body(index, count);
        });
    }

    void fill_slowly(std::vector<float>& values, float value) {
        parallel_for(1, [&values, value](int, int) {
            std::this_thread::sleep_for(std::chrono::milliseconds(20));
            std::ranges::fill(values, value);
        });
    }

    int widest = 0;

private:
    static inline thread_local bool is_inside = false;
    std::shared_future<void> latest_ = std::async([] {});
};

// Runs a primitive from `source` and ones. Returns its result.
std::vector<float> run(const std::string& problem, std::vector<float>& source, dnnl::stream stream) {
    const dnnl::primitive_desc descriptor = from_text(cpu(), problem);
    std::vector<float> ones(source.size(), 1), result(source.size());
    dnnl::primitive(descriptor)
        .execute(stream, {{DNNL_ARG_SRC, memory(descriptor.src_desc(), cpu(), source.data())},
                          {DNNL_ARG_WEIGHTS, memory(descriptor.weights_desc(), cpu(), ones.data())},
                          {DNNL_ARG_DST, memory(descriptor.dst_desc(), cpu(), result.data())}});
    stream.wait();
    return result;
}

constexpr size_t side = 256;
constexpr const char* product = "matmul 256x256:256x256";

std::vector<float> square_of(float value) { return std::vector(side * side, value); }

TEST(Pool, WorkKeepsItsOrderOnAnAsynchronousOne) {
    AsynchronousPool pool;
    const dnnl::stream stream = interop::make_stream(cpu(), &pool);
    std::vector<float> few(8), many = square_of(0), result = square_of(0);
    pool.fill_slowly(few, 5);
    EXPECT_EQ(run("eltwise --alg=relu 8", few, stream), std::vector<float>(8, 5));
    pool.fill_slowly(many, 2);
    EXPECT_EQ(run(product, many, stream), square_of(2 * side));
    pool.fill_slowly(many, 3);
    interop::sgemm('N', 'N', side, side, side, 1, many.data(), side, many.data(), side, 0, result.data(),
                   side, &pool);
    pool.wait();
    EXPECT_EQ(result, square_of(9 * side));
}

TEST(Pool, WaitingForTheStreamWaitsForIt) {
    AsynchronousPool pool;
    std::vector<float> values(1);
    pool.fill_slowly(values, 5);
    interop::make_stream(cpu(), &pool).wait();
    EXPECT_EQ(values[0], 5);
}

TEST(Pool, ItsOwnTasksMayCall) {
    AsynchronousPool pool;
    std::vector<float> source = square_of(1), result;
    pool.parallel_for(1,
                      [&](int, int) { result = run(product, source, interop::make_stream(cpu(), &pool)); });
    pool.wait();
    EXPECT_EQ(result, square_of(side));
}

int threads_lent_for_a_product() {
    AsynchronousPool pool;
    std::vector<float> source = square_of(1);
    EXPECT_EQ(run(product, source, interop::make_stream(cpu(), &pool)), square_of(side));
    return pool.widest;
}

TEST(Pool, ItsSizeCountsAndNotOmpNumThreads) {
    expect_in_new_process([] {
        setenv("OMP_NUM_THREADS", "1", 1);
        EXPECT_EQ(threads_lent_for_a_product(), 3);
    });
}

TEST(Pool, TheInteropsOwnLimitHolds) {
    std::jthread([] {
        dnnl_threadpool_interop_set_max_concurrency(2);
        EXPECT_EQ(threads_lent_for_a_product(), 2);
    }).join();
}

TEST(Pool, ANullOneRunsInSequence) {
    expect_in_new_process([] {
        const dnnl::stream stream = interop::make_stream(cpu(), nullptr);
        EXPECT_EQ(interop::get_threadpool(stream), nullptr);
        std::vector<float> source = square_of(1);
        EXPECT_EQ(run(product, source, stream), square_of(side));
        const std::filesystem::directory_iterator threads("/proc/self/task");
        EXPECT_EQ(std::distance(begin(threads), end(threads)), 1);
    });
}

} // namespace
} // namespace plugdnn::testing

// The memory that the library keeps, and what it leaves to the application.
#include <cstring>
#include <latch>
#include <plugdnn/plugdnn.hpp>
#include <thread>

#include "support/new_process.hpp"
#include "support/process.hpp"

namespace plugdnn::testing {
namespace {

using dnnl::memory;

dnnl::engine cpu() { return {dnnl::engine::kind::cpu, 0}; }

class KeptMemory : public ::testing::Test {
protected:
    void SetUp() override {
        if (sanitized) GTEST_SKIP() << "a sanitizer keeps memory of its own";
    }
};

// Uses as much scratch memory as it has elements.
void run_with_scratch(size_t bytes) {
    const dnnl::primitive_desc descriptor =
        from_text(cpu(), "eltwise --alg=exp " + std::to_string(bytes), "hoarder:lazy");
    float unread = 0;
    const memory data(descriptor.src_desc(), cpu(), &unread);
    dnnl::primitive(descriptor).execute(dnnl::stream(cpu()), {{DNNL_ARG_SRC, data}, {DNNL_ARG_DST, data}});
}

TEST_F(KeptMemory, TheApplicationsAllocatorIsLeftAlone) {
    expect_in_new_process([] {
        constexpr size_t block = 8 << 20;
        std::memset(
            memory({{2 * block}, memory::data_type::u8, memory::format_tag::a}, cpu()).get_data_handle(), 1,
            block);
        const size_t before = resident_megabytes();
        std::vector<std::vector<char>> large(20), small(large.size());
        for (size_t index = 0; index < large.size(); ++index) {
            large[index].resize(block, 1);
            small[index].resize(50'000);
        }
        large.clear();
        EXPECT_LT(resident_megabytes(), before + 8);
    });
}

void expect_idle_threads_to_keep_little(int threads, size_t scratch_bytes, size_t megabytes) {
    expect_in_new_process([=] {
        std::latch measured(1);
        std::vector<std::jthread> idle;
        for (int thread = 0; thread < threads; ++thread) {
            std::latch done(1);
            idle.emplace_back([&] {
                run_with_scratch(scratch_bytes);
                done.count_down();
                measured.wait();
            });
            done.wait();
        }
        EXPECT_LT(resident_megabytes(), megabytes + std::thread::hardware_concurrency() / 2);
        measured.count_down();
    });
}

TEST_F(KeptMemory, IdleThreadsShareLargeScratch) { expect_idle_threads_to_keep_little(24, 20'000'000, 60); }

TEST_F(KeptMemory, ManyIdleThreadsKeepLittleSmallScratch) {
    expect_idle_threads_to_keep_little(300, 500'000, 60);
}

TEST_F(KeptMemory, ScratchBeyondTheBudgetIsGivenBack) {
    expect_idle_threads_to_keep_little(1, 150'000'000, 40);
}

TEST_F(KeptMemory, TheCacheIsBoundedInBytesForAnyPlugin) {
    for (const char* implementation : {"hoarder:eager", "hoarder:lazy"}) {
        expect_in_new_process([=] {
            for (int size = 3'000'000; size < 3'000'200; ++size)
                const dnnl::primitive dropped(
                    from_text(cpu(), "eltwise --alg=relu " + std::to_string(size), implementation));
            EXPECT_LT(resident_megabytes(), 100);
        });
    }
}

TEST_F(KeptMemory, HeavyPlansDoNotPushOutLightOnesInUse) {
    expect_in_new_process([] {
        const auto describe = [](int size) {
            return from_text(cpu(), "eltwise --alg=relu " + std::to_string(size), "hoarder:eager");
        };
        const auto identity = [](const dnnl::primitive_desc& descriptor) {
            return dnnl_primitive_desc_query_md(descriptor.get(), dnnl_query_src_md, 0);
        };
        const dnnl::primitive_desc light = describe(10);
        for (int size = 3'000'000; size < 3'000'050; ++size) {
            describe(size);
            ASSERT_EQ(identity(describe(10)), identity(light));
        }
    });
}

} // namespace
} // namespace plugdnn::testing

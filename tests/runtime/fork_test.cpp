// A child can use the library, whatever its parent's other threads were doing in it.
#include <sys/wait.h>

#include <plugdnn/plugdnn.hpp>
#include <thread>

#include "support/new_process.hpp"
#include "support/process.hpp"

namespace plugdnn::testing {
namespace {

void create(const std::string& problem, const char* backends) {
    const dnnl::primitive primitive(from_text({dnnl::engine::kind::cpu, 0}, problem, backends));
}

// Forks, while other threads do `work(number)` for ever new numbers. The child repeats the latest.
void expect_children_to_work(int children, const std::function<void(int)>& work) {
    if (sanitized) GTEST_SKIP() << "a sanitizer's allocator does not survive such a fork";
    std::atomic<int> latest = 0;
    const auto keep_working = [&](const std::stop_token& stop) {
        while (!stop.stop_requested()) work(++latest);
    };
    const std::jthread first(keep_working), second(keep_working);
    for (int child = 0; child < children; ++child) {
        std::this_thread::sleep_for(std::chrono::microseconds(300));
        const pid_t process = fork();
        if (process == 0) {
            alarm(30);
            work(latest);
            _exit(0);
        }
        int status = -1;
        waitpid(process, &status, 0);
        ASSERT_EQ(status, 0) << "child " << child;
    }
}

void create_convolution(int number) {
    create("conv mb1ic" + std::to_string(1 + number % 61) + "ih" + std::to_string(5 + number % 67) +
               "oc24kh3ph1",
           "");
}

TEST(Fork, WhileOthersGenerateCode) { expect_children_to_work(30, create_convolution); }

TEST(Fork, WhileOthersHoldAPluginsOwnLock) {
    expect_children_to_work(
        10, [](int number) { create("eltwise --alg=tanh " + std::to_string(number + 1), "hoarder"); });
}

TEST(Fork, WhileOthersMakeTheFirstCall) {
    expect_in_new_process([] { expect_children_to_work(3, create_convolution); });
}

} // namespace
} // namespace plugdnn::testing

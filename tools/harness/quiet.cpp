#include "harness/quiet.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <thread>

namespace plugdnn::harness {
namespace {

// The state follows the thread's name, which is in parentheses.
bool is_running(const std::filesystem::directory_entry& thread) {
    std::string status;
    std::getline(std::ifstream(thread.path() / "stat"), status);
    return status.find(") R ") != std::string::npos;
}

auto running_threads() {
    std::error_code ignored;
    return std::count_if(std::filesystem::directory_iterator("/proc/self/task", ignored), {}, is_running);
}

} // namespace

void wait_until_quiet() {
    using namespace std::chrono;
    const auto deadline = steady_clock::now() + 50ms;
    while (running_threads() > 1 && steady_clock::now() < deadline) std::this_thread::sleep_for(200us);
}

} // namespace plugdnn::harness

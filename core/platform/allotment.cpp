#include "platform/allotment.hpp"

#include <unistd.h>

#include <algorithm>
#include <climits>
#include <filesystem>
#include <fstream>

#include "base/split.hpp"

namespace plugdnn::core {
namespace {

namespace fs = std::filesystem;

constexpr pid_t calling_thread = 0;

cpu_set_t processors_of(pid_t thread) {
    cpu_set_t processors{};
    sched_getaffinity(thread, sizeof processors, &processors);
    return processors;
}

cpu_set_t with_main_threads(cpu_set_t processors) {
    const cpu_set_t main = processors_of(getpid());
    CPU_OR(&processors, &processors, &main);
    return processors;
}

// Version 2 of control groups has both numbers in one file. No limit is "max" there, and -1 in version 1.
int quota_in(const fs::path& group) {
    int64_t quota = 0, period = 0;
    if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
        std::ifstream(group / "cpu.cfs_quota_us") >> quota;
        std::ifstream(group / "cpu.cfs_period_us") >> period;
    }
    return quota > 0 && period > 0 ? int(std::min<int64_t>((quota - 1) / period + 1, INT_MAX)) : INT_MAX;
}

int read_quota() {
    int least = INT_MAX;
    std::ifstream groups("/proc/self/cgroup");
    for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                                std::getline(groups, controllers, ':') &&
                                                std::getline(groups, path);) {
        if (!controllers.empty() && std::ranges::count(split_list(controllers, ','), "cpu") == 0) continue;
        // The quota of each enclosing group holds too. A container sees its own group as the root.
        fs::path group = controllers.empty() ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu";
        least = std::min(least, quota_in(group));
        for (const std::string_view name : split_list(path, '/'))
            least = std::min(least, quota_in(group /= name));
    }
    return least;
}

} // namespace

int allowed_processor_count() {
    const cpu_set_t processors = with_main_threads(processors_of(calling_thread));
    return std::max(CPU_COUNT(&processors), 1);
}

int processor_quota() {
    static const int quota = read_quota();
    return quota;
}

Unpinned::Unpinned() : own_(processors_of(calling_thread)) {
    const cpu_set_t all = with_main_threads(own_);
    was_pinned_ = !CPU_EQUAL(&all, &own_) && sched_setaffinity(calling_thread, sizeof all, &all) == 0;
}

Unpinned::~Unpinned() {
    if (was_pinned_) sched_setaffinity(calling_thread, sizeof own_, &own_);
}

} // namespace plugdnn::core

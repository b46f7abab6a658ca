#include "dispatch/weighing.hpp"

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "base/hash.hpp"

namespace plugdnn::core {
namespace {

// Of the time spent in the weighed calls, about this much goes to each of the two readings.
constexpr double share_for_reading = 0.005;
// Bytes a second. What grows faster than a thread can fill it is another thread's.
constexpr double fastest_filling = 100e9;

// Averages, in which the last few calls count most.
struct History {
    double call_seconds = 0;
    double reading_seconds = 0;
    double sampled_bytes = 0;
    double sampled_seconds = 0;
};
thread_local History history;

void update(double& average, double latest) { average += (latest - average) / 8; }

double seconds(auto duration) { return std::chrono::duration<double>(duration).count(); }

// In [0, 1). A regular choice could fall in step with the program, and always miss its large plans.
double random_from(auto time) {
    Hasher hasher;
    hasher.add(time.time_since_epoch().count());
    return double(uint32_t(hasher.value())) * 0x1p-32;
}

} // namespace

Weighing::Reading Weighing::read() {
    // Under another allocator this starts glibc's own, which aborts later if two threads do so at once.
    [[maybe_unused]] static const struct mallinfo2 first = mallinfo2();
    const struct mallinfo2 heap = mallinfo2();
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return {double(heap.uordblks + heap.hblkhd), double(usage.ru_minflt) * getpagesize()};
}

Weighing::Weighing() {
    History& past = history;
    if (random_from(start_) * past.reading_seconds > share_for_reading * past.call_seconds) return;
    before_ = read();
    const Clock::time_point now = Clock::now();
    // One reading that was interrupted must not end the sampling.
    const double reading = seconds(now - start_);
    past.reading_seconds = std::min(reading, 2 * past.reading_seconds + 1e-6);
    start_ = now;
}

size_t Weighing::finish() const {
    History& past = history;
    const double elapsed = seconds(Clock::now() - start_);
    update(past.call_seconds, elapsed);
    if (!before_)
        return past.sampled_seconds > 0 ? size_t(elapsed * past.sampled_bytes / past.sampled_seconds) : 0;
    const Reading after = read();
    const double kept = std::min(std::max(after.heap - before_->heap, after.touched - before_->touched),
                                 elapsed * fastest_filling);
    update(past.sampled_bytes, kept);
    update(past.sampled_seconds, elapsed);
    return size_t(kept);
}

} // namespace plugdnn::core

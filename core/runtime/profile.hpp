// The time of each execution on a stream that was made with `dnnl_stream_profiling`.
#pragma once

#include <cstdint>
#include <vector>

#include "base/fork.hpp"

namespace plugdnn::core {

class Profile {
public:
    void add(uint64_t nanoseconds) {
        const std::lock_guard lock(mutex_);
        times_.push_back(nanoseconds);
    }

    void reset() {
        const std::lock_guard lock(mutex_);
        times_.clear();
    }

    std::vector<uint64_t> times() {
        const std::lock_guard lock(mutex_);
        return times_;
    }

private:
    Mutex mutex_;
    std::vector<uint64_t> times_;
};

} // namespace plugdnn::core

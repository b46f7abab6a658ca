// What an application implements to lend the library its threads. The order of the virtual functions is
// part of the binary interface.
#pragma once

#include <cstdint>
#include <functional>

namespace dnnl::threadpool_interop {

struct threadpool_iface {
    // A flag: parallel_for may return before its calls have finished.
    static constexpr uint64_t ASYNCHRONOUS = 1;

    virtual int get_num_threads() const = 0;
    // Whether the calling thread is one of the pool's.
    virtual bool get_in_parallel() const = 0;
    // Calls body(i, count) for each i below count.
    virtual void parallel_for(int count, const std::function<void(int, int)>& body) = 0;
    virtual uint64_t get_flags() const = 0;
    // Returns once everything submitted has finished.
    virtual void wait() = 0;
    virtual ~threadpool_iface() = default;
};

} // namespace dnnl::threadpool_interop

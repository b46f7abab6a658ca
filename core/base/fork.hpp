// A child of `fork` has only the thread that forked. A lock that another thread held stays locked in it for
// good, and what that thread was changing stays half changed. So `fork` waits until no other thread is at
// such work. The initialization of every function-local static in the library counts as such work too.
#pragma once

#include <mutex>

namespace plugdnn::core {

// While one exists, `fork` on another thread waits. They nest, and cost two atomic operations.
class ForkDelay {
public:
    ForkDelay() { begin(); }
    ForkDelay(const ForkDelay&) = delete;
    ForkDelay& operator=(const ForkDelay&) = delete;
    ~ForkDelay() { end(); }

    static void begin() noexcept;
    static void end() noexcept;
};

// A mutex that no child inherits locked.
class Mutex {
public:
    void lock() {
        ForkDelay::begin();
        mutex_.lock();
    }
    void unlock() {
        mutex_.unlock();
        ForkDelay::end();
    }

private:
    std::mutex mutex_;
};

// Makes the wait come before the `pthread_atfork` handlers registered so far, whose locks the awaited work
// may need.
void wait_before_other_fork_handlers();

} // namespace plugdnn::core

// Finds out how much memory a plugin keeps when it plans or prepares, without the plugin's help.
//
// The measure is the growth of the heap, or the pages that the thread touched first, whichever is more.
// Reading those can cost more than a small plan does. So only a sample of calls is measured, and the others
// are taken to keep as much for their time as the sample did.
#pragma once

#include <chrono>
#include <cstddef>
#include <optional>

namespace plugdnn::core {

class Weighing {
public:
    Weighing();

    // The bytes kept since the start. Call it once.
    size_t finish() const;

private:
    using Clock = std::chrono::steady_clock;

    struct Reading {
        double heap;
        double touched;
    };
    static Reading read();

    Clock::time_point start_ = Clock::now();
    std::optional<Reading> before_;
};

} // namespace plugdnn::core

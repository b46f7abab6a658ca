// The caller's rounding mode.
//
// Sums, products and conversions to integers follow it, as they do in oneDNN. Functions and statistics
// cannot: they find whole numbers by adding a large one, and see an overflow by its infinity. So they run
// with rounding to nearest, which the workers take over from the calling thread.
#pragma once

#include <plugdnn/sdk/planner.hpp>

namespace plugdnn::jit {

// This thread rounds to nearest while one lives.
class NearestRounding {
public:
    NearestRounding();
    NearestRounding(const NearestRounding&) = delete;
    NearestRounding& operator=(const NearestRounding&) = delete;
    ~NearestRounding();

private:
    unsigned callers_mode_;
};

// The kernel itself, if its problem can follow the caller's mode.
Outcome with_safe_rounding(const Planner& planner, Outcome kernel);

} // namespace plugdnn::jit

// Which problems the sweep draws: every primitive in turn, and more of those with the most ways to plan.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "check/generator/generator.hpp"

namespace plugdnn::sweep {

struct Case {
    std::string problem;
    bool is_run = true; // Otherwise it is only planned, and may be far larger.
};

class Problems {
public:
    // No `primitives` means all. `scale` multiplies the sizes of the problems that are run.
    Problems(const std::vector<std::string>& primitives, uint64_t seed, double scale, double share_run);

    Case operator[](int number) const;

private:
    std::vector<const check::Primitive*> turns_;
    uint64_t seed_;
    double scale_, share_run_;
};

} // namespace plugdnn::sweep

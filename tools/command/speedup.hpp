// How much faster one side is than another over many problems. One figure can mislead, so there are several.
#pragma once

#include <string>
#include <vector>

namespace plugdnn::command {

struct Speedup {
    // What each side takes for all the calls of one problem.
    struct Times {
        double baseline;
        double own;

        double ratio() const { return baseline / own; }
    };

    Speedup() = default;
    explicit Speedup(std::vector<Times> problems);

    // A sentence if a few problems carry the total, or else nothing.
    std::string caveat() const;

    size_t problems = 0;
    double total = 0;
    double mean = 0; // Geometric, with each problem's gain counting for 10x at most.
    double median = 0;
    double worst = 0;
    size_t carriers = 0;         // The few problems that take the total far from the median, if any do.
    double without_carriers = 0; // The total of the others.
};

} // namespace plugdnn::command

// What one call wrote, and whether two such results agree.
#pragma once

#include <map>
#include <string>

#include "harness/host_tensor.hpp"
#include "harness/tolerance.hpp"

namespace plugdnn::harness {

struct Output {
    std::string name;
    HostTensor values;
    Tolerance tolerance;
};

// By argument. The workspace is private to its implementation, so it is left out.
using Result = std::map<int, Output>;

struct Difference {
    bool agrees = true;
    double error = 0;        // The largest distance between two values, over the size of the values.
    std::string explanation; // If they disagree: where, by how much, and how often.
};

// Compares two results of one problem on the same inputs. NaN and infinities must be in the same places.
Difference compare(const Result& expected, const Result& actual);

} // namespace plugdnn::harness

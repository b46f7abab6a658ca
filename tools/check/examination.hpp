// Everything that is asked of one implementation on one problem.
#pragma once

#include <optional>

#include "harness/trial.hpp"

namespace plugdnn::check {

class Examination {
public:
    // Told what is about to be tried, such as "in place", so that a crash can be put down to it.
    using Announce = std::function<void(const char* stage)>;

    Examination(const std::string& problem, uint64_t seed, Announce announce);

    dnnl_primitive_kind_t kind() const { return harness::problem_of(reference_).kind(); }

    // Throws at the first fault, with what it is.
    void examine(const harness::Descriptor& candidate);

private:
    enum Data { ordinary_values, special_values };

    const harness::Result& expected(Data data);
    void examine_concurrently(const harness::Descriptor& candidate) const;

    harness::Descriptor reference_;
    uint64_t seed_;
    Announce announce_;
    std::array<std::optional<harness::Result>, 2> expected_; // By Data.
};

} // namespace plugdnn::check

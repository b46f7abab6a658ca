// Everything that is asked of a plugin's implementations on one problem.
#pragma once

#include <optional>

#include "check/check.hpp"
#include "harness/isolation.hpp"
#include "harness/trial.hpp"

namespace plugdnn::check {

enum class Depth {
    brief,             // Only the runs that a problem's size bears on.
    full,              // Every kind of run, on one or two other numbers of threads.
    every_thread_count // Whatever the others might try, so that it repeats their failures.
};

class Examination {
public:
    // The culprits of `earlier` faults do not run again.
    Examination(dnnl::engine engine, std::string problem, const CheckOptions& options,
                const harness::Faults& earlier);

    // The first fault of each implementation.
    harness::Faults run(Depth depth);

private:
    enum Data { ordinary_values, other_values, special_values };

    bool is_cpu() const { return engine_.get_kind() == dnnl::engine::kind::cpu; }
    const harness::Result& expected(Data data);
    std::vector<int> other_thread_counts(Depth depth) const;
    void for_each_candidate(int threads, const std::function<void(const harness::Descriptor&)>& examine);
    void begin(const std::string& stage);

    // These throw at the first fault.
    void examine_calls_in_a_row(const harness::Descriptor& candidate);
    void examine_special_calls(const harness::Descriptor& candidate);
    void examine_concurrently(const harness::Descriptor& candidate);

    dnnl::engine engine_;
    std::string problem_;
    std::string selection_;
    uint64_t seed_;
    const harness::Faults& earlier_;
    harness::Faults found_;
    std::string stage_;
    std::array<std::optional<harness::Result>, 3> expected_; // By Data.
};

} // namespace plugdnn::check

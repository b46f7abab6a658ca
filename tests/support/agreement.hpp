// Holds every implementation among some back ends against cpu_ref.
#pragma once

#include <gtest/gtest.h>

#include "harness/trial.hpp"

namespace plugdnn::harness {

using Texts = std::vector<std::string>;

inline const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);

inline void expect_agreement(const std::string& backends, const std::string& problem) {
    SCOPED_TRACE(problem);
    const TrialOptions options{.seed = 1};
    const Result expected = Trial(from_text(cpu, problem, "cpu_ref"), options).run();
    const std::vector<Descriptor> candidates = ranked_list(cpu, problem, backends);
    ASSERT_FALSE(candidates.empty());
    for (const Descriptor& candidate : candidates) {
        const Difference difference = compare(expected, Trial(candidate, options).run());
        EXPECT_TRUE(difference.agrees) << candidate.impl_info_str() << ": " << difference.explanation;
    }
}

// Each problem that takes one text from every list.
inline void expect_all_agree(const std::string& backends, const std::vector<Texts>& choices,
                             const std::string& start = {}) {
    if (choices.empty()) return expect_agreement(backends, start);
    for (const std::string& text : choices.front())
        expect_all_agree(backends, {choices.begin() + 1, choices.end()},
                         std::string(start).append(start.empty() ? "" : " ").append(text));
}

} // namespace plugdnn::harness

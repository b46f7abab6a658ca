// A problem with given inputs and known outputs, tried on every implementation in its ranked list.
#pragma once

#include <gtest/gtest.h>

#include "harness/trial.hpp"

namespace plugdnn::testing {

// By argument, in row-major order. A list shorter than its tensor repeats.
using ValuesByArgument = std::map<int, std::vector<double>>;

inline std::vector<harness::Descriptor> implementations_of(const std::string& problem) {
    return harness::ranked_list(dnnl::engine(dnnl::engine::kind::cpu, 0), problem);
}

inline void expect_output(const harness::Output& output, const std::vector<double>& expected,
                          double tolerance) {
    ASSERT_EQ(output.values.size() % std::ssize(expected), 0) << output.name;
    for (Dim position = 0; position < output.values.size(); ++position) {
        const double want = expected[position % expected.size()], got = output.values[position];
        const bool is_near =
            std::isfinite(want) && std::abs(got - want) <= tolerance * std::max(std::abs(want), 1.0);
        if (got == want || is_near || (std::isnan(got) && std::isnan(want))) continue;
        FAIL() << output.name << "[" << position << "] is " << got << ", not " << want;
    }
}

// `options` may bring its own allocator.
inline void expect_values(const std::string& problem, const ValuesByArgument& inputs,
                          const ValuesByArgument& outputs, double tolerance = 1e-6,
                          harness::TrialOptions options = {}) {
    options.adjust_input = [&](int id, harness::HostTensor& values) {
        if (!inputs.contains(id)) return;
        const std::vector<double>& given = inputs.at(id);
        for (Dim position = 0; position < values.size(); ++position)
            values.set(position, given[position % given.size()]);
    };
    const auto implementations = implementations_of(problem);
    ASSERT_FALSE(implementations.empty()) << problem;
    for (const harness::Descriptor& implementation : implementations) {
        SCOPED_TRACE(implementation.impl_info_str() + (": " + problem));
        const harness::Result result = harness::Trial(implementation, options).run();
        for (const auto& [id, expected] : outputs) expect_output(result.at(id), expected, tolerance);
    }
}

// For the many problems with one source and one result.
inline void expect_mapping(const std::string& problem, const std::vector<double>& source,
                           const std::vector<double>& result, double tolerance = 1e-6) {
    expect_values(problem, {{DNNL_ARG_SRC, source}}, {{DNNL_ARG_DST, result}}, tolerance);
}

} // namespace plugdnn::testing

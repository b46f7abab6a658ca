// What a check found: which implementations were offered what, and every failure.
#pragma once

#include <map>

#include "check/check.hpp"

namespace plugdnn::check {

struct Coverage {
    int accepted = 0;
    int failed = 0;
    std::map<std::string, int> refusals; // By reason.

    int declined() const;
};

struct Failure {
    std::string implementation;
    std::string problem;
    std::string stage;
    std::string fault;
};

struct Report {
    std::map<std::pair<std::string, std::string>, Coverage> coverage; // By primitive and implementation.
    std::vector<Failure> failures;
    int problems = 0;
    int unchecked = 0; // Those that did not fit in memory.
    bool was_interrupted = false;

    int accepted() const;
    // A plugin that accepts nothing has shown nothing.
    bool passed() const { return failures.empty() && accepted() > 0 && unchecked == 0 && !was_interrupted; }
};

void print_failure(const CheckOptions& options, const Failure& failure);
void print_summary(const CheckOptions& options, const Report& report);
void print_json(const CheckOptions& options, const Report& report);

} // namespace plugdnn::check

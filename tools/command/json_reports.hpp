// What `--json` prints. It is all here, so that one file depends on the JSON library.
#pragma once

#include <plugdnn/plugdnn.hpp>

#include "command/comparison.hpp"
#include "command/run_report.hpp"

namespace plugdnn::command {

struct Explanation {
    std::string problem;
    std::string engine;
    std::vector<Verdict> verdicts;
};

std::string json_of(const std::vector<plugdnn_plugin_info>& plugins);
std::string json_of(const std::vector<Explanation>& explanations);
std::string json_of(const Comparison& comparison);
std::string json_of(const RunReport& report);

} // namespace plugdnn::command

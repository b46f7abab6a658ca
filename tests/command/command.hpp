// The command, run as a user runs it, on the mock plugins.
#pragma once

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "support/process.hpp"

namespace plugdnn::testing {

using nlohmann::json;

inline constexpr const char* client = MOCK_PLUGINS "/client";
inline constexpr const char* relu = "eltwise --dir=FWD_I --alg=relu 12x12"; // The client's.
inline const Environment with_mocks{{"PLUGDNN_PLUGIN_PATH", MOCK_PLUGINS "/ranking"}};
inline const Environment with_wrong_plugin{{"PLUGDNN_PLUGIN_PATH", MOCK_PLUGINS "/wrong"}};
inline const Environment with_faulty_plugin{{"PLUGDNN_PLUGIN_PATH", FAULTY_PLUGINS}};

inline Finished command(std::vector<std::string> words, const Environment& environment = {}) {
    words.insert(words.begin(), PLUGDNN_COMMAND);
    return run_program(words, environment);
}

// In the script, `plugdnn` is the command, and the working directory is `folder`.
inline Finished shell(const TemporaryFolder& folder, const std::string& script,
                      const Environment& environment = {}) {
    return run_program(
        {"sh", "-c", R"(plugdnn() { "$0" "$@"; }; cd "$1"; )" + script, PLUGDNN_COMMAND, folder.path()},
        environment);
}

inline Environment with(Environment environment, const Environment& more) {
    environment.insert(more.begin(), more.end());
    return environment;
}

} // namespace plugdnn::testing

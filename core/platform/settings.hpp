// Process-wide settings: read once from the environment, and changed by oneDNN's control calls.
#pragma once

#include <oneapi/dnnl/dnnl_types.h>

#include <atomic>
#include <optional>
#include <string>

namespace plugdnn::core {

inline constexpr int most_threads = 1024;
inline constexpr int usual_cache_capacity = 1024;

struct Settings {
    Settings();

    const std::string backends;
    const std::string plugin_path;
    const std::string tuning_file;
    const std::string shadow_backends;
    const std::string report_file;
    const std::optional<int> threads; // OMP_NUM_THREADS.
    std::atomic<dnnl_fpmath_mode_t> fpmath_mode;
    std::atomic<int> cache_capacity;
};

Settings& settings();

// Empty if unset.
std::string environment(const char* name);
// ONEDNN_<name>, or else DNNL_<name>, in lower case.
std::string onednn_environment(const char* name);
// The same as a number from 0 up, or `fallback` if it is unset or is none.
int onednn_number(const char* name, int fallback);

std::string lower_case(std::string text);

} // namespace plugdnn::core

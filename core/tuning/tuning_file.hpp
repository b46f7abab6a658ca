// The file that `plugdnn tune` writes and PLUGDNN_TUNING reads: versioned JSON, one entry for each
// problem on each processor, instruction set, engine, device and thread count.
#pragma once

#include <string>
#include <vector>

namespace plugdnn::core {

struct TuningEntry {
    std::string problem; // Its canonical text.
    std::string processor;
    std::string engine;
    int threads = 0;
    std::string implementation;
    std::string plugin_version;
    double seconds = 0;
    // Where a file lacks these two, its entry holds for any.
    std::string isa;    // `dnnl_cpu_isa2str` of the effective instruction set.
    std::string device; // The name of a gpu engine's device.
};

inline constexpr size_t largest_tuning_file = size_t{256} << 20;

// Fails, with the cause, on a damaged file or one from a newer release.
std::vector<TuningEntry> parse_tuning(std::string_view text);

// The text of a file with these entries added. They replace those with the same key, and all else in
// `existing` stays. An empty `existing` is a new file.
std::string merge_tuning(std::string_view existing, const std::vector<TuningEntry>& entries);

} // namespace plugdnn::core

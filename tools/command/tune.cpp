// `plugdnn tune`: records each problem's fastest correct implementation.
#include <fcntl.h>
#include <oneapi/dnnl/dnnl_debug.h>
#include <oneapi/dnnl/dnnl_threadpool.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>

#include "base/error.hpp"
#include "base/files.hpp"
#include "command/backends.hpp"
#include "command/commands.hpp"
#include "command/json_reports.hpp"
#include "command/output.hpp"
#include "platform/features.hpp"
#include "tuning/tuning_file.hpp"

namespace plugdnn::command {
namespace {

// Two tunings into one file must not both start from its old contents. The file itself is replaced,
// so the lock is on its folder.
class FolderLock {
public:
    explicit FolderLock(const std::string& file) {
        const auto folder = std::filesystem::weakly_canonical(std::filesystem::absolute(file)).parent_path();
        descriptor_ = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (descriptor_ < 0)
            throw std::runtime_error("cannot open the folder " + folder.string() + ": " +
                                     std::strerror(errno));
        flock(descriptor_, LOCK_EX);
    }
    FolderLock(const FolderLock&) = delete;
    FolderLock& operator=(const FolderLock&) = delete;
    ~FolderLock() { close(descriptor_); }

private:
    int descriptor_;
};

std::string merged_with(const std::string& file, const std::vector<core::TuningEntry>& entries) {
    try {
        return core::merge_tuning(
            std::filesystem::exists(file) ? core::read_file(file, core::largest_tuning_file) : "", entries);
    } catch (const Error& error) {
        throw std::runtime_error(file + " is left untouched: " + error.what());
    }
}

// Contests run on the first device of each plugin.
std::string device_of(const Contestant& contestant) {
    const auto plugin = find_plugin(contestant.plugin);
    return contestant.engine == "gpu" && plugin->device_count > 0 ? plugin->device_names[0] : "";
}

std::vector<core::TuningEntry> winners_of(const Comparison& comparison) {
    int threads = 0;
    dnnl_threadpool_interop_get_max_concurrency(&threads);
    const std::string processor = core::processor_name();
    const std::string isa = dnnl_cpu_isa2str(dnnl_get_effective_cpu_isa());
    std::vector<core::TuningEntry> entries;
    for (const Contest& contest : comparison.contests)
        for (const char* engine : {"cpu", "gpu"})
            if (const Contestant* winner = contest.fastest(engine))
                entries.push_back({contest.entry.problem, processor, engine, threads, winner->implementation,
                                   find_plugin(winner->plugin)->version, winner->seconds,
                                   winner->engine == "cpu" ? isa : "", device_of(*winner)});
    return entries;
}

std::string summary_of(const Comparison& comparison, const std::string& file) {
    size_t tuned = 0;
    size_t changed = 0;
    double before = 0;
    double after = 0;
    for (const Contest& contest : comparison.contests) {
        if (contest.contestants.empty()) continue;
        const Contestant& first = contest.contestants.front();
        const Contestant* winner = contest.fastest(first.engine);
        if (!winner) continue;
        ++tuned;
        changed += winner != &first;
        before += (first.agrees() ? first : *winner).seconds * double(contest.entry.calls);
        after += winner->seconds * double(contest.entry.calls);
    }
    return "Tuned " + count_text(tuned, "problem") +
           formatted("; %zu now rank another implementation first.\n", changed) + "The workload takes " +
           duration_text(after) + " instead of " + duration_text(before) + ".\n" +
           "To use it, set PLUGDNN_TUNING to " + printable(file) + "\n";
}

} // namespace

int tune(const Options& options) {
    const Workload workload = Workload::from_arguments(options.inputs);
    {
        // A file that cannot take the results is refused before the work, not after.
        const FolderLock lock(options.tuning_file);
        merged_with(options.tuning_file, {});
    }
    const Comparison comparison = run_contests(workload, options, [](const Contest& contest) {
        for (const Contestant& one : contest.contestants)
            if (!one.agrees())
                warn(one.implementation + " is wrong on " + contest.entry.problem + ": " + one.fault);
    });
    const FolderLock lock(options.tuning_file);
    core::replace_file(options.tuning_file, merged_with(options.tuning_file, winners_of(comparison)));
    print(options.json ? json_of(comparison) : summary_of(comparison, options.tuning_file));
    return comparison.all_agree() ? fine : results_differ;
}

} // namespace plugdnn::command

#include "tuning/tuning.hpp"

#include <oneapi/dnnl/dnnl_debug.h>

#include <unordered_map>

#include "base/files.hpp"
#include "base/forever.hpp"
#include "platform/features.hpp"
#include "platform/log.hpp"
#include "platform/processor.hpp"
#include "platform/settings.hpp"
#include "text/text.hpp"
#include "tuning/tuning_file.hpp"

namespace plugdnn::core {
namespace {

struct Winner {
    TunedChoice choice;
    int threads;
    std::string device;
};

// By engine and problem.
using Winners = std::unordered_map<std::string, std::vector<Winner>>;

std::string key_of(std::string_view engine, std::string_view problem) { return join(engine, " ", problem); }

bool is_current(const TuningEntry& entry) {
    const Plugin* plugin = find_plugin(entry.implementation.substr(0, entry.implementation.find(':')));
    return plugin && plugin->manifest().version == entry.plugin_version;
}

Winners read_winners(const std::string& path) {
    Winners winners;
    const std::string processor = processor_name();
    const std::string isa = dnnl_cpu_isa2str(effective_isa());
    size_t stale = 0;
    std::string foreign; // Where the entries for elsewhere were tuned.
    for (TuningEntry& entry : parse_tuning(read_file(path, largest_tuning_file))) {
        if (entry.processor != processor) {
            if (foreign.empty()) foreign = "on another processor";
        } else if (!entry.isa.empty() && entry.isa != isa) {
            foreign = join("for the instruction set ", entry.isa, ", not ", isa);
        } else if (!is_current(entry)) {
            ++stale;
        } else {
            winners[key_of(entry.engine, entry.problem)].push_back(
                {{std::move(entry.implementation), entry.seconds}, entry.threads, std::move(entry.device)});
        }
    }
    // One file may serve several machines, so others' entries matter only if there are none for this one.
    if (stale > 0) {
        log_warning("PLUGDNN_TUNING: ignoring ", stale, " stale entries of ", path,
                    ", whose plugin has changed or is gone; run `plugdnn tune` again");
    } else if (winners.empty() && !foreign.empty()) {
        log_warning("PLUGDNN_TUNING: ignoring the stale file ", path, ", which was tuned ", foreign);
    }
    return winners;
}

const Winners& winners() {
    static const Winners& all = []() -> const Winners& {
        auto& read = forever<Winners>();
        if (guarded([&] { read = read_winners(settings().tuning_file); }) != dnnl_success)
            log_warning("PLUGDNN_TUNING: ignoring ", settings().tuning_file, ": ", last_error());
        return read;
    }();
    return all;
}

void warn_once_of(const Winner& unused, int threads) {
    static std::atomic<bool> warned = false;
    if (warned.exchange(true)) return;
    log_warning("PLUGDNN_TUNING: ignoring entries of ", settings().tuning_file, " that were tuned ",
                unused.threads == threads ? join("on the device ", unused.device)
                                          : join("at a thread count of ", unused.threads, ", not ", threads),
                "; run `plugdnn tune` again");
}

} // namespace

const TunedChoice* find_tuned(const Problem& problem, const Engine& engine, int threads) {
    if (settings().tuning_file.empty() || winners().empty()) return nullptr;
    const auto found = winners().find(key_of(engine.is_cpu() ? "cpu" : "gpu", canonical_text(problem)));
    if (found == winners().end()) return nullptr;
    const auto holds = [&](const Winner& winner) {
        return winner.threads == threads &&
               (winner.device.empty() || engine.name.empty() || winner.device == engine.name);
    };
    // Later entries are newer.
    const auto newest = std::find_if(found->second.rbegin(), found->second.rend(), holds);
    if (newest != found->second.rend()) return &newest->choice;
    warn_once_of(found->second.back(), threads);
    return nullptr;
}

} // namespace plugdnn::core

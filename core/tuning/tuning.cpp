#include "tuning/tuning.hpp"

#include <unordered_map>

#include "base/files.hpp"
#include "base/forever.hpp"
#include "platform/log.hpp"
#include "platform/processor_name.hpp"
#include "platform/settings.hpp"
#include "registry/plugin.hpp"
#include "text/text.hpp"
#include "tuning/tuning_file.hpp"

namespace plugdnn::core {
namespace {

using Winners = std::unordered_map<std::string, TunedChoice>;

std::string key_of(std::string_view engine, int threads, std::string_view problem) {
    return join(engine, " ", threads, " ", problem);
}

bool is_current(const TuningEntry& entry) {
    const Plugin* plugin = find_plugin(entry.implementation.substr(0, entry.implementation.find(':')));
    return plugin && plugin->manifest().version == entry.plugin_version;
}

Winners read_winners(const std::string& path) {
    Winners winners;
    const std::string processor = processor_name();
    size_t stale = 0;
    size_t foreign = 0;
    for (TuningEntry& entry : parse_tuning(read_file(path, largest_tuning_file))) {
        if (entry.processor != processor) {
            ++foreign;
        } else if (!is_current(entry)) {
            ++stale;
        } else {
            winners[key_of(entry.engine, entry.threads, entry.problem)] = {std::move(entry.implementation),
                                                                           entry.seconds};
        }
    }
    // One file may serve several machines, so others' entries matter only if there are none for this one.
    if (stale > 0) {
        log_warning("PLUGDNN_TUNING: ignoring ", stale, " stale entries of ", path,
                    ", whose plugin has changed or is gone; run `plugdnn tune` again");
    } else if (winners.empty() && foreign > 0) {
        log_warning("PLUGDNN_TUNING: ignoring the stale file ", path,
                    ", which was tuned on another processor");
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

} // namespace

const TunedChoice* find_tuned(const Problem& problem, dnnl_engine_kind_t engine, int threads) {
    if (settings().tuning_file.empty() || winners().empty()) return nullptr;
    const auto found =
        winners().find(key_of(engine == dnnl_cpu ? "cpu" : "gpu", threads, canonical_text(problem)));
    return found == winners().end() ? nullptr : &found->second;
}

} // namespace plugdnn::core

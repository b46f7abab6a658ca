#include "command/replay.hpp"

#include <oneapi/dnnl/dnnl_debug.h>
#include <oneapi/dnnl/dnnl_threadpool.h>

#include "command/contest.hpp"
#include "command/output.hpp"
#include "harness/message_fields.hpp"
#include "platform/features.hpp"

namespace plugdnn::command {
namespace {

using harness::Findings;
using harness::Send;

// A trace gives no addresses, so each call of a pass is taken to have weights of its own.
size_t working_set_of(const Workload& workload, const Options& options) {
    if (options.warm || !find_plugin(oracle_plugin)) return 0;
    const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
    double bytes = 0;
    for (const Workload::Entry& entry : workload.entries()) {
        if (!entry.is_traced) continue;
        const auto listed = harness::ranked_list(cpu, entry.problem, oracle_plugin);
        if (listed.empty() || !harness::has_sizes(harness::problem_of(listed.front()))) continue;
        const size_t layers = (entry.calls + options.passes - 1) / options.passes;
        bytes += double(layers) * double(harness::weight_bytes(harness::problem_of(listed.front())));
    }
    return size_t(std::min(bytes, 0x1p60));
}

void send_setting(const Workload& workload, const Options& options, const Send& send) {
    const Backends backends(options.backends);
    Setting setting{.processor = core::processor_name(),
                    .isa = dnnl_cpu_isa2str(dnnl_get_effective_cpu_isa()),
                    .working_set = working_set_of(workload, options),
                    .lacks_plugin = backends.warn_of_absent_plugins()};
    dnnl_threadpool_interop_get_max_concurrency(&setting.threads);
    send(harness::message_of(setting.fields()));
    for (const plugdnn_plugin_info& plugin : plugins())
        send({plugin.name, plugin.version, plugin.device_count > 0 ? plugin.device_names[0] : ""});
}

// The first message is the record itself, and each of the others is one of its parts.
template <class Record, class Part>
void read_findings(const Findings& findings, Record& record, std::vector<Part>& parts) {
    for (const harness::Message& message : findings.messages) {
        if (&message == findings.messages.data()) {
            harness::read_message(message, record.fields());
        } else {
            harness::read_message(message, parts.emplace_back().fields());
        }
    }
}

Contest contest_of(const Workload::Entry& entry, const Findings& findings) {
    Contest contest{.entry = entry, .skipped = findings.failure, .failed = !findings.lacks_memory};
    read_findings(findings, contest, contest.contestants);
    if (contest.skipped.empty()) return contest;
    const std::string where = entry.origin.empty() ? entry.problem : entry.origin;
    for (const harness::Fault& fault : findings.faults)
        warn(where + ": " + fault.culprit + " " + fault.text());
    warn(where + ": not replayed: " + contest.skipped);
    return contest;
}

} // namespace

Comparison replay(const Workload& workload, const Options& options,
                  const std::function<void(const Contest&)>& finished) {
    const std::vector<Workload::Entry>& entries = workload.entries();
    Comparison comparison{.rejections = workload.rejections()};
    harness::Isolation isolation(options.timeout, warn);
    read_findings(isolation.run_one([&](const Send& send) { send_setting(workload, options, send); }),
                  comparison.setting, comparison.setting.plugins);

    std::optional<Backends> backends; // Each child makes its own.
    harness::ColdWeights cold(comparison.setting.working_set);
    std::optional<ProgressBar> bar(std::in_place, 0, entries.size());
    const auto hold = [&](size_t index, const harness::Faults& faults, const Send& send) {
        if (!backends) backends.emplace(options.backends);
        Contest contest = hold_contest(entries[index], *backends, options, faults, cold);
        send(harness::message_of(contest.fields()));
        for (Contestant& contestant : contest.contestants) send(harness::message_of(contestant.fields()));
    };
    const auto note = [&](size_t index, const Findings& findings) {
        bar.reset();
        finished(comparison.contests.emplace_back(contest_of(entries[index], findings)));
        bar.emplace(index + 1, entries.size());
    };
    if (!harness::interruption()) isolation.run(entries.size(), hold, note);
    bar.reset();

    while (comparison.contests.size() < entries.size())
        comparison.contests.push_back(
            {.entry = entries[comparison.contests.size()], .skipped = "interrupted"});
    comparison.met_faults = isolation.met_faults();
    if (comparison.replayed_calls() == 0) throw std::runtime_error("no problem could be run");
    return comparison;
}

int exit_status_of(const Comparison& comparison) {
    if (!comparison.all_agree() || comparison.met_faults) return results_differ;
    return comparison.setting.lacks_plugin ? bad_input : fine;
}

} // namespace plugdnn::command

// `plugdnn explain`: a problem's ranked list, and why the others declined.
#include "command/backends.hpp"
#include "command/commands.hpp"
#include "command/json_reports.hpp"
#include "command/output.hpp"
#include "command/problem_text.hpp"
#include "harness/isolation.hpp"
#include "harness/message_fields.hpp"

namespace plugdnn::command {
namespace {

std::string text_of(const Explanation& explanation) {
    Table ranked({">rank", "implementation", ">estimate"});
    Table declined({"declined", "reason"});
    size_t accepting = 0;
    for (const Verdict& verdict : explanation.verdicts) {
        if (verdict.accepts) {
            ranked.add({std::to_string(++accepting), verdict.implementation,
                        verdict.seconds > 0 ? duration_text(verdict.seconds) : ""});
        } else {
            declined.add({verdict.implementation, verdict.refusal});
        }
    }
    const ProblemText problem(explanation.problem);
    return problem.title + " on the " + explanation.engine + " engine\n" + problem.details + "\n\n" +
           (accepting > 0 ? ranked.text("  ") : "  No selected implementation accepts it.\n") +
           (accepting < explanation.verdicts.size() ? "\n" + declined.text("  ") : "");
}

auto fields_of(Verdict& verdict) {
    return std::tie(verdict.implementation, verdict.accepts, verdict.refusal, verdict.seconds);
}

// A message of one field names an engine, and the verdicts on that engine follow it.
void send_verdicts(const Backends& backends, const std::string& problem, const Options& options,
                   const harness::Send& send) {
    for (const dnnl::engine& engine : backends.engines()) {
        const bool is_cpu = engine.get_kind() == dnnl::engine::kind::cpu;
        std::vector<Verdict> verdicts = plugdnn::explain(engine, problem, options.backends);
        if (is_cpu || !verdicts.empty()) send({is_cpu ? "cpu" : "gpu"});
        for (Verdict& verdict : verdicts) send(harness::message_of(fields_of(verdict)));
    }
}

} // namespace

int explain(const Options& options) {
    const Workload workload = Workload::from_arguments(options.inputs);
    std::vector<Explanation> explanations;
    std::optional<Backends> backends; // Each child makes its own.
    const auto ask = [&](size_t index, const harness::Faults&, const harness::Send& send) {
        if (!backends) backends.emplace(options.backends).warn_of_absent_plugins();
        send_verdicts(*backends, workload.entries()[index].problem, options, send);
    };
    const auto note = [&](size_t index, const harness::Findings& findings) {
        const std::string& problem = workload.entries()[index].problem;
        if (!findings.failure.empty()) throw std::runtime_error(problem + ": " + findings.failure);
        for (const harness::Message& message : findings.messages) {
            if (message.size() == 1) {
                explanations.push_back({problem, message[0]});
            } else {
                harness::read_message(message, fields_of(explanations.back().verdicts.emplace_back()));
            }
        }
    };
    harness::Isolation isolation(options.timeout, warn);
    isolation.run(workload.entries().size(), ask, note);
    if (options.json) {
        print(json_of(explanations));
    } else {
        for (const Explanation& explanation : explanations)
            print((&explanation == explanations.data() ? "" : "\n") + text_of(explanation));
    }
    return isolation.met_faults() ? results_differ : fine;
}

} // namespace plugdnn::command

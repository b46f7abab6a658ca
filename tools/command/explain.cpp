// `plugdnn explain`: a problem's ranked list, and why the others declined.
#include "command/backends.hpp"
#include "command/commands.hpp"
#include "command/json_reports.hpp"
#include "command/output.hpp"
#include "command/problem_text.hpp"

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

} // namespace

int explain(const Options& options) {
    const Backends backends(options.backends);
    const Workload workload = Workload::from_arguments(options.inputs);
    std::vector<Explanation> explanations;
    for (const Workload::Entry& entry : workload.entries()) {
        for (const dnnl::engine& engine : backends.engines()) {
            const bool is_cpu = engine.get_kind() == dnnl::engine::kind::cpu;
            std::vector<Verdict> verdicts = plugdnn::explain(engine, entry.problem, options.backends);
            if (is_cpu || !verdicts.empty())
                explanations.push_back({entry.problem, is_cpu ? "cpu" : "gpu", std::move(verdicts)});
        }
    }
    if (options.json) {
        print(json_of(explanations));
    } else {
        for (const Explanation& explanation : explanations)
            print((&explanation == explanations.data() ? "" : "\n") + text_of(explanation));
    }
    return fine;
}

} // namespace plugdnn::command

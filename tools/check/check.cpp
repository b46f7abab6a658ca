#include "check/check.hpp"

#include <cmath>
#include <plugdnn/plugdnn.hpp>
#include <set>

#include "check/examination.hpp"
#include "check/generator/generator.hpp"
#include "check/report.hpp"
#include "command/output.hpp"
#include "harness/isolation.hpp"

namespace plugdnn::check {
namespace {

using harness::Message;
using harness::Send;

constexpr int quick_cases = 100;
constexpr int long_cases = 1000;

// Past a core's own caches, and deep or wide enough to be cut into blocks in every direction.
constexpr Budget large_problem{.elements = 1.5e6, .flops = 3e8};
// Small enough to be cheap, with room for one axis of many thousands.
constexpr Budget long_problem{.elements = 100e3, .flops = 1e7};

std::string plugin_name(const CheckOptions& options) {
    return options.plugin.substr(0, options.plugin.find(':'));
}

plugdnn_plugin_info find_plugin(const std::string& name) {
    std::string installed;
    for (const plugdnn_plugin_info& plugin : plugins()) {
        if (plugin.name == name) return plugin;
        installed.append(installed.empty() ? "" : ", ").append(plugin.name);
    }
    throw std::invalid_argument("no plugin is named '" + name + "'; there are: " + installed);
}

// What there is to know before any kernel runs.
struct Survey {
    std::set<int> kinds;
    std::optional<size_t> device; // Its index among the gpu engines.
};

void survey_in_child(const CheckOptions& options, const Send& send) {
    const plugdnn_plugin_info plugin = find_plugin(plugin_name(options));
    if (plugin.failure)
        throw std::invalid_argument(plugin_name(options) + " did not load: " + plugin.failure);
    if (plugin.no_device_reason)
        throw std::invalid_argument(plugin_name(options) + " has no device: " + plugin.no_device_reason);
    if (plugin.engine_kind == dnnl_gpu) send({"device", std::to_string(plugin.first_device)});
    for (size_t index = 0; index < plugin.implementation_count; ++index)
        send({"kind", std::to_string(plugin.implementation_kinds[index])});
    dnnl::error::wrap_c_api(
        plugdnn_primitive_attr_set_backends(dnnl::primitive_attr().get(), options.plugin.c_str()),
        "cannot select it");
    for (const std::string& problem : options.problems) canonical_problem(problem);
}

Survey take_survey(const CheckOptions& options, harness::Isolation& isolation) {
    Survey survey;
    const harness::Findings findings =
        isolation.run_one([&](const Send& send) { survey_in_child(options, send); });
    for (const Message& message : findings.messages) {
        if (message[0] == "kind") survey.kinds.insert(std::stoi(message[1]));
        if (message[0] == "device") survey.device = std::stoul(message[1]);
    }
    return survey;
}

std::vector<Primitive> chosen_primitives(const CheckOptions& options, const Survey& survey) {
    const std::span<const Primitive> all = generated_primitives();
    std::vector<Primitive> chosen;
    for (const std::string& name : options.primitives) {
        const auto found = std::find_if(all.begin(), all.end(), [&](const Primitive& one) {
            return name == one.name || name == one.short_name;
        });
        if (found == all.end()) {
            std::string message = "'" + name + "' is not a primitive; there are:";
            for (const Primitive& primitive : all) message.append(" ").append(primitive.short_name);
            throw std::invalid_argument(message);
        }
        chosen.push_back(*found);
    }
    if (chosen.empty())
        std::copy_if(all.begin(), all.end(), std::back_inserter(chosen),
                     [&](const Primitive& one) { return survey.kinds.contains(one.kind); });
    return chosen;
}

struct Case {
    std::function<std::string()> problem;
    Depth depth;
    // A plugin with a narrow scope accepts few problems. Of the cases with one positive number, only the
    // first that it accepts is run.
    size_t group = 0;
};

// Layers of networks, and long, thin or flat shapes.
void add_sized_cases(std::vector<Case>& cases, const Primitive& primitive, uint64_t seed, int count,
                     const Budget& budget, bool with_layers) {
    constexpr int draws = 64;
    for (int number = 0; number < count; ++number) {
        const size_t group = cases.size() + 1;
        for (int draw = number * draws; draw < (number + 1) * draws; ++draw) {
            const bool is_layer = with_layers && primitive.draw_layer && (number + draw) % 2 == 0;
            const auto generate = is_layer ? generate_layer : generate_stretched_problem;
            cases.push_back({[=] { return generate(primitive, seed, draw, budget); }, Depth::brief, group});
        }
    }
}

std::vector<Case> cases_of(const CheckOptions& options, const Survey& survey) {
    std::vector<Case> cases;
    cases.reserve(options.problems.size());
    for (const std::string& problem : options.problems)
        cases.push_back({[problem] { return problem; }, Depth::every_thread_count});
    if (!cases.empty()) return cases;
    const int count = options.cases > 0 ? options.cases : options.is_long ? long_cases : quick_cases;
    const std::vector<Primitive> primitives = chosen_primitives(options, survey);
    for (const Primitive& primitive : primitives) {
        for (int number = 0; number < count; ++number) {
            const auto problem = [=, &options] {
                return generate_problem(primitive, options.seed, number, options.is_long);
            };
            cases.push_back({problem, Depth::full});
        }
        // The fewer the primitives, the more time there is for each.
        const double large_share = std::max(0.01, 0.16 / double(primitives.size()));
        add_sized_cases(cases, primitive, options.seed, count / 16, long_problem, false);
        add_sized_cases(cases, primitive, options.seed, int(std::lround(count * large_share)), large_problem,
                        true);
    }
    return cases;
}

// The child's side.
class Examiner {
public:
    Examiner(const CheckOptions& options, const Survey& survey) : options_(options), device_(survey.device) {}

    void check(const Case& one, const harness::Faults& faults, const Send& send) {
        if (one.group > 0 && one.group == finished_group_) return;
        if (!engine_) {
            const harness::Suspect suspect(plugin_name(options_), "while opening its device");
            engine_ = dnnl::engine(device_ ? dnnl::engine::kind::gpu : dnnl::engine::kind::cpu,
                                   device_.value_or(0));
        }
        const std::string problem = one.problem();
        const std::vector<Verdict> verdicts = explain(engine_, problem, options_.plugin);
        if (one.group > 0 && faults.empty() && std::ranges::none_of(verdicts, &Verdict::accepts)) return;
        finished_group_ = one.group;
        const std::string canonical = canonical_problem(problem);
        send({"problem", problem, canonical.substr(0, canonical.find(','))});
        for (const Verdict& verdict : verdicts)
            send({verdict.accepts ? "accepted" : "declined", verdict.implementation, verdict.refusal});
        Examination examination(engine_, problem, options_, faults);
        for (const harness::Fault& fault : examination.run(one.depth))
            send({"failed", fault.culprit, fault.stage, fault.what});
    }

private:
    const CheckOptions& options_;
    std::optional<size_t> device_;
    dnnl::engine engine_;
    size_t finished_group_ = 0;
};

void record(const CheckOptions& options, const Case& one, const harness::Findings& findings, Report& report) {
    std::string problem = findings.failure.empty() ? "" : one.problem();
    std::string primitive;
    harness::Faults faults = findings.faults;
    for (const Message& message : findings.messages) {
        const std::string& event = message[0];
        if (event == "problem") std::tie(problem, primitive) = std::tie(message[1], message[2]);
        if (event == "declined") ++report.coverage[{primitive, message[1]}].refusals[message[2]];
        if (event == "accepted") ++report.coverage[{primitive, message[1]}].accepted;
        if (event == "failed") faults.push_back({message[1], message[2], message[3]});
    }
    report.problems += !problem.empty();
    if (findings.lacks_memory) {
        ++report.unchecked;
        command::warn(problem + ": not checked: " + findings.failure);
    } else if (!findings.failure.empty()) {
        faults.push_back({options.plugin, "outside its calls", findings.failure});
    }
    for (const auto& [culprit, stage, what] : faults) {
        report.failures.push_back({culprit, problem, stage, what});
        if (const auto row = report.coverage.find({primitive, culprit}); row != report.coverage.end())
            ++row->second.failed;
        if (!options.json) print_failure(options, report.failures.back());
    }
}

} // namespace

int run_check(const CheckOptions& options) {
    harness::Isolation isolation(options.timeout, command::warn);
    const Survey survey = take_survey(options, isolation);
    const std::vector<Case> cases = cases_of(options, survey);
    Examiner examiner(options, survey);
    Report report;
    isolation.run(
        cases.size(),
        [&](size_t index, const harness::Faults& faults, const Send& send) {
            examiner.check(cases[index], faults, send);
        },
        [&](size_t index, const harness::Findings& findings) {
            record(options, cases[index], findings, report);
        });
    report.was_interrupted = harness::interruption() != 0;
    (options.json ? print_json : print_summary)(options, report);
    return report.passed() ? 0 : 1;
}

} // namespace plugdnn::check

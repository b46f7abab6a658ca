// The parent process only keeps the books. It never loads a plugin, so nothing that one does can stop it.
#include "check/check.hpp"

#include <plugdnn/plugdnn.hpp>
#include <set>

#include "check/child.hpp"
#include "check/examination.hpp"
#include "check/generator/generator.hpp"
#include "check/report.hpp"

namespace plugdnn::check {
namespace {

constexpr int quick_cases = 100;
constexpr int long_cases = 1000;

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
    for (const std::string& problem : options.problems) {
        const char* canonical = nullptr;
        dnnl::error::wrap_c_api(plugdnn_canonical_problem(problem.c_str(), &canonical),
                                "cannot read the problem");
    }
}

Survey take_survey(const CheckOptions& options) {
    Survey survey;
    std::string error;
    const auto mishap = run_in_child(
        [&](const Send& send) {
            try {
                survey_in_child(options, send);
            } catch (const std::exception& failure) {
                send({"error", failure.what()});
            }
        },
        [&](const Message& message) {
            if (message[0] == "error") error = message[1];
            if (message[0] == "kind") survey.kinds.insert(std::stoi(message[1]));
            if (message[0] == "device") survey.device = std::stoul(message[1]);
        },
        options.timeout);
    if (mishap) error = "loading the plugins " + *mishap;
    if (!error.empty()) throw std::invalid_argument(error);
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

std::vector<std::string> generate_problems(const CheckOptions& options, const Survey& survey) {
    const int cases = options.cases > 0 ? options.cases : options.is_long ? long_cases : quick_cases;
    std::vector<std::string> problems;
    for (const Primitive& primitive : chosen_primitives(options, survey))
        for (int number = 0; number < cases; ++number)
            problems.push_back(generate_problem(primitive, options.seed, number, options.is_long));
    return problems;
}

// The child's side: tells the parent each thing before it tries it.
void check_problem(const CheckOptions& options, const dnnl::engine& engine, const std::string& problem,
                   const Send& send) {
    Examination examination(problem, options.seed, [&](const char* stage) { send({"stage", stage}); });
    for (const Primitive& primitive : generated_primitives())
        if (primitive.kind == examination.kind()) send({"primitive", primitive.name});
    const auto report_refusal = [](void* sender, const char* implementation, const char* refusal, double) {
        if (refusal) (*static_cast<Send*>(sender))({"declined", implementation, refusal});
    };
    dnnl::error::wrap_c_api(plugdnn_explain(engine.get(), problem.c_str(), options.plugin.c_str(),
                                            report_refusal, const_cast<Send*>(&send)),
                            "cannot rank the implementations");
    for (const harness::Descriptor& candidate : harness::ranked_list(engine, problem, options.plugin)) {
        send({"accepted", candidate.impl_info_str()});
        try {
            examination.examine(candidate);
        } catch (const std::exception& fault) {
            send({"failed", fault.what()});
        }
    }
}

class Supervisor {
public:
    Supervisor(const CheckOptions& options, const Survey& survey)
        : options_(options),
          device_(survey.device),
          problems_(options.problems.empty() ? generate_problems(options, survey) : options.problems) {}

    // After a crash or a hang, a new child goes on with the next problem.
    Report run() {
        while (report_.problems < std::ssize(problems_)) {
            const int first = report_.problems;
            const auto mishap =
                run_in_child([&](const Send& send) { work(first, send); },
                             [&](const Message& message) { record(message); }, options_.timeout);
            if (mishap) fail(*mishap);
        }
        return report_;
    }

private:
    void work(int first, const Send& send) const {
        dnnl::engine engine;
        for (const std::string& problem : std::span(problems_).subspan(first)) {
            send({"problem"});
            try {
                if (!engine)
                    engine = dnnl::engine(device_ ? dnnl::engine::kind::gpu : dnnl::engine::kind::cpu,
                                          device_.value_or(0));
                check_problem(options_, engine, problem, send);
            } catch (const std::exception& fault) {
                send({"failed", fault.what()});
            }
        }
    }

    void record(const Message& message) {
        const std::string& event = message[0];
        if (event == "problem") {
            current_ = {options_.plugin, problems_[report_.problems++], "while planning"};
        } else if (event == "primitive") {
            primitive_ = message[1];
        } else if (event == "declined") {
            ++report_.coverage[{primitive_, message[1]}].refusals[message[2]];
        } else if (event == "accepted") {
            current_.implementation = message[1];
            ++report_.coverage[{primitive_, message[1]}].accepted;
        } else if (event == "stage") {
            current_.stage = message[1];
        } else {
            fail(message[1]);
        }
    }

    void fail(const std::string& fault) {
        current_.fault = fault;
        report_.failures.push_back(current_);
        if (const auto row = report_.coverage.find({primitive_, current_.implementation});
            row != report_.coverage.end())
            ++row->second.failed;
        if (!options_.json) print_failure(options_, current_);
    }

    const CheckOptions& options_;
    std::optional<size_t> device_;
    std::vector<std::string> problems_;
    Report report_;
    std::string primitive_;
    Failure current_; // What would be reported if the child failed now.
};

} // namespace

int run_check(const CheckOptions& options) {
    const Report report = Supervisor(options, take_survey(options)).run();
    (options.json ? print_json : print_summary)(options, report);
    return report.passed() ? 0 : 1;
}

} // namespace plugdnn::check

// The `plugdnn` command: its options and help.
#include <plugdnn/plugdnn.h>

#include <CLI/CLI.hpp>
#include <sstream>

#include "check/check.hpp"
#include "command/commands.hpp"
#include "command/output.hpp"
#include "harness/child.hpp"

namespace {

using namespace plugdnn;
using command::Options;

constexpr const char* problem_help =
    "A PROBLEM is a line of an ONEDNN_VERBOSE trace, or benchdnn's short form. A TRACE is a file of such\n"
    "lines, or - for standard input.\n\n";

class CommandLine {
public:
    CommandLine() {
        app_.set_version_flag("--version", std::string("plugdnn ") + plugdnn_version());
        app_.require_subcommand(1);
        app_.footer(
            "Exit status: 0 fine, 1 a result differs or a check or plugin fails, 2 bad usage or input, or\n"
            "output that cannot be written.");
        add_list();
        add_explain();
        add_compare();
        add_tune();
        add_check();
        add_run();
    }

    int execute(int count, char** words) {
        // What follows "--" is kept from CLI11, which would split brackets and commas in it.
        char** const end = words + count;
        char** const mark = std::find(words, end, std::string_view("--"));
        options_.inputs.assign(std::min(mark + 1, end), end);
        try {
            app_.parse(int(mark - words), words);
        } catch (const CLI::ParseError& error) {
            std::ostringstream help;
            const bool asked_for_help = app_.exit(error, help, help) == 0;
            if (!asked_for_help) throw std::runtime_error(std::string(error.what()) + "; --help says more");
            command::print(help.str());
        }
        return status_;
    }

private:
    CLI::App& add(const char* name, const char* summary, const std::string& examples,
                  std::function<int()> action) {
        CLI::App& subcommand = *app_.add_subcommand(name, summary);
        subcommand.footer(examples);
        subcommand.add_flag("--json", options_.json, "Print machine-readable output");
        subcommand.callback([this, action = std::move(action)] { status_ = action(); });
        return subcommand;
    }

    void take_remaining_words(const char* subcommand) {
        const std::vector<std::string> words = app_.get_subcommand(subcommand)->remaining();
        options_.inputs.insert(options_.inputs.begin(), words.begin(), words.end());
    }

    void add_backends(CLI::App& subcommand) {
        subcommand
            .add_option("--backends", options_.backends, "The back ends, in the grammar of PLUGDNN_BACKENDS")
            ->type_name("LIST");
    }

    // The short form has options of its own, so whatever is not ours belongs to the problems.
    CLI::App& add_with_problems(const char* name, const char* summary, const char* examples,
                                int (*action)(const Options&)) {
        CLI::App& subcommand = add(name, summary, problem_help + std::string(examples), [this, name, action] {
            take_remaining_words(name);
            return action(options_);
        });
        subcommand.allow_extras();
        add_backends(subcommand);
        add_timeout(subcommand, options_.timeout);
        return subcommand;
    }

    static void add_timeout(CLI::App& subcommand, double& seconds) {
        subcommand.add_option("--timeout", seconds, "Seconds after which a plugin counts as hung")
            ->capture_default_str()
            ->check(CLI::PositiveNumber);
    }

    void add_timing(CLI::App& subcommand) {
        subcommand.add_flag("--warm", options_.warm,
                            "Time a trace's calls in a row, with their weights in cache");
        subcommand.add_option("--passes", options_.passes, "How many passes of the model the trace holds")
            ->capture_default_str()
            ->check(CLI::PositiveNumber);
        subcommand.add_option("--rounds", options_.rounds, "Timed turns for each implementation")
            ->capture_default_str()
            ->check(CLI::Range(1, 10000));
    }

    void add_list() {
        CLI::App& list =
            add("list", "Show the plugins and devices, and why one did not load",
                "Examples:\n  plugdnn list\n  PLUGDNN_PLUGIN_PATH=/opt/acme/plugins plugdnn list --json",
                [this] { return command::list(options_); });
        add_timeout(list, options_.timeout);
    }

    void add_explain() {
        add_with_problems("explain", "Show the ranked list of PROBLEM|TRACE..., and why the others declined",
                          "Examples:\n  plugdnn explain matmul 384x768:768x3072\n"
                          "  plugdnn explain conv --dt=u8:s8:u8 mb1ic64ih56oc64kh3ph1",
                          command::explain);
    }

    void add_compare() {
        CLI::App& compare =
            add_with_problems("compare", "Check and time every candidate on PROBLEM|TRACE...",
                              "Examples:\n  plugdnn compare conv mb1ic64ih56oc64kh3ph1\n"
                              "  plugdnn compare --backends cpu_jit,cpu_ref --html report.html model.log",
                              command::compare);
        add_timing(compare);
        compare.add_flag("--first", options_.first_only,
                         "Run only each plugin's first-ranked implementation");
        compare
            .add_option("--worst", options_.worst,
                        "List each back end's N worst problems, in place of all results")
            ->type_name("N")
            ->check(CLI::PositiveNumber);
        compare.add_option("--html", options_.html_file, "Also write the results as one web page")
            ->type_name("FILE");
    }

    void add_tune() {
        CLI::App& tune = add_with_problems(
            "tune", "Record the fastest correct implementations for PROBLEM|TRACE...",
            "Example:\n  plugdnn tune model.log -o tuning.json\n  PLUGDNN_TUNING=tuning.json ./model",
            command::tune);
        add_timing(tune);
        tune.add_option("-o,--output", options_.tuning_file, "The tuning file to create, or to merge into")
            ->type_name("FILE")
            ->required();
    }

    void add_check() {
        CLI::App& subcommand =
            add("check", "Test a plugin against the reference on seeded problems",
                "Examples:\n  plugdnn check cpu_jit\n  plugdnn check acme --long --primitive matmul --seed 7",
                [this] {
                    check_.json = options_.json;
                    return check::run_check(check_);
                });
        subcommand.add_option("plugin", check_.plugin, "A plugin's name, or a glob over its implementations")
            ->required();
        subcommand.add_option("--primitive", check_.primitives, "Only this primitive; may be repeated")
            ->allow_extra_args(false);
        subcommand
            .add_option("--problem", check_.problems,
                        "This problem, in place of generated ones; may be repeated")
            ->allow_extra_args(false);
        subcommand.add_option("--seed", check_.seed, "Selects the problems and their data")
            ->capture_default_str();
        subcommand.add_option("--cases", check_.cases, "Problems for each primitive")
            ->check(CLI::PositiveNumber);
        subcommand.add_flag("--long", check_.is_long, "More and larger problems");
        add_timeout(subcommand, check_.timeout);
    }

    void add_run() {
        CLI::App& run =
            add("run", "Run an unchanged program's oneDNN and BLAS calls on plugdnn, and sum them up",
                "Examples:\n  plugdnn run -- python3 model.py\n  plugdnn run --backends 'acme,*' --shadow "
                "cpu_jit -- ./model",
                [this] {
                    take_remaining_words("run");
                    if (options_.inputs.empty() || options_.inputs[0].starts_with('-'))
                        throw std::runtime_error(
                            "usage: plugdnn run [--backends LIST] [--shadow LIST] [--no-blas] -- COMMAND");
                    return command::run(options_);
                });
        add_backends(run);
        run.add_option("--shadow", options_.shadow, "Also run each distinct problem on these back ends")
            ->type_name("LIST");
        run.add_flag("--no-blas", options_.leaves_blas, "Leave all BLAS calls to the program's own library");
        run.prefix_command();
    }

    CLI::App app_{"Deep-learning primitives with oneDNN's API, and every kernel in a plugin.", "plugdnn"};
    Options options_;
    check::CheckOptions check_;
    int status_ = command::fine;
};

} // namespace

int main(int count, char** words) {
    constexpr int killed_by_signal = 128; // As a shell reports it.
    int status = command::bad_input;
    try {
        const int own_status = CommandLine().execute(count, words);
        command::finish_output();
        status = own_status == command::fine && std::ferror(stderr) ? command::bad_input : own_status;
    } catch (const std::bad_alloc&) {
        command::warn("the input does not fit in memory");
    } catch (const std::exception& error) {
        command::warn(error.what());
    }
    return harness::interruption() ? killed_by_signal + harness::interruption() : status;
}

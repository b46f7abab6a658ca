// The subcommands of `plugdnn`. Each returns the exit status, and throws on bad usage or input.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace plugdnn::command {

enum ExitStatus { fine = 0, results_differ = 1, bad_input = 2 };

struct Options {
    std::vector<std::string> inputs; // Trace files and problems; for `run`, the command.
    std::string backends;
    bool json = false;
    int rounds = 5;
    bool first_only = false; // Of each plugin, only the implementation that ranks first.
    int worst = 0;           // How many of each plugin's worst problems to list, in place of all results.
    bool warm = false;       // Whatever the trace implies.
    int passes = 1;          // Of the model, that the trace holds.
    double timeout = 30;     // The seconds after which a plugin counts as hung.
    std::optional<std::string> html_file;
    std::string tuning_file;
    std::string shadow;
    bool leaves_blas = false; // The program keeps its own.
};

int list(const Options& options);
int explain(const Options& options);
int compare(const Options& options);
int tune(const Options& options);
int run(const Options& options);

} // namespace plugdnn::command

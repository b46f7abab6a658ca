#include <CLI/CLI.hpp>
#include <iostream>

#include "sweep/sweep.hpp"

int main(int argc, char** argv) try {
    plugdnn::sweep::Options options;
    CLI::App app(
        "Runs large, long, thin and model-like problems at many thread counts, between guard pages.");
    app.option_defaults()->always_capture_default();
    app.add_option("--backends", options.backends, "The implementations to run");
    app.add_option("--primitive", options.primitives, "Only these primitives")->delimiter(',');
    app.add_option("--problem", options.problems, "These problems in place of generated ones");
    app.add_option("--threads", options.threads, "The thread counts to plan for")->delimiter(',');
    app.add_option("--seed", options.seed, "Another seed gives other problems");
    app.add_option("--cases", options.cases, "How many problems to generate");
    app.add_option("--scale", options.scale, "Multiplies their sizes")->check(CLI::Range(0.05, 20.0));
    app.add_option("--share-run", options.share_run, "The share that is run; larger ones are only planned")
        ->check(CLI::Range(0.0, 1.0));
    app.add_option("--timeout", options.timeout, "The seconds after which a call counts as hung");
    app.add_flag("--compare", options.compare, "Also compare the results on seeded data with each other");
    app.add_flag("--verbose", options.verbose, "Print each problem");
    CLI11_PARSE(app, argc, argv);
    return run_sweep(options) ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
}

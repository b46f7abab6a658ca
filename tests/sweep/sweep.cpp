#include "sweep/sweep.hpp"

#include <oneapi/dnnl/dnnl_threadpool.h>

#include <iostream>
#include <plugdnn/sdk/encodings.hpp>

#include "harness/child.hpp"
#include "harness/trial.hpp"
#include "sweep/blank_call.hpp"
#include "sweep/problems.hpp"

namespace plugdnn::sweep {
namespace {

using check::Guard;
using harness::Descriptor;
using harness::Message;

// The documented limit: the larger of the tensors' own size and 4 MB a thread.
void require_scratch_within_limit(const Descriptor& descriptor, int threads) {
    const ProblemView problem = harness::problem_of(descriptor);
    if (!is_one_of(problem.kind(), dnnl_convolution, dnnl_deconvolution, dnnl_matmul, dnnl_inner_product) ||
        problem.has_feature(features::encodings))
        return;
    Dim tensors = 0;
    for (const Argument& argument : problem.arguments()) tensors += byte_span(*argument.tensor);
    const Dim scratch = Dim(descriptor.scratchpad_desc().get_size()) +
                        descriptor.query_s64(dnnl::query::memory_consumption_s64);
    if (scratch > std::max(tensors, threads * Dim{4 << 20}))
        throw std::runtime_error(std::to_string(scratch) + " bytes of scratch memory for " +
                                 std::to_string(tensors) + " of tensors");
}

// Works in a child process, and says what it is about to do.
class Worker {
public:
    Worker(const Options& options, const harness::Send& send) : options_(options), send_(send) {}

    void examine(int number, const Case& drawn) {
        first_result_.reset();
        send_({"problem", std::to_string(number), drawn.problem});
        for (const int threads : options_.threads) {
            dnnl_threadpool_interop_set_max_concurrency(threads);
            send_({"planning", options_.backends, std::to_string(threads)});
            const Guard guard = ++number % 2 == 0 ? Guard::after : Guard::before;
            try {
                for (const Descriptor& candidate :
                     harness::ranked_list(cpu_, drawn.problem, options_.backends)) {
                    send_({drawn.is_run ? "running" : "planned", candidate.impl_info_str(),
                           std::to_string(threads)});
                    require_scratch_within_limit(candidate, threads);
                    if (drawn.is_run) run(candidate, threads, guard);
                }
            } catch (const std::exception& error) {
                return send_({"failure", error.what()});
            }
        }
    }

private:
    void run(const Descriptor& candidate, int threads, Guard guard) {
        blank_call_.run(candidate, threads, guard);
        if (!options_.problems.empty())
            blank_call_.run(candidate, threads, guard == Guard::after ? Guard::before : Guard::after);
        if (!options_.compare) return;
        harness::Result result = harness::Trial(candidate, {.seed = options_.seed}).run();
        if (!first_result_) {
            first_result_ = std::move(result);
        } else if (const harness::Difference difference = compare(*first_result_, result);
                   !difference.agrees) {
            throw std::runtime_error("it differs from the first result: " + difference.explanation);
        }
    }

    const Options& options_;
    const harness::Send& send_;
    const dnnl::engine cpu_{dnnl::engine::kind::cpu, 0};
    BlankCall blank_call_;
    std::optional<harness::Result> first_result_;
};

// What the parent knows of the worker's progress.
struct Progress {
    int number = -1;
    std::string problem, implementation, threads;
    int calls = 0;
    int plans = 0;
    int failures = 0;

    void follow(const Message& message) {
        const std::string& event = message[0];
        if (event == "failure") return fail(message[1]);
        if (event == "problem") {
            number = std::stoi(message[1]);
            problem = message[2];
            return;
        }
        implementation = message[1];
        threads = message[2];
        calls += event == "running";
        plans += event != "planning";
    }

    void fail(const std::string& fault) {
        ++failures;
        std::cout << "FAILED " << implementation << " on " << threads << " threads: " << fault
                  << "\n  --threads " << threads << " --problem '" << problem << "'\n"
                  << std::flush;
    }
};

} // namespace

bool run_sweep(const Options& options) {
    const Problems generated(options.primitives, options.seed, options.scale, options.share_run);
    const int count = options.problems.empty() ? options.cases : int(options.problems.size());
    Progress progress;
    const auto work = [&](const harness::Send& send) {
        Worker worker(options, send);
        for (int number = progress.number + 1; number < count; ++number)
            worker.examine(number,
                           options.problems.empty() ? generated[number] : Case{options.problems[number]});
    };
    const auto follow = [&](const Message& message) {
        progress.follow(message);
        if (options.verbose && message[0] == "problem") std::cout << progress.problem << '\n' << std::flush;
    };
    // After a crash, another child goes on with the next problem.
    for (int before = -2; progress.number > before && progress.number + 1 < count;) {
        before = progress.number;
        if (const auto fault = harness::run_in_child(work, follow, options.timeout)) progress.fail(*fault);
    }
    std::cout << progress.number + 1 << " problems, " << progress.plans << " plans, " << progress.calls
              << " calls, " << progress.failures << " failures\n";
    return progress.failures == 0 && progress.plans > 0;
}

} // namespace plugdnn::sweep

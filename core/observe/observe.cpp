#include "observe/observe.hpp"

#include "base/error.hpp"
#include "observe/shadow.hpp"
#include "observe/stopwatch.hpp"
#include "observe/verbose.hpp"
#include "platform/settings.hpp"
#include "text/text.hpp"

namespace plugdnn::core {
namespace {

bool shadows() { return !settings().shadow_backends.empty(); }

// Steps aside if nothing watches.
bool still_observing() {
    const bool watched = verbose().shown != 0 || shadows();
    if (!watched) observer = nullptr;
    return watched;
}

void print_failure(const char* stage, dnnl_primitive_kind_t kind, const Error& error) {
    const bool is_mistake = error.status() == dnnl_invalid_arguments;
    if (error.status() != dnnl_unimplemented &&
        verbose().shows(is_mistake ? Verbose::mistakes : Verbose::errors))
        verbose().print_remark(is_mistake ? join(stage, ":check") : "error", kind, error.what());
}

void prepare_observed(const PrimitiveDesc& desc, std::string_view saved) try {
    const Stopwatch stopwatch;
    const bool first_time = desc.plan().prepare(saved);
    if (!still_observing() || !verbose().shows(Verbose::creations)) return;
    const char* operation = saved.empty() ? "create:cache_miss" : "create:persistent_cache_hit";
    verbose().print(first_time ? operation : "create:cache_hit", desc, stopwatch.seconds());
} catch (const Error& error) {
    print_failure("create", desc.problem().kind, error);
    throw;
}

void execute_observed(const PrimitiveDesc& desc, Stream& stream, Arguments arguments) try {
    if (!still_observing() || !(traces_executions() || shadows()))
        return execute_unobserved(desc, stream, arguments);
    stream.wait();
    if (shadows()) shadow_once(desc, arguments, stream.pool);
    const Stopwatch stopwatch;
    execute_unobserved(desc, stream, arguments);
    stream.wait();
    const double seconds = stopwatch.seconds();
    if (traces_executions()) verbose().print("exec", desc, seconds);
} catch (const Error& error) {
    print_failure("exec", desc.problem().kind, error);
    throw;
}

void print_refusal(const Problem& problem, const Implementation& implementation, const char* reason) {
    verbose().print_remark("create:dispatch", problem.kind,
                           join(implementation.name, ",", reason, ",", canonical_text(problem)));
}

constexpr Observer watcher{
    .prepare = prepare_observed,
    .execute = execute_observed,
    .wants_refusals = [] { return verbose().shows(Verbose::refusals); },
    .refused = print_refusal,
    .failed_to_describe = [](dnnl_primitive_kind_t kind,
                             const Error& error) { print_failure("create", kind, error); }};

} // namespace

// Set until the first call has read the environment.
constinit std::atomic<const Observer*> observer = &watcher;

void set_verbose_level(int level) {
    require(level >= 0 && level <= 2, "the verbose level must be 0, 1 or 2");
    verbose().shown = Verbose::lines_of(std::to_string(level));
    observer = &watcher;
}

bool traces_executions() { return verbose().shows(Verbose::executions); }

} // namespace plugdnn::core

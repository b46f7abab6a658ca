#include "observe/observe.hpp"

#include "base/error.hpp"
#include "observe/shadow.hpp"
#include "observe/stopwatch.hpp"
#include "observe/verbose.hpp"
#include "platform/settings.hpp"

namespace plugdnn::core {
namespace {

bool shadows() { return !settings().shadow_backends.empty(); }

// Steps aside if nothing watches.
bool still_observing() {
    const bool watched = verbose().executions || verbose().creations || shadows();
    if (!watched) observer = nullptr;
    return watched;
}

void prepare_observed(const PrimitiveDesc& desc, std::string_view saved) {
    const Stopwatch stopwatch;
    const bool first_time = desc.plan().prepare(saved);
    if (!still_observing() || !verbose().creations) return;
    const char* operation = saved.empty() ? "create:cache_miss" : "create:persistent_cache_hit";
    verbose().print(first_time ? operation : "create:cache_hit", desc, stopwatch.seconds());
}

void execute_observed(const PrimitiveDesc& desc, Stream& stream, Arguments arguments) {
    if (!still_observing()) return execute_unobserved(desc, stream, arguments);
    stream.wait();
    if (shadows()) shadow_once(desc, arguments);
    const Stopwatch stopwatch;
    execute_unobserved(desc, stream, arguments);
    stream.wait();
    const double seconds = stopwatch.seconds();
    if (verbose().executions) verbose().print("exec", desc, seconds);
}

constexpr Observer watcher{prepare_observed, execute_observed};

} // namespace

// Set until the first call has read the environment.
constinit std::atomic<const Observer*> observer = &watcher;

void set_verbose_level(int level) {
    require(level >= 0 && level <= 2, "the verbose level must be 0, 1 or 2");
    verbose().executions = level >= 1;
    verbose().creations = level >= 2;
    observer = &watcher;
}

bool traces_executions() { return verbose().executions; }

} // namespace plugdnn::core

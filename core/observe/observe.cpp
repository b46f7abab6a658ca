#include "observe/observe.hpp"

#include "base/error.hpp"
#include "observe/shadow.hpp"
#include "observe/stopwatch.hpp"
#include "observe/verbose.hpp"
#include "platform/settings.hpp"

namespace plugdnn::core {

std::atomic<bool> observing = true;

namespace {

bool shadows() { return !settings().shadow_backends.empty(); }

// Turns the flag off if nothing watches, and returns it.
bool still_observing() {
    const bool watched = verbose().executions || verbose().creations || shadows();
    if (!watched) observing = false;
    return watched;
}

} // namespace

void set_verbose_level(int level) {
    require(level >= 0 && level <= 2, "the verbose level must be 0, 1 or 2");
    verbose().executions = level >= 1;
    verbose().creations = level >= 2;
    observing = true;
}

bool traces_executions() { return verbose().executions; }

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

} // namespace plugdnn::core

// The library reads its variables once, so these are set before any test runs.
#include <cstdlib>

namespace {

[[gnu::constructor]] void set_variables() {
    setenv("PLUGDNN_PLUGIN_PATH", PROGRAMS "/plugins", 1);
    setenv("PLUGDNN_LOG", "error", 1);
    unsetenv("PLUGDNN_BACKENDS");
    // More workers than most test machines have processors, so that some turn up late or never.
    setenv("OMP_NUM_THREADS", "4", 1);
}

} // namespace

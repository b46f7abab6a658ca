#include "api/blas_services.hpp"

#include "api/gemm_call.hpp"
#include "observe/observe.hpp"
#include "platform/log.hpp"
#include "platform/settings.hpp"
#include "usage/counting.hpp"

using namespace plugdnn;
using namespace plugdnn::core;

namespace {

bool is_steered() {
    const Settings& given = settings();
    return !given.backends.empty() || !given.tuning_file.empty() || !given.shadow_backends.empty() ||
           backends_override.load() || traces_executions();
}

} // namespace

constinit std::atomic<bool> plugdnn_blas_may_be_steered = true;

bool plugdnn_blas_is_steered() {
    if (!plugdnn_blas_may_be_steered) return false;
    if (is_steered()) return true;
    plugdnn_blas_may_be_steered = false;
    // Another thread may have changed a setting in between.
    if (is_steered()) plugdnn_blas_may_be_steered = true;
    return plugdnn_blas_may_be_steered;
}

int plugdnn_blas_thread_count() { return threads_now(nullptr); }

bool plugdnn_blas_multiply(const GemmCall& call, BlasThreads threads) {
    if (guarded([&] { multiply({call, threads.count, threads.pool}); }) == dnnl_success) return true;
    static std::atomic<bool> warned = false;
    log_at(warned.exchange(true) ? plugdnn_log_info : plugdnn_log_warn,
           "a BLAS call is left to the program's own library: ", last_error());
    return false;
}

bool plugdnn_blas_rehearse(const GemmCall& call, BlasThreads threads) {
    const auto rehearse = [&] {
        const CountedCall apart(rehearsal_account);
        multiply({call, threads.count, threads.pool}, false);
    };
    return guarded(rehearse) == dnnl_success;
}

void plugdnn_blas_count_lost_trial() {
    guarded([] { const CountedCall counted(lost_trial_account); });
}

void plugdnn_blas_log(plugdnn_log_level level, const char* message) { log_at(level, message); }

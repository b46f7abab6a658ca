#include "trial.hpp"

#include <cfenv>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <memory>
#include <vector>

#include "shared_object.hpp"

namespace plugdnn::blas {
namespace {

// The program must not see the floating-point exceptions of products that it did not ask for.
class QuietArithmetic {
public:
    QuietArithmetic() { std::feholdexcept(&saved_); }
    QuietArithmetic(const QuietArithmetic&) = delete;
    QuietArithmetic& operator=(const QuietArithmetic&) = delete;
    ~QuietArithmetic() { std::fesetenv(&saved_); }

private:
    std::fenv_t saved_{};
};

// A side runs several times in a row, so that it has its threads awake and the other's are out of the way.
constexpr int turns = 2, runs_per_turn = trial_runs / 2 / turns;

void take_turn(double& best_seconds, const auto& multiply) {
    for (int run = 0; run < runs_per_turn; ++run) {
        const auto start = std::chrono::steady_clock::now();
        multiply();
        const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
        best_seconds = std::min(best_seconds, elapsed.count());
    }
}

void log_result(const Routine& theirs, const GemmCall& call, int threads, double our_seconds,
                double their_seconds, bool wins) {
    std::array<char, 512> line{};
    std::snprintf(line.data(), line.size(),
                  "%s like %ld of %ldx%ld%s:%ldx%ld%s, threads %d: %s (plugdnn %.1f us, %s %.1f us)",
                  theirs.name, call.batch, call.m, call.k, call.a.transposed ? "T" : "", call.k, call.n,
                  call.b.transposed ? "T" : "", threads, wins ? "served" : "passed on", our_seconds * 1e6,
                  SharedObject::holding(theirs.address).file_name().c_str(), their_seconds * 1e6);
    plugdnn_blas_log(plugdnn_log_info, line.data());
}

} // namespace

bool wins_trial(const Routine& theirs, GemmCall call, core::BlasThreads threads) {
    // For calls of the kind that fare worse than the sample, and for the way to the kernel.
    constexpr double margin = 1.1, overhead_seconds = 0.15e-6;
    constexpr size_t cache_line = 64;
    std::vector<float> results(call.batch * call.m * call.n + cache_line);
    void* start = results.data();
    size_t room = results.size() * sizeof(float);
    call.c = {std::align(cache_line, 1, start, room), dnnl_f32, call.n, false, call.m * call.n};

    const QuietArithmetic quiet;
    double our_seconds = HUGE_VAL, their_seconds = HUGE_VAL;
    bool works = true;
    for (int turn = 0; turn < turns && works; ++turn) {
        take_turn(our_seconds, [&] { works = works && plugdnn_blas_rehearse(call, threads); });
        take_turn(their_seconds, [&] { theirs.run(call); });
    }
    const bool wins = works && our_seconds * margin + overhead_seconds < their_seconds;
    log_result(theirs, call, threads.count, our_seconds, their_seconds, wins);
    return wins;
}

} // namespace plugdnn::blas

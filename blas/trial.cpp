#include "trial.hpp"

#include <array>
#include <cfenv>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>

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

class Side {
public:
    // Several runs in a row, so that its threads are awake and its data in cache. Returns whether they
    // confirm the best time so far, which a first turn cannot, and one on a busy machine seldom does.
    bool take_turn(const auto& multiply) {
        constexpr double tolerance = 1.25;
        double seconds = HUGE_VAL;
        for (int run = 0; run < runs_per_turn; ++run) {
            const auto start = std::chrono::steady_clock::now();
            multiply();
            seconds = std::min(
                seconds, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
        }
        const bool confirms = std::max(seconds, best_) < tolerance * std::min(seconds, best_);
        best_ = std::min(best_, seconds);
        return confirms;
    }

    double seconds() const { return best_; }

private:
    double best_ = HUGE_VAL;
};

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
    constexpr double margin = 1.1, overhead_seconds = 0.1e-6;
    constexpr int most_turns = 6;
    constexpr Dim cache_line = 64;
    const Dim bytes = round_up(bytes_of(dnnl_f32, call.batch * call.m * call.n), cache_line);
    const std::unique_ptr<void, decltype(&std::free)> results(std::aligned_alloc(cache_line, bytes),
                                                              std::free);
    if (!results) return false;
    call.c = {std::memset(results.get(), 0, bytes), dnnl_f32, call.n, false, call.m * call.n};

    const QuietArithmetic quiet;
    Side plugdnn, library;
    bool works = true;
    for (int turn = 0; turn < most_turns && works; ++turn) {
        const bool is_steady =
            plugdnn.take_turn([&] { works = works && plugdnn_blas_rehearse(call, threads); });
        if (library.take_turn([&] { theirs.run(call); }) && is_steady) break;
    }
    const bool wins = works && plugdnn.seconds() * margin + overhead_seconds < library.seconds();
    log_result(theirs, call, threads.count, plugdnn.seconds(), library.seconds(), wins);
    if (!wins) plugdnn_blas_count_lost_trial();
    return wins;
}

} // namespace plugdnn::blas

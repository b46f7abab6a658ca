// Times a BLAS library's GEMM when it is called directly, and through plugdnn's entry points:
//
//     plugdnn run -- plugdnn-blas-bench LIBRARY [MxNxK[t]...]
//
// A `t` transposes B, as a linear layer's weights are. The shape `new` stands for sizes that do not repeat.
#include <dlfcn.h>

#include <chrono>
#include <cstdio>
#include <random>
#include <sstream>
#include <vector>

#include "routine.hpp"
#include "shared_object.hpp"

using namespace plugdnn;
using namespace plugdnn::blas;

namespace {

constexpr Routine routines[] = {
#define ROUTINE(name, form, convention, type, integers) \
    {#name, Form::form, Convention::convention, dnnl_##type, Integers::integers},
#include "routines.def"
};

struct Sizes {
    Dim m, n, k;
    bool transposed;
};

class Contest {
public:
    explicit Contest(const SharedObject& library) {
        for (const Routine& routine : routines) {
            if (theirs_.address || routine.form != Form::gemm) continue;
            theirs_ = ours_ = routine;
            theirs_.address = library.find(routine.name);
            ours_.address = dlsym(RTLD_DEFAULT, routine.name);
        }
    }

    bool is_ready() const { return theirs_.address && ours_.address; }

    // `next()` lists the calls of a round. Prints each side's median time for one call.
    void hold(const std::string& name, const auto& next) {
        constexpr int rounds = 5;
        std::array<double, rounds> their_times{}, our_times{};
        for (int round = 0; round < rounds; ++round) {
            const std::vector<Sizes> calls = next();
            their_times[round] = seconds_per_call(theirs_, calls);
            our_times[round] = seconds_per_call(ours_, calls);
        }
        std::ranges::sort(their_times);
        std::ranges::sort(our_times);
        const double theirs = their_times[rounds / 2], ours = our_times[rounds / 2];
        std::printf("%-18s %12.3f us %12.3f us %6.2fx\n", name.c_str(), theirs * 1e6, ours * 1e6,
                    theirs / ours);
    }

private:
    double seconds_per_call(const Routine& routine, const std::vector<Sizes>& calls) {
        for (const auto& [m, n, k, transposed] : calls)
            for (auto [matrix, size] : {std::pair{&a_, m * k}, {&b_, k * n}, {&c_, m * n}})
                if (Dim(matrix->size()) < size) matrix->resize(size, 1);
        const auto start = std::chrono::steady_clock::now();
        for (const auto& [m, n, k, transposed] : calls)
            routine.run({m,
                         n,
                         k,
                         1,
                         {a_.data(), dnnl_f32, k},
                         {b_.data(), dnnl_f32, transposed ? k : n, transposed},
                         0,
                         {c_.data(), dnnl_f32, n}});
        return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() /
               double(calls.size());
    }

    Routine theirs_{}, ours_{};
    std::vector<float> a_, b_, c_;
};

std::vector<Sizes> repeated(const std::string& shape) {
    Sizes sizes{.transposed = shape.ends_with('t')};
    char cross = 0;
    std::istringstream(shape) >> sizes.m >> cross >> sizes.n >> cross >> sizes.k;
    const Dim work = (sizes.m + 8) * (sizes.n + 8) * (sizes.k + 8);
    return std::vector(std::clamp<Dim>(1'000'000'000 / work, 1, 100'000), sizes);
}

} // namespace

int main(int count, char** words) {
    Contest contest(SharedObject::load(count > 1 ? words[1] : "libblas.so.3"));
    if (!contest.is_ready())
        return std::fputs("usage: plugdnn run -- plugdnn-blas-bench LIBRARY [SHAPE...]\n", stderr), 2;
    std::vector<std::string> shapes(words + std::min(count, 2), words + count);
    if (shapes.empty())
        shapes = {"2x2x2",       "16x16x16",       "32x32x32",    "48x48x48",     "128x128x128",
                  "512x512x512", "2048x2048x2048", "1x1536x576t", "32x1536x384t", "128x3072x768t",
                  "new"};
    std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): each run has the same sizes.
    const auto ever_new = [&] {
        std::uniform_int_distribution<Dim> size(1, 200);
        std::vector<Sizes> calls(3000);
        for (Sizes& call : calls) call = {size(random), size(random), size(random), size(random) % 2 == 0};
        return calls;
    };
    std::printf("%-18s %15s %15s\n", "M x N x K", "directly", "through plugdnn");
    for (const std::string& shape : shapes)
        contest.hold(shape, [&] { return shape == "new" ? ever_new() : repeated(shape); });
}

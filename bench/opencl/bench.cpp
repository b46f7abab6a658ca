// Times the OpenCL plugin on the first gpu engine: products beside CLBlast on the same buffers, and
// streaming primitives beside the device's own copy. Results are compared before anything is timed.
//
// usage: plugdnn-opencl-bench [gemm] [conv] [stream]
#include <clblast.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <oneapi/dnnl/dnnl_ocl.hpp>
#include <plugdnn/sdk/lowering/convolution.hpp>
#include <set>

#include "cublas_gemm.hpp"
#include "harness/trial.hpp"

namespace {

using namespace plugdnn;
using harness::Trial;

// Enqueues a rival's work on the buffers of a trial.
using Rival = std::function<void(const Trial&)>;

struct Timing {
    double ours, theirs; // Median seconds per call.
};

void check(cl_int status) {
    if (status != CL_SUCCESS)
        throw std::runtime_error("OpenCL or CLBlast failed with status " + std::to_string(status));
}

cl_mem buffer_of(const Trial& trial, int argument) {
    return dnnl::ocl_interop::get_mem_object(trial.arguments().at(argument));
}

int calls_for(double seconds) {
    constexpr double round_seconds = 0.02;
    return int(std::clamp(round_seconds / seconds, 1.0, 1000.0));
}

double median(std::vector<double> values) {
    std::sort(values.begin(), values.end());
    return values[values.size() / 2];
}

class Bench {
public:
    Bench() {
        std::array<char, 256> name{};
        check(clGetDeviceInfo(dnnl::ocl_interop::get_device(engine_), CL_DEVICE_NAME, name.size(),
                              name.data(), nullptr));
        device_name_ = name.data();
        std::printf("device: %s\n", device_name_.c_str());
    }

    void gemm() {
        start_table("GFLOPS", "CLBlast");
        for (const size_t size : {256, 384, 512, 768, 1024, 1536, 2048}) {
            const std::string matrix = std::to_string(size).append("x").append(std::to_string(size));
            const double flops = 2 * std::pow(double(size), 3);
            Trial trial(
                describe(("matmul --stag=ab --wtag=ab --dtag=ab " + matrix).append(":").append(matrix)));
            const Timing timing = race_and_compare(trial, [&](const Trial& on) {
                check(cl_int(clblast::Gemm(
                    clblast::Layout::kRowMajor, clblast::Transpose::kNo, clblast::Transpose::kNo, size, size,
                    size, 1.0F, buffer_of(on, DNNL_ARG_SRC), 0, size, buffer_of(on, DNNL_ARG_WEIGHTS), 0,
                    size, 0.0F, buffer_of(on, DNNL_ARG_DST), 0, size, &queue_)));
            });
            add_row("gemm " + std::to_string(size), trial, flops, timing);
#ifdef WITH_CUBLAS
            if (const auto seconds = time_cublas_gemm(device_name_, int(size), calls_for(timing.ours)))
                std::printf("    %.0f%% of cuBLAS, which has %.1f\n", 100 * *seconds / timing.ours,
                            flops / *seconds / 1e9);
#endif
        }
        end_table();
    }

    // The layers of ResNet-50, in the plain layouts that are all that CLBlast has.
    void convolutions() {
        start_table("GFLOPS", "CLBlast");
        for (const std::string layer :
             {"ic3ih224oc64kh7sh2ph3",   "ic64ih56oc64kh1",      "ic64ih56oc64kh3ph1",
              "ic64ih56oc256kh1",        "ic256ih56oc64kh1",     "ic256ih56oc128kh1",
              "ic128ih56oc128kh3sh2ph1", "ic128ih28oc512kh1",    "ic256ih56oc512kh1sh2",
              "ic512ih28oc128kh1",       "ic128ih28oc128kh3ph1", "ic512ih28oc256kh1",
              "ic256ih28oc256kh3sh2ph1", "ic256ih14oc1024kh1",   "ic512ih28oc1024kh1sh2",
              "ic1024ih14oc256kh1",      "ic256ih14oc256kh3ph1", "ic1024ih14oc512kh1",
              "ic512ih14oc512kh3sh2ph1", "ic512ih7oc2048kh1",    "ic1024ih14oc2048kh1sh2",
              "ic2048ih7oc512kh1",       "ic512ih7oc512kh3ph1"}) {
            Trial trial(describe("conv --dir=fwd_d --stag=nchw --wtag=oihw --dtag=nchw mb1" + layer));
            const Convolution sizes(harness::problem_of(trial.descriptor()));
            const WindowAxis& axis = sizes.window.back();
            const Timing timing = race_and_compare(trial, [&](const Trial& on) {
                check(cl_int(clblast::Convgemm<float>(
                    clblast::KernelMode::kCrossCorrelation, sizes.in_channels, axis.in, axis.in, axis.kernel,
                    axis.kernel, axis.padding, axis.padding, axis.stride, axis.stride, 1, 1,
                    sizes.out_channels, sizes.batch, buffer_of(on, DNNL_ARG_SRC), 0,
                    buffer_of(on, DNNL_ARG_WEIGHTS), 0, buffer_of(on, DNNL_ARG_DST), 0, &queue_)));
            });
            add_row("conv " + layer, trial, sizes.flops(), timing);
        }
        end_table();
    }

    // Each reads one tensor and writes one of the same size, as a copy does.
    void streaming() {
        start_table("GB/s", "copy");
        for (const std::string problem :
             {"eltwise --alg=relu 16384x1024", "eltwise --alg=gelu_erf 16384x1024",
              "reorder --stag=nchw --dtag=nhwc 16x64x128x128", "softmax 16384x1024",
              "lnorm --dir=fwd_i 16384x1024", "bnorm --dir=fwd_i --flags=G mb16ic64ih128"}) {
            Trial trial(describe(problem));
            const size_t bytes = trial.arguments().at(DNNL_ARG_SRC).get_desc().get_size();
            trial.reset();
            add_row(
                problem, trial, 2 * double(bytes), race(trial, [&](const Trial& on) {
                    check(clEnqueueCopyBuffer(queue_, buffer_of(on, DNNL_ARG_SRC),
                                              buffer_of(on, DNNL_ARG_DST), 0, 0, bytes, 0, nullptr, nullptr));
                }));
        }
        end_table();
    }

private:
    harness::Descriptor describe(const std::string& problem) const {
        return from_text(engine_, problem, "opencl");
    }

    double time(const Trial& trial, const Rival& rival, int calls) const {
        const auto start = std::chrono::steady_clock::now();
        for (int call = 0; call < calls; ++call) rival(trial);
        check(clFinish(queue_));
        return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
    }

    // The two take turns. The first round finds how many calls fill the next, and the median drops it.
    Timing race(Trial& trial, const Rival& rival) const {
        constexpr int rounds = 5;
        std::vector<double> ours{trial.time(1)}, theirs{time(trial, rival, 1)};
        while (std::ssize(ours) < rounds) {
            ours.push_back(trial.time(calls_for(ours.back())));
            theirs.push_back(time(trial, rival, calls_for(theirs.back())));
        }
        return {median(ours), median(theirs)};
    }

    Timing race_and_compare(Trial& trial, const Rival& rival) const {
        const harness::Result ours = trial.run();
        time(trial, rival, 1);
        if (const harness::Difference difference = compare(trial.result(), ours); !difference.agrees)
            throw std::runtime_error("the results differ: " + difference.explanation);
        return race(trial, rival);
    }

    void start_table(const char* unit, const char* rival) {
        ratios_.clear();
        std::printf("\n%-48s %9s %9s %7s\n", unit, "plugdnn", rival, "ratio");
    }

    void add_row(const std::string& name, const Trial& trial, double work, Timing timing) {
        ratios_.push_back(timing.theirs / timing.ours);
        std::printf("%-48s %9.1f %9.1f %6.2fx  %s\n", name.c_str(), work / timing.ours / 1e9,
                    work / timing.theirs / 1e9, ratios_.back(), trial.descriptor().impl_info_str());
    }

    void end_table() const {
        double logarithms = 0;
        for (const double ratio : ratios_) logarithms += std::log(ratio);
        std::printf("geometric mean %.2fx, worst %.2fx\n", std::exp(logarithms / double(ratios_.size())),
                    *std::min_element(ratios_.begin(), ratios_.end()));
    }

    dnnl::engine engine_{dnnl::engine::kind::gpu, 0};
    dnnl::stream stream_{engine_};
    cl_command_queue queue_ = dnnl::ocl_interop::get_command_queue(stream_);
    std::string device_name_;
    std::vector<double> ratios_;
};

} // namespace

int main(int count, char** words) try {
    const std::set<std::string> all{"conv", "gemm", "stream"};
    const std::set<std::string> chosen = count > 1 ? std::set<std::string>(words + 1, words + count) : all;
    if (!std::includes(all.begin(), all.end(), chosen.begin(), chosen.end())) {
        std::fputs("usage: plugdnn-opencl-bench [gemm] [conv] [stream]\n", stderr);
        return 2;
    }
    Bench bench;
    if (chosen.contains("gemm")) bench.gemm();
    if (chosen.contains("conv")) bench.convolutions();
    if (chosen.contains("stream")) bench.streaming();
    return 0;
} catch (const std::exception& failure) {
    std::fprintf(stderr, "plugdnn-opencl-bench: %s\n", failure.what());
    return 1;
}

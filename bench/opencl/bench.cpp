// Times the OpenCL plugin on the first gpu engine: products beside CLBlast on the same buffers, and
// streaming primitives beside the device's own copy. Results are compared before anything is timed.
//
// usage: plugdnn-opencl-bench [gemm] [conv] [products] [stream] [reuse]
#include <clblast.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <oneapi/dnnl/dnnl_ocl.hpp>
#include <plugdnn/sdk/lowering/attention.hpp>
#include <plugdnn/sdk/lowering/convolution.hpp>
#include <plugdnn/sdk/lowering/matrix_product.hpp>
#include <plugdnn/sdk/lowering/recurrent.hpp>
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

double flops_of(ProblemView problem) {
    if (problem.kind() == dnnl_rnn) return Recurrence(problem).flops();
    if (problem.kind() == plugdnn_attention) return Attention(problem).flops();
    return problem.kind() == dnnl_matmul ? MatrixProduct(problem).flops() : Convolution(problem).flops();
}

size_t bytes_moved_by(const Trial& trial) {
    size_t bytes = 0;
    for (const auto& [id, memory] : trial.arguments()) bytes += memory.get_desc().get_size();
    return bytes;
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

    // Products that CLBlast does not have.
    void products() const {
        std::printf("\n%-64s %9s %9s\n", "", "us", "GFLOPS");
        for (const char* problem :
             {"matmul --dt=bf16:bf16:bf16 2048x1024:1024x2048", "matmul --dt=u8:s8:s8 2048x1024:1024x2048",
              "matmul --bia-dt=f32 --attr-post-ops=gelu_erf 2048x768:768x3072", "matmul 1999x1001:1001x2003",
              "matmul 16x4096:4096x4096", "matmul 96x512x64:96x64x512",
              "conv --dir=fwd_i mb32ic128ih28oc128kh3ph1", "conv --dir=bwd_d mb32ic128ih56oc128kh3sh2ph1",
              "conv --dir=bwd_wb mb32ic128ih28oc128kh3ph1",
              ("matmul --dt=f32:s4:f32 --attr-fpmath=strict:true --attr-scales=wei:3:bf16:32x1 "
               "1x4096:4096x4096"),
              "sdpa b8h12s512d64", "sdpa --flags=C h16kv4s1024d128", "sdpa h32kv8q1s4096d128",
              "rnn --alg=vanilla_lstm --dir=fwd_i t32mb64sic512"}) {
            Trial trial(describe(problem));
            trial.reset();
            const double seconds = race(trial, [](const Trial&) {}).ours;
            std::printf("%-64s %9.1f %9.1f\n", problem, seconds * 1e6,
                        flops_of(harness::problem_of(trial.descriptor())) / seconds / 1e9);
        }
    }

    // Primitives that need to fetch each element from memory only once, as a copy does.
    void streaming() {
        beside_copy({"eltwise --alg=relu 16384x1024", "eltwise --alg=gelu_erf 16384x1024",
                     "reorder --stag=nchw --dtag=nhwc 16x64x128x128", "softmax 16384x1024",
                     "lnorm --dir=fwd_i 16384x1024", "bnorm --dir=fwd_i --flags=G mb16ic64ih128",
                     "eltwise --alg=relu --dt=f16 32768x1024", "binary --alg=add 16384x1023:1x1023",
                     "softmax 20000x777", "reduction --alg=sum 16384x2048:16384x1",
                     "reduction --alg=sum 16384x2048:1x2048", "matmul 1x4096:4096x8192"});
    }

    // Those that come back to their elements, in windows or in further passes. Each byte counts once.
    void reusing() {
        beside_copy({"pool --dir=fwd_i --alg=max --tag=nhwc mb32ic64ih112kh3sh2ph1",
                     "pool --dir=fwd_i --alg=max --tag=nchw mb32ic64ih112kh3sh2ph1",
                     "pool --dir=bwd_d --alg=max --tag=nhwc mb32ic64ih112kh3sh2ph1",
                     "conv --dir=fwd_i g128mb32ic128ih56oc128kh3ph1",
                     "conv --dir=bwd_w g128mb32ic128ih56oc128kh3ph1",
                     "bnorm --dir=fwd_d --flags=CH --tag=nchw mb32ic128ih56",
                     "bnorm --dir=bwd_dw --flags=CH --tag=nhwc mb32ic128ih56",
                     "lnorm --dir=bwd_dw --flags=CH 16384x768"});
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

    // The copy reads and writes as many bytes as the problem's arguments have.
    void beside_copy(const std::vector<std::string>& problems) {
        start_table("GB/s", "copy");
        for (const std::string& problem : problems) {
            Trial trial(describe(problem));
            trial.reset();
            const size_t bytes = bytes_moved_by(trial);
            Trial copy(describe("reorder " + std::to_string(bytes / 2 / sizeof(float))));
            copy.reset();
            const size_t copied = bytes_moved_by(copy) / 2;
            add_row(problem, trial, double(bytes), race(trial, [&](const Trial&) {
                        check(clEnqueueCopyBuffer(queue_, buffer_of(copy, DNNL_ARG_SRC),
                                                  buffer_of(copy, DNNL_ARG_DST), 0, 0, copied, 0, nullptr,
                                                  nullptr));
                    }));
        }
        end_table();
    }

    void start_table(const char* unit, const char* rival) {
        ratios_.clear();
        std::printf("\n%-64s %9s %9s %7s\n", unit, "plugdnn", rival, "ratio");
    }

    void add_row(const std::string& name, const Trial& trial, double work, Timing timing) {
        ratios_.push_back(timing.theirs / timing.ours);
        std::printf("%-64s %9.1f %9.1f %6.2fx  %s\n", name.c_str(), work / timing.ours / 1e9,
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
    const std::set<std::string> all{"conv", "gemm", "products", "reuse", "stream"};
    const std::set<std::string> chosen = count > 1 ? std::set<std::string>(words + 1, words + count) : all;
    if (!std::includes(all.begin(), all.end(), chosen.begin(), chosen.end())) {
        std::fputs("usage: plugdnn-opencl-bench [gemm] [conv] [products] [stream] [reuse]\n", stderr);
        return 2;
    }
    Bench bench;
    if (chosen.contains("gemm")) bench.gemm();
    if (chosen.contains("conv")) bench.convolutions();
    if (chosen.contains("products")) bench.products();
    if (chosen.contains("stream")) bench.streaming();
    if (chosen.contains("reuse")) bench.reusing();
    return 0;
} catch (const std::exception& failure) {
    std::fprintf(stderr, "plugdnn-opencl-bench: %s\n", failure.what());
    return 1;
}

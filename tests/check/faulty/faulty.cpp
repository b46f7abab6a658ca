// A plugin of ReLU kernels, each with one planted fault that the command must find, and outlive.
#include <unistd.h>
#include <xmmintrin.h>

#include <csignal>
#include <cstdlib>
#include <plugdnn/sdk.hpp>

namespace {

using namespace plugdnn;

struct Call {
    float* source;
    float* result;
    float* scratch;
    Dim count; // With padding and gaps.
};

void relu(const float* source, float* result, Dim count) {
    for (Dim i = 0; i < count; ++i) result[i] = source[i] < 0 ? 0 : source[i];
}

void right(const Call& call) { relu(call.source, call.result, call.count); }

void read(const float* address) {
    [[maybe_unused]] const float value = *static_cast<const volatile float*>(address);
}

// Safe on one thread. The sleep lets another in, however few processors there are.
void through_shared_buffer(const Call& call) {
    static std::array<std::atomic<float>, 64> shared;
    right(call);
    const Dim count = std::min<Dim>(call.count, shared.size());
    std::copy_n(call.result, count, shared.begin());
    usleep(20'000);
    std::copy_n(shared.begin(), count, call.result);
}

constexpr const char* escapes = "\x1b[2J\xc2\x9b";

using Body = void (*)(const Call&);

const std::pair<const char*, Body> kernels[] = {
    {"right", right},
    {"tail", [](const Call& call) { relu(call.source, call.result, call.count / 8 * 8); }},
    {"overrun", [](const Call& call) { right(call), call.result[call.count] = 0; }},
    {"overread", [](const Call& call) { right(call), read(call.source + call.count); }},
    {"underread", [](const Call& call) { right(call), read(call.source - 1); }},
    {"crash", [](const Call&) { __builtin_trap(); }},
    {"hang", [](const Call&) { pause(); }},
    {"late_crash",
     [](const Call& call) {
         static std::atomic<int> calls;
         right(call);
         if (++calls == 2) __builtin_trap();
     }},
    {"slow_start",
     [](const Call& call) {
         static std::atomic<int> calls;
         right(call);
         if (++calls == 1) usleep(20'000);
     }},
    {"interrupted", [](const Call&) { kill(getppid(), SIGINT), pause(); }},
    {"escapes", [](const Call&) { throw std::runtime_error(escapes); }},
    {"exit", [](const Call&) { _exit(0); }},
    {"inexact", [](const Call& call) { right(call), call.result[0] += 1e-3F; }},
    {"input", [](const Call& call) { right(call), call.source[0] += 1; }},
    {"scratch", [](const Call& call) { right(call), call.result[0] += 0 * call.scratch[0]; }},
    {"nan",
     [](const Call& call) {
         std::transform(call.source, call.source + call.count, call.result,
                        [](float x) { return x > 0 ? x : 0; });
     }},
    {"alias", [](const Call& call) { std::fill_n(call.result, call.count, 0), right(call); }},
    {"padding", [](const Call& call) { right(call), call.result[call.count - 1] = 1; }},
    {"gaps", [](const Call& call) { right(call), call.result[1] = 0; }},
    {"flush", [](const Call& call) { right(call), _mm_setcsr(_mm_getcsr() ^ _MM_FLUSH_ZERO_ON); }},
    {"drift",
     [](const Call& call) {
         static std::atomic<int> calls;
         right(call), call.result[0] += 1e-6F * float(calls++ % 2);
     }},
    {"race", through_shared_buffer},
};

class Faulty : public Kernel {
public:
    Faulty(Body body, ScratchSlot scratch) : body_(body), scratch_(scratch) {}

    void execute(const Execution& execution) const override {
        body_({execution.data<float>(DNNL_ARG_SRC), execution.data<float>(DNNL_ARG_DST),
               execution.scratch<float>(scratch_), element_span(execution.problem()[DNNL_ARG_DST])});
    }

private:
    Body body_;
    ScratchSlot scratch_;
};

Outcome plan(const Planner& planner, Body body) {
    const ProblemView problem = planner.problem();
    planner.choose_default_layouts();
    const Tensor& source = problem[DNNL_ARG_SRC];
    if (problem.is_backward() || problem.algorithm() != dnnl_eltwise_relu ||
        problem.parameters().alpha != 0 || source.type != dnnl_f32 ||
        !same_layout(source, problem[DNNL_ARG_DST]))
        return planner.decline("only a plain ReLU");
    planner.promise_zero_padding();
    return std::make_unique<Faulty>(body, planner.book_scratch(sizeof(float)));
}

} // namespace

PLUGDNN_PLUGIN(plugin) {
    if (std::getenv("FAULTY_START")) __builtin_trap();
    plugin.add(dnnl_eltwise, "planner_crash", features::none,
               [](const Planner& planner) { return __builtin_trap(), plan(planner, right); });
    plugin.add(dnnl_eltwise, "escapes_in_reason", features::none,
               [](const Planner& planner) { return planner.decline(escapes); });
    for (const auto& [name, body] : kernels)
        plugin.add(dnnl_eltwise, name, features::none,
                   [body = body](const Planner& planner) { return plan(planner, body); });
}

#include "convolution/direct/padding_guard.hpp"

#include "convolution/operands.hpp"
#include "plan/cycles.hpp"
#include "vector/vector.hpp"

namespace plugdnn::jit {
namespace {

struct ScanArguments {
    const std::byte* data;
    Dim count;
    std::atomic<Dim>* found; // Set if an element is not finite.
};

void generate_scan(const DataType& type) {
    Int data = argument(&ScanArguments::data), count = argument(&ScanArguments::count);
    Vec seen = 0.f;
    const Vec zero = 0.f;
    const auto step = [&](const Tail& tail) { seen = seen | operand(type, at(data), tail) * zero; };
    loop_while(count >= lanes(), [&] {
        step(Tail());
        data += bytes_of(type, lanes());
        count -= lanes();
    });
    step(Tail(count));
    when(any(is_nan(seen)), [&] { store_int(at(Int(argument(&ScanArguments::found))), 1); });
}

// Elements of one tensor, of which some are not finite if the fast kernel is wrong.
struct Witness {
    int id;
    bool is_output;
    Dim count;
    std::vector<Dim> starts;
};

Witness witness_of(ProblemView problem) {
    const Stencil stencil{Convolution(problem)};
    const Tensor& target = problem[stencil.target];
    const bool keeps_nan =
        is_ordinary_float(target.type) && !is_integer(problem[stencil.weights].type) &&
        std::ranges::all_of(problem.post_ops(), [](const PostOp& op) { return op.kind == dnnl_eltwise; });
    if (!keeps_nan || stencil.phases() > 1 || !is_channels_last(target))
        return {stencil.weights, false, element_span(problem[stencil.weights]), {0}};
    // A tap that ever falls on padding does so for the first pixel or the last, and those are far less to
    // read.
    return {stencil.target, true, target.dims[1], {0, volume(target) - target.dims[1]}};
}

class PaddingGuard : public Kernel {
public:
    PaddingGuard(ProblemView problem, const Machine& machine, Outcome fast, Implementation skipping)
        : machine_(machine),
          witness_(witness_of(problem)),
          type_(problem[witness_.id].type),
          has_zero_point_(problem.has(zero_points_of(DNNL_ARG_SRC))),
          fast_(std::move(fast)),
          skipping_(skipping) {}

    void prepare() override {
        fast_->prepare();
        if (!has_zero_point_) scan_ = {machine_, type_, generate_scan};
    }

    void execute(const Execution& execution) const override {
        if (!witness_.is_output && objects(execution)) return skip_padding(execution);
        fast_->execute(execution);
        if (witness_.is_output && objects(execution)) skip_padding(execution);
    }

private:
    bool objects(const Execution& execution) const {
        if (has_zero_point_) {
            const Dim zero_point = source_zero_point(execution);
            return zero_point != (execution.problem()[DNNL_ARG_SRC].type == dnnl_s8 ? Dim{int8_t(zero_point)}
                                                                                    : uint8_t(zero_point));
        }
        std::atomic<Dim> found = 0;
        const int workers = workers_worth(machine_, double(witness_.count) / machine_.lanes, Sharing::input);
        for (const Dim start : witness_.starts) {
            parallel_for(execution, workers, workers, [&](Dim part, int) {
                const Range share = even_share(witness_.count, workers, part);
                scan_({execution.data(witness_.id) + bytes_of(type_, start + share.begin), share.size(),
                       &found});
            });
        }
        return found != 0;
    }

    // So few calls come here that no plan keeps code or books scratch memory for them.
    void skip_padding(const Execution& execution) const {
        const ProblemView problem = execution.problem();
        plugdnn_plan plan{.problem = &*problem, .threads = machine_.cores};
        const Outcome kernel =
            plan_within(scratch_limit(problem, plan.threads), skipping_, Planner(plan), machine_);
        if (!kernel) throw Error(dnnl_runtime_error, "no kernel that skips the padding takes this problem");
        kernel->prepare();
        struct alignas(cache_line) Line {};
        const auto scratch =
            std::make_unique_for_overwrite<Line[]>(ceil_div(Dim(plan.scratch_size), cache_line));
        plugdnn_execution call = execution.call();
        call.scratch = scratch.get();
        kernel->execute(Execution(problem, call));
    }

    const Machine machine_;
    const Witness witness_;
    const DataType type_;
    const bool has_zero_point_;
    const Outcome fast_;
    const Implementation skipping_;
    Code<ScanArguments> scan_;
};

} // namespace

Outcome guard_padding(const Planner& planner, const Machine& machine, Outcome fast, Implementation skipping) {
    const ProblemView problem = planner.problem();
    const Stencil stencil{Convolution(problem)};
    const bool can_go_wrong =
        !is_integer(problem[stencil.weights].type) || problem.has(zero_points_of(DNNL_ARG_SRC));
    if (!fast || !can_go_wrong || !stencil.meets_padding()) return fast;
    return std::make_unique<PaddingGuard>(problem, machine, std::move(fast), skipping);
}

} // namespace plugdnn::jit

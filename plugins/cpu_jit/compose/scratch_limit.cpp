#include "compose/scratch_limit.hpp"

#include "compose/sequence.hpp"
#include "reorder/primitives.hpp"

namespace plugdnn::jit {
namespace {

using Halves = std::array<Subproblem*, 2>;

// In a forward pass the first half only multiplies, and the second adds those sums as its first post-op.
void carry_sums(const Planner& planner, const Halves& halves) {
    const ProblemView problem = planner.problem();
    const auto is_whole = [&](int id) { return is_integer(problem[id].type) && !problem.has(scales_of(id)); };
    const DataType type = is_whole(DNNL_ARG_SRC) && is_whole(DNNL_ARG_WEIGHTS) ? dnnl_s32 : dnnl_f32;
    const Tensor sums = with_layout_of(with_type(problem[DNNL_ARG_DST], type), problem[DNNL_ARG_DST]);
    const ScratchSlot buffer = planner.book_scratch(byte_span(sums));
    halves[0]->take_scratch(DNNL_ARG_DST, sums, buffer, true);
    halves[0]->set_post_ops({});
    halves[1]->take_scratch(post_op_argument(0, DNNL_ARG_SRC_1), sums, buffer, false);
    std::vector<PostOp> post_ops{{.kind = dnnl_binary, .algorithm = dnnl_binary_add}};
    post_ops.insert(post_ops.end(), problem.post_ops().begin(), problem.post_ops().end());
    halves[1]->set_post_ops(post_ops);
}

// A gradient that both halves make. They are added in f32, in the output itself if it has that type.
void add_gradients(const Planner& planner, const Machine& machine, Sequence& steps, const Halves& halves,
                   int id) {
    static constexpr PostOp sum{.kind = dnnl_sum, .scale = 1};
    const Tensor& given = planner.problem()[id];
    const Tensor sums = with_layout_of(with_type(given, dnnl_f32), given);
    const auto copy_of = [&](ScratchSlot from, std::span<const PostOp> post_ops) -> Subproblem& {
        Subproblem& copy = steps.add([&machine](const Planner& own) { return plan_reorder(own, machine); });
        copy.problem() = {.kind = dnnl_reorder};
        copy.set_post_ops(post_ops);
        copy.take_scratch(DNNL_ARG_FROM, sums, from, false);
        return copy;
    };
    const ScratchSlot second = planner.book_scratch(byte_span(sums));
    halves[1]->take_scratch(id, sums, second, true);
    if (given.type == dnnl_f32) {
        halves[0]->take(id, id);
        return copy_of(second, {&sum, 1}).take(DNNL_ARG_TO, id);
    }
    const ScratchSlot first = planner.book_scratch(byte_span(sums));
    halves[0]->take_scratch(id, sums, first, true);
    copy_of(second, {&sum, 1}).take_scratch(DNNL_ARG_TO, sums, first, true);
    copy_of(first, {}).take(DNNL_ARG_TO, id);
}

class Halving {
public:
    Halving(Implementation implementation, const Machine& machine, size_t limit)
        : implementation_(implementation), machine_(machine), limit_(limit) {}

    Outcome plan(const Planner& planner, int cuts_left) {
        plugdnn_plan chosen = planner.plan();
        Outcome kernel = implementation_(Planner(chosen), machine_);
        if (!kernel) return nullptr;
        planner.resolve_algorithm(chosen.algorithm);
        const std::optional<Cut> cut = chosen.scratch_size > limit_ && cuts_left > 0
                                           ? best_cut(planner, chosen.scratch_size)
                                           : std::nullopt;
        if (cut) {
            chosen = planner.plan();
            kernel = plan_in_halves(Planner(chosen), machine_, *cut,
                                    [&](const Planner& half) { return plan(half, cuts_left - 1); });
        }
        planner.book_scratch(chosen.scratch_size - planner.plan().scratch_size);
        planner.estimate_seconds(chosen.seconds);
        if (chosen.zeroes_padding) planner.promise_zero_padding();
        return kernel;
    }

private:
    // The first that is enough, or else the one that saves most.
    std::optional<Cut> best_cut(const Planner& planner, size_t uncut_scratch) const {
        std::optional<Cut> best;
        size_t least = uncut_scratch;
        for (const Cut& cut : cuts_of(planner.problem())) {
            plugdnn_plan trial = planner.plan();
            if (!plan_in_halves(Planner(trial), machine_, cut,
                                [&](const Planner& half) { return implementation_(half, machine_); }))
                continue;
            if (trial.scratch_size <= limit_) return cut;
            if (trial.scratch_size >= least - least / 16) continue;
            least = trial.scratch_size;
            best = cut;
        }
        return best;
    }

    const Implementation implementation_;
    const Machine machine_;
    const size_t limit_;
};

} // namespace

size_t scratch_limit(ProblemView problem, int threads) {
    constexpr Dim thread_limit = 4'000'000;
    Dim bytes = 0;
    for (const Argument& argument : problem.arguments())
        bytes += bytes_of(argument.tensor->type, volume(*argument.tensor));
    // The margin is for callers who leave scales and the like out of their count.
    return size_t(std::max(bytes - bytes / 64, threads * thread_limit));
}

Outcome plan_in_halves(const Planner& planner, const Machine& machine, const Cut& cut,
                       const Subproblem::Plan& plan_half) {
    const ProblemView problem = planner.problem();
    Sequence steps(planner);
    const Halves halves{&steps.add(plan_half), &steps.add(plan_half)};
    for (const int side : {0, 1}) {
        halves[side]->problem().parameters = cut.halves[side].parameters;
        if (planner.plan().algorithm) halves[side]->problem().algorithm = planner.plan().algorithm;
    }
    const bool carries = cut.adds_results && !problem.is_backward();
    if (carries) carry_sums(planner, halves);
    for (const Argument& argument : problem.arguments()) {
        const int id = argument.id;
        if (cut.adds_results && !carries && argument.access & plugdnn_write) {
            add_gradients(planner, machine, steps, halves, id);
            continue;
        }
        const bool is_factor = is_one_of(id & ~(DNNL_ARG_ATTR_SCALES | DNNL_ARG_ATTR_ZERO_POINTS),
                                         DNNL_ARG_SRC, DNNL_ARG_WEIGHTS);
        const int shift =
            carries && id >= DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE ? DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE : 0;
        for (int side = carries && !is_factor ? 1 : 0; side < 2; ++side)
            if (const auto view = cut.halves[side].view_of(problem, argument))
                halves[side]->take_view(id + shift, id, view->tensor, view->offset);
    }
    return steps.plan();
}

Outcome plan_within(size_t limit, Implementation implementation, const Planner& planner,
                    const Machine& machine) {
    constexpr int most_cuts = 10;
    return Halving(implementation, machine, limit).plan(planner, most_cuts);
}

Outcome plan_or_decline(Implementation implementation, const Planner& planner, const Machine& machine) {
    const ProblemView problem = planner.problem();
    Outcome kernel = plan_within(scratch_limit(problem, planner.threads()), implementation, planner, machine);
    // The cuts have aimed lower than what is promised, which counts padding and gaps too.
    Dim promised = 0;
    for (const Argument& argument : problem.arguments()) promised += kernel ? byte_span(*argument.tensor) : 0;
    if (Dim(planner.plan().scratch_size) + cache_line > std::max(promised, planner.threads() * Dim{4 << 20}))
        return planner.decline("its layouts allow no cut that keeps scratch memory within the limit");
    return kernel;
}

} // namespace plugdnn::jit

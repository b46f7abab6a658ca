#include "compose/scratch_limit.hpp"

#include "reorder/reorder.hpp"

namespace plugdnn::jit {
namespace {

// An output that both halves make. They are added in f32, in the output itself if it has that type.
struct AddedOutput {
    int id;
    ScratchSlot second;
    std::optional<ScratchSlot> first;
    Reorder add;
    std::optional<Reorder> convert;
};

class Halves : public Kernel {
public:
    Halves(const Planner& planner, const Machine& machine, const Cut& cut)
        : halves_{Subproblem(planner.problem()), Subproblem(planner.problem())} {
        const ProblemView problem = planner.problem();
        for (const int side : {0, 1}) {
            halves_[side].problem().parameters = cut.halves[side].parameters;
            if (planner.plan().algorithm) halves_[side].problem().algorithm = planner.plan().algorithm;
        }
        for (const Argument& argument : problem.arguments()) {
            if (cut.adds_results && argument.access & plugdnn_write) {
                add_output(planner, machine, argument);
                continue;
            }
            for (const int side : {0, 1})
                if (const auto view = cut.halves[side].view_of(problem, argument))
                    halves_[side].take_view(argument.id, argument.id, view->tensor, view->offset);
        }
    }

    // Books the scratch memory. False if a half is declined.
    bool plan(const Planner& planner, const Subproblem::Plan& implementation) {
        if (!halves_[0].plan(planner, implementation) || !halves_[1].plan(planner, implementation))
            return false;
        planner.book_scratch(std::max(halves_[0].scratch_bytes(), halves_[1].scratch_bytes()));
        planner.estimate_seconds(halves_[0].seconds() + halves_[1].seconds());
        return true;
    }

    void prepare() override {
        for (Subproblem& half : halves_) half.prepare();
        for (AddedOutput& output : added_) {
            output.add.prepare();
            if (output.convert) output.convert->prepare();
        }
    }

    void execute(const Execution& execution) const override {
        for (const Subproblem& half : halves_) half.run(execution);
        for (const AddedOutput& output : added_) {
            std::byte* total = output.first ? execution.scratch(*output.first) : execution.data(output.id);
            output.add(execution, execution.scratch(output.second), total);
            if (output.convert) (*output.convert)(execution, total, execution.data(output.id));
        }
    }

private:
    void add_output(const Planner& planner, const Machine& machine, const Argument& argument) {
        static constexpr PostOp sum{.kind = dnnl_sum, .scale = 1};
        const Tensor& given = *argument.tensor;
        const Tensor sums = with_layout_of(with_type(given, dnnl_f32), given);
        AddedOutput& output =
            added_.emplace_back(AddedOutput{argument.id, planner.book_scratch(byte_span(sums))});
        halves_[1].take_scratch(argument.id, sums, output.second, true);
        if (given.type == dnnl_f32) {
            halves_[0].take(argument.id, argument.id);
        } else {
            output.first = planner.book_scratch(byte_span(sums));
            output.convert = Reorder(machine, sums, given);
            halves_[0].take_scratch(argument.id, sums, *output.first, true);
        }
        output.add = Reorder::plan(machine, sums, output.first ? sums : given, {.sum = &sum}).value();
    }

    std::array<Subproblem, 2> halves_;
    std::vector<AddedOutput> added_;
};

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
    auto halves = std::make_unique<Halves>(planner, machine, cut);
    return halves->plan(planner, plan_half) ? std::move(halves) : nullptr;
}

Outcome plan_within(size_t limit, Implementation implementation, const Planner& planner,
                    const Machine& machine) {
    constexpr int most_cuts = 8;
    return Halving(implementation, machine, limit).plan(planner, most_cuts);
}

} // namespace plugdnn::jit

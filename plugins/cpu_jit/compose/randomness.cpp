#include "compose/randomness.hpp"

#include <utility>

#include "compose/restaging.hpp"
#include "math/random.hpp"
#include "plan/cycles.hpp"

namespace plugdnn::jit {
namespace {

constexpr int mask_id = DNNL_ARG_ATTR_DROPOUT_MASK;

class Randomized : public Kernel {
public:
    // `problem` has its mask, and a result that is to be `rounded` to another type, in row-major order. That
    // result starts at element `first` of the user's.
    Randomized(const Planner& planner, ProblemView problem, const Machine& machine, DataType rounded,
               Dim first)
        : isa_(machine),
          inner_(problem),
          result_(rounded_argument(problem.propagation())),
          rounded_(rounded),
          drops_(problem.has_feature(plugdnn_feature_dropout)),
          elements_{first, first + volume(problem[result_])},
          cycles_(RandomPass::cycles(machine, elements_.size())),
          workers_(workers_worth(machine, cycles_, Sharing::nothing)) {
        inner_.problem().features &= ~features::randomness;
        const int added = drops_ ? 2 : 0;
        for (const Argument& argument : problem.arguments()) {
            const int id = argument.id;
            if (id >= DNNL_ARG_ATTR_DROPOUT_OFFSET && id <= DNNL_ARG_ATTR_DROPOUT_SEED) continue;
            if (id == result_ && rounded) {
                inner_.take_view(id, id, *argument.tensor, 0);
            } else {
                inner_.take(id < DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE
                                ? id
                                : id + added * DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE,
                            id);
            }
        }
        std::vector<PostOp> post_ops(added, {.kind = dnnl_binary, .algorithm = dnnl_binary_mul});
        for (PostOp step : problem.post_ops()) {
            if (step.kind == dnnl_sum && rounded) step.type = dnnl_f32;
            post_ops.push_back(step);
        }
        inner_.set_post_ops(post_ops);
        if (drops_) add_dropout_operands(planner, problem);
    }

    bool plan(const Planner& planner, const Subproblem::Plan& implementation, const Machine& machine,
              double copies) {
        if (!inner_.plan(planner, implementation)) return false;
        planner.book_scratch(inner_.scratch_bytes());
        planner.estimate_seconds(inner_.seconds() + copies + machine.seconds(cycles_ / workers_));
        return true;
    }

    void prepare() override {
        inner_.prepare();
        if (drops_) masking_ = RandomPass::masking(isa_);
        if (rounded_) rounding_ = RandomPass::rounding(isa_, rounded_);
    }

    void execute(const Execution& execution) const override {
        if (drops_) {
            const Dropout dropout(execution);
            *execution.scratch<float>(factor_) = dropout.factor();
            std::byte* mask =
                execution.problem().has(mask_id) ? execution.data(mask_id) : execution.scratch(mask_);
            masking_(execution, workers_, mask, elements_, dropout.stream, dropout.probability);
        }
        inner_.run(execution);
        if (rounded_)
            rounding_(execution, workers_, execution.data(result_), elements_, rounding_stream(execution));
    }

private:
    void add_dropout_operands(const Planner& planner, ProblemView problem) {
        const Shape shape = shape_of(problem[result_]);
        const Tensor mask = row_major(shape, dnnl_u8);
        if (problem.has(mask_id)) {
            inner_.take_view(post_op_argument(0, DNNL_ARG_SRC_1), mask_id, mask, 0);
        } else {
            mask_ = planner.book_scratch(elements_.size());
            inner_.take_scratch(post_op_argument(0, DNNL_ARG_SRC_1), mask, mask_, false);
        }
        factor_ = planner.book_scratch(sizeof(float));
        inner_.take_scratch(post_op_argument(1, DNNL_ARG_SRC_1),
                            row_major(std::vector<Dim>(shape.size(), 1), dnnl_f32), factor_, false);
    }

    Isa isa_;
    Subproblem inner_;
    int result_;
    DataType rounded_; // undef if nothing is
    bool drops_;
    Range elements_;
    double cycles_;
    int workers_;
    ScratchSlot mask_, factor_;
    RandomPass masking_, rounding_;
};

Outcome plan_slice(const Subproblem::Plan& implementation, const Planner& planner, const Machine& machine,
                   Dim first) {
    const ProblemView problem = planner.problem();
    if (volume(problem[rounded_argument(problem.propagation())]) == 0) {
        planner.choose_layout(mask_id, row_major(problem[mask_id]));
        return implementation(planner);
    }
    Restaging restaging(planner, machine);
    if (problem.has(mask_id)) restaging.require(mask_id, row_major(problem[mask_id]));
    DataType rounded = dnnl_data_type_undef;
    if (problem.has_feature(plugdnn_feature_stochastic_rounding)) {
        const int id = rounded_argument(problem.propagation());
        rounded = problem[id].type;
        for (const PostOp& step : problem.post_ops())
            if (step.kind == dnnl_sum && step.type != rounded)
                return planner.decline("it cannot round a sum of another type");
        restaging.require(id, row_major(with_type(problem[id], dnnl_f32)));
    }
    auto kernel = std::make_unique<Randomized>(planner, restaging.problem(), machine, rounded, first);
    if (!kernel->plan(planner, implementation, machine, restaging.seconds())) return nullptr;
    return restaging.around(std::move(kernel));
}

// Random numbers go by the row-major order of the result, so only its outermost axis may be cut.
std::optional<Cut> cut_of_result(ProblemView problem) {
    const Argument& result = problem.arguments()[problem.slot(rounded_argument(problem.propagation()))];
    const Shape shape = shape_of(*result.tensor);
    const auto axis =
        std::find_if(shape.begin(), shape.end() - 1, [](Dim size) { return size > 1; }) - shape.begin();
    for (const Cut& cut : cuts_of(problem))
        if (cut.halves[0].view_of(problem, result).value().tensor.dims[axis] < shape[axis]) return cut;
    return std::nullopt;
}

Outcome plan_slices(Implementation implementation, const Planner& planner, const Machine& machine,
                    size_t limit, Dim first) {
    plugdnn_plan chosen = planner.plan();
    Outcome kernel =
        plan_slice([&](const Planner& own) { return plan_within(limit, implementation, own, machine); },
                   Planner(chosen), machine, first);
    if (kernel && chosen.scratch_size > limit) {
        const std::optional<Cut> cut = cut_of_result(planner.problem());
        if (!cut) return planner.decline("no slice of its result keeps scratch memory within the limit");
        chosen = planner.plan();
        kernel = plan_in_halves(Planner(chosen), machine, *cut, [&](const Planner& half) {
            const Dim size = volume(half.problem()[rounded_argument(half.problem().propagation())]);
            return plan_slices(implementation, half, machine, limit, std::exchange(first, first + size));
        });
    }
    planner.book_scratch(chosen.scratch_size - planner.plan().scratch_size);
    planner.estimate_seconds(chosen.seconds);
    return kernel;
}

} // namespace

Outcome plan_with_randomness(Implementation implementation, const Planner& planner, const Machine& machine) {
    return plan_slice([&](const Planner& own) { return implementation(own, machine); }, planner, machine, 0);
}

Outcome plan_random_product(Implementation implementation, const Planner& planner, const Machine& machine) {
    return plan_slices(implementation, planner, machine, scratch_limit(planner.problem(), planner.threads()),
                       0);
}

} // namespace plugdnn::jit

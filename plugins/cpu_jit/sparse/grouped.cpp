// A grouped matmul, as dense ones.
//
// The groups' sizes are data. So a ladder of sizes is planned beforehand, and each group is made up of rungs:
// one if it is small, and seldom more than two. All threads share a group that is a large part of the whole.
// The others go to one worker each, which spares a parallel loop for every group.
#include <plugdnn/sdk/lowering/grouped_product.hpp>
#include <utility>

#include "compose/restaging.hpp"
#include "matmul/operands.hpp"
#include "sparse/primitives.hpp"

namespace plugdnn::jit {
namespace {

// How an argument's part follows from a group and a place along the axis that is cut.
struct Part {
    Tensor tensor; // of one group, with the whole of that axis
    int axis = -1; // that is cut, if it has it
    Dim group_bits = 0, step_bits = 0;
};

// By row of the argument table; of rank zero for the offsets. Empty if a part cannot start just anywhere.
std::optional<std::vector<Part>> parts_of(ProblemView problem, const GroupedProduct& product) {
    std::vector<Part> parts;
    for (const auto& [id, access, tensor] : problem.arguments()) {
        Part& part = parts.emplace_back();
        if (owner_of_buffer(problem, id) != id) continue;
        part.tensor = *tensor;
        const int axis = product.cuts_depth && id == DNNL_ARG_SRC ? 1 : 0;
        const Dim bits = tensor->dims[axis] > 1 ? tensor->strides[axis] * bit_width(tensor->type) : 0;
        if (tile_extent(*tensor, axis) > 1 || bits % 8 != 0) return std::nullopt;
        if (tensor->rank == 3 || product.is_per_group(id)) {
            part.group_bits = bits;
            part.tensor.dims[0] = part.tensor.padded_dims[0] = 1;
            if (tensor->rank == 3) part.tensor = remove_axis(part.tensor, 0);
        } else if (product.cuts_depth || tensor->dims[0] > 1) {
            part.axis = axis;
            part.step_bits = bits;
        }
    }
    return parts;
}

// Dense products of all sizes up to 32, of its multiples up to 256, and of 512 and 1024.
class Ladder {
public:
    struct Form {
        Implementation dense;
        const std::vector<Part>& parts;
        Dim smallest, largest;
        bool adds = false; // to what the destination holds
    };

    // Its scratch memory starts at zero.
    bool plan(const Planner& planner, const Machine& machine, const Form& form) {
        const ProblemView problem = planner.problem();
        plugdnn_plan blank = planner.plan();
        blank.scratch_size = 0;
        blank.threads = machine.cores;
        for (Dim size = form.smallest; size <= std::min(form.largest, top); size += size < fine ? 1
                                                                                    : size < 8 * fine
                                                                                        ? fine
                                                                                        : size) {
            Subproblem& step = *rungs_.emplace_back(size, std::make_unique<Subproblem>(problem)).second;
            step.problem().features &= ~features::encodings;
            if (form.adds)
                step.set_post_ops(std::array{PostOp{.kind = dnnl_sum, .scale = 1, .type = dnnl_f32}});
            for (size_t slot = 0; slot < form.parts.size(); ++slot) {
                Part part = form.parts[slot];
                if (part.axis >= 0) part.tensor.dims[part.axis] = part.tensor.padded_dims[part.axis] = size;
                const int id = problem.arguments()[slot].id;
                if (part.tensor.rank > 0) step.take_view(id, id, part.tensor, 0);
            }
            if (!step.plan(Planner(blank), [&](const Planner& inner) { return form.dense(inner, machine); }))
                return false;
            scratch_bytes = std::max(scratch_bytes, step.scratch_bytes());
        }
        return true;
    }

    void prepare() const {
        for (const Rung& rung : rungs_) rung.second->prepare();
    }

    using Rung = std::pair<Dim, std::unique_ptr<Subproblem>>;
    // The highest that fits.
    const Rung& rung_for(Dim size) const {
        return *std::prev(std::ranges::upper_bound(rungs_, size, {}, &Rung::first));
    }

    double seconds(Dim size) const {
        double total = 0;
        for (; size > 0; size -= rung_for(size).first) total += rung_for(size).second->seconds();
        return total;
    }

    explicit operator bool() const { return !rungs_.empty(); }

    size_t scratch_bytes = 0;

private:
    static constexpr Dim fine = 32, top = 1024;

    std::vector<Rung> rungs_;
};

class GroupedKernel final : public Kernel {
public:
    GroupedKernel(Implementation dense, ProblemView problem, std::vector<Part> parts)
        : dense_(dense), product_(problem), parts_(std::move(parts)) {}

    bool plan(const Planner& planner, const Machine& machine) {
        const Dim length = product_.length, active = std::min(product_.groups, length);
        if (product_.cuts_depth && !plan_sums(planner, machine)) return false;
        if (!shared_.plan(planner, machine, {dense_, parts_, product_.cuts_depth ? 0 : 1, length}))
            return false;
        if (!product_.cuts_depth && machine.cores > 1 && active > groups_per_worker * machine.cores) {
            if (!alone_.plan(planner, machine.with_cores(1), {dense_, parts_, 1, length})) return false;
            workers_ = machine.cores;
            small_groups_ = planner.book_scratch(bytes_of(dnnl_s32, active));
        }
        tables_ = planner.book_scratch_per_worker(parts_.size() * sizeof(void*), workers_);
        // The two ways take turns in the same memory.
        scratch_ = planner.book_scratch_per_worker(alone_.scratch_bytes, workers_);
        const size_t needed = std::max(shared_.scratch_bytes, adding_.scratch_bytes);
        planner.book_scratch(needed - std::min(needed, scratch_.worker_stride * workers_));
        planner.estimate_seconds(double(active) * shared_.seconds(ceil_div(length, active)));
        return true;
    }

    void prepare() override {
        for (const Ladder* ladder : {&shared_, &alone_, &adding_}) ladder->prepare();
        if (rounding_) rounding_->prepare();
    }

    void execute(const Execution& execution) const override {
        const GroupedProduct::Ranges ranges = product_.checked_ranges(execution);
        double total = 0;
        for (Dim group = 0; alone_ && group < product_.groups; ++group)
            total += alone_.seconds(ranges[group].size());
        auto* const small = execution.scratch<int32_t>(small_groups_);
        Dim count = 0;
        for (Dim group = 0; group < product_.groups; ++group) {
            const Dim size = ranges[group].size();
            if (size == 0 && !product_.cuts_depth) continue;
            if (alone_ && alone_.seconds(size) * groups_per_worker * workers_ <= total) {
                small[count++] = int32_t(group);
            } else {
                multiply(execution, shared_, group, ranges[group], 0);
            }
        }
        parallel_for(execution, workers_for(total, workers_), count, [&](Dim piece, int worker) {
            multiply(execution, alone_, small[piece], ranges[small[piece]], worker);
        });
    }

private:
    static constexpr int groups_per_worker = 3;

    // Rungs along the depth add up in f32, which a narrower result needs a copy for.
    bool plan_sums(const Planner& planner, const Machine& machine) {
        Tensor& result = parts_[planner.problem().slot(DNNL_ARG_DST)].tensor;
        if (result.type != dnnl_f32) {
            const Tensor sums = row_major(with_type(result, dnnl_f32));
            rounding_ = Reorder::plan(machine, sums, result);
            if (!rounding_) return false;
            sums_ = planner.book_scratch(byte_span(sums));
            result = sums;
        }
        return adding_.plan(planner, machine, {dense_, parts_, 1, product_.length, true});
    }

    void multiply(const Execution& execution, const Ladder& first, Dim group, Range range, int worker) const {
        void** const data = execution.scratch<void*>(tables_, worker);
        plugdnn_execution call = execution.call();
        call.data = data;
        call.scratch = execution.scratch(scratch_, worker);
        if (&first == &alone_) call.threads = 1;
        const int result_slot = execution.problem().slot(DNNL_ARG_DST);
        void* result = nullptr;
        const Ladder* ladder = &first;
        do {
            for (size_t slot = 0; slot < parts_.size(); ++slot) {
                const Dim bits = group * parts_[slot].group_bits + range.begin * parts_[slot].step_bits;
                data[slot] = static_cast<std::byte*>(execution.call().data[slot]) + bits / 8;
            }
            if (rounding_) result = std::exchange(data[result_slot], execution.scratch(sums_));
            const auto& [size, step] = ladder->rung_for(range.size());
            step->run(Execution(execution.problem(), call));
            range.begin += size;
            if (adding_) ladder = &adding_;
        } while (range.size() > 0);
        if (rounding_) (*rounding_)(execution, execution.scratch(sums_), result);
    }

    Implementation dense_;
    GroupedProduct product_;
    std::vector<Part> parts_;
    Ladder shared_, alone_, adding_;
    std::optional<Reorder> rounding_;
    int workers_ = 1;
    ScratchSlot small_groups_, tables_, scratch_, sums_;
};

} // namespace

Outcome plan_grouped_matmul(Implementation dense, const Planner& planner, const Machine& machine) {
    const ProblemView problem = planner.problem();
    if (!problem.has_feature(plugdnn_feature_grouped)) return planner.decline("it needs grouped tensors");
    const GroupedProduct product(problem);
    if (product.cuts_depth && is_integer(problem[DNNL_ARG_SRC].type))
        return planner.decline("its sums along K are not exact for integers");
    choose_product_layouts(planner, machine, MatrixProduct(problem));
    Restaging restaging(planner, machine);
    for (const int id : {DNNL_ARG_WEIGHTS, DNNL_ARG_DST})
        if (tile_extent(problem[id], 0) > 1) restaging.require(id, row_major(problem[id]));
    auto parts = parts_of(restaging.problem(), product);
    if (!parts) return planner.decline("a group would start within a block or a byte");
    auto kernel = std::make_unique<GroupedKernel>(dense, problem, std::move(*parts));
    if (!kernel->plan(planner, machine)) return planner.decline("it has no dense kernel for a group");
    return restaging.around(std::move(kernel));
}

} // namespace plugdnn::jit

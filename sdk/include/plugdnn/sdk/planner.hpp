// Planning: an implementation looks at a problem and either declines it with a reason, or chooses
// its layouts, books scratch memory and returns a kernel. Keep it cheap: it runs for every new shape.
#pragma once

#include <concepts>
#include <memory>
#include <plugdnn/sdk/kernel.hpp>
#include <plugdnn/sdk/layout.hpp>

namespace plugdnn {

// A kernel, or null after `Planner::decline`.
using Outcome = std::unique_ptr<Kernel>;

class Planner {
public:
    explicit Planner(plugdnn_plan& plan) : plan_(&plan) {}

    // Shows the layouts chosen so far. A kernel may keep it.
    ProblemView problem() const { return *plan_->problem; }
    const plugdnn_plan& plan() const { return *plan_; }
    int threads() const { return plan_->threads; }

    Outcome decline(const char* reason) const {
        if (plan_->wants_reason) host().set_reason(reason);
        return nullptr;
    }

    // For a reason that must be formatted: `reason()` runs only if someone will read it.
    Outcome decline(const std::invocable auto& reason) const {
        return plan_->wants_reason ? decline(std::string(reason()).c_str()) : nullptr;
    }

    // Gives an argument this layout if the user left it to us, and otherwise does nothing.
    void choose_layout(int id, const Tensor& layout) const {
        if (is_any(problem()[id])) *problem().arguments()[problem().slot(id)].tensor = layout;
    }

    // Settles the remaining layouts as oneDNN's users expect: a gradient follows its tensor, and data
    // follows the first data tensor that has a layout. Everything else is row-major.
    void choose_default_layouts() const {
        for (const Argument& argument : problem().arguments()) {
            if (!is_any(*argument.tensor)) continue;
            const Tensor* model = layout_model(argument);
            *argument.tensor = model ? with_layout_of(*argument.tensor, *model) : row_major(*argument.tensor);
        }
    }

    ScratchSlot book_scratch(size_t bytes) const { return book_scratch_per_worker(bytes, 1); }

    ScratchSlot book_scratch_per_worker(size_t bytes, int workers) const {
        constexpr Dim cache_line = 64;
        const ScratchSlot slot{plan_->scratch_size, size_t(round_up(Dim(bytes), cache_line))};
        plan_->scratch_size += slot.worker_stride * workers;
        return slot;
    }

    // Forward training: asks for DNNL_ARG_WORKSPACE. The backward problem will have the same tensor,
    // with `format` as its `workspace_format`.
    void keep_workspace(const Tensor& workspace, int format) const {
        static thread_local Tensor kept; // The core copies it when planning returns.
        kept = workspace;
        plan_->workspace = &kept;
        plan_->workspace_format = format;
    }

    // For a wrapper: what runs beneath it, which reports show beside the implementation's name.
    void name_kernel(std::string name) const {
        static thread_local std::string kept; // The core copies it when planning returns.
        kept = std::move(name);
        if (plan_->struct_size > offsetof(plugdnn_plan, kernel)) plan_->kernel = kept.c_str();
    }

    void estimate_seconds(double seconds) const { plan_->seconds = seconds; }
    void resolve_algorithm(dnnl_alg_kind_t algorithm) const { plan_->algorithm = algorithm; }
    // Spares the core its pass over the padding of blocked outputs.
    void promise_zero_padding() const { plan_->zeroes_padding = 1; }

private:
    static bool is_data(int id) {
        return is_one_of(primal_of(id), DNNL_ARG_SRC, DNNL_ARG_SRC_1, DNNL_ARG_DST) ||
               id >= DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE ||
               (id >= DNNL_ARG_MULTIPLE_SRC && id < DNNL_ARG_MULTIPLE_DST);
    }

    const Tensor* layout_model(const Argument& argument) const {
        const Tensor& tensor = *argument.tensor;
        if (const Tensor& primal = problem()[primal_of(argument.id)]; is_blocked(primal)) return &primal;
        if (!is_data(argument.id) || is_one_of(problem().kind(), dnnl_matmul, dnnl_rnn)) return nullptr;
        for (const Argument& other : problem().arguments()) {
            const Tensor& model = *other.tensor;
            if (!is_data(other.id) || !is_blocked(model) || model.rank != tensor.rank) continue;
            // A block on a broadcast or reduced axis would be nearly all padding.
            const bool pads_unit_axis =
                std::any_of(model.block_axes, model.block_axes + model.block_count,
                            [&](Dim axis) { return tensor.dims[axis] == 1 && model.dims[axis] != 1; });
            return pads_unit_axis ? nullptr : &model;
        }
        return nullptr;
    }

    plugdnn_plan* plan_;
};

} // namespace plugdnn

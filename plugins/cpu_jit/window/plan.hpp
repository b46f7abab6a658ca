// What the plans of pooling, resampling and LRN share: settling the layouts, and the kernel around the loops.
#pragma once

#include "compose/restaging.hpp"
#include "window/loops.hpp"

namespace plugdnn::jit::window {

class WindowPlan {
public:
    // The loops follow the layout of `model` if there is one, or else of the input or the output. Tensors in
    // other layouts are copied.
    WindowPlan(const Planner& planner, const Machine& machine, const Tensor* model = nullptr);

    const Tensor& input() const { return restaging_.problem()[input_id_]; }
    const Tensor& output() const { return output_; }
    // The channels that lie side by side.
    Dim channels() const { return channels_; }
    // In the layout of the loops, and in a type that they take.
    Tensor in_layout(const Tensor& tensor) const;
    void require_layout(int id) { restaging_.require(id, in_layout(planner_.problem()[id])); }

    WindowShape spatial_shape(double taps) const;
    // The tile needs no types but the workspace's. `numbers` has what the arguments need besides tensors.
    Outcome finish(FoldTile tile, const WindowShape& shape, const TapRules& rules,
                   const FoldArguments& numbers = {});

private:
    Outcome make_kernel(WindowLoops loops, const FoldArguments& numbers, bool needs_pass);
    bool marks_empty_windows() const;
    std::optional<Epilogue> fused_post_ops(WindowFold fold) const;

    const Planner& planner_;
    Machine machine_;
    Restaging restaging_;
    int input_id_;
    Tensor output_; // with post-ops, what they start from
    Dim channels_ = 1;
    bool is_blocked_ = false;
};

} // namespace plugdnn::jit::window

// From a formula to a kernel.
//
// Each tensor is streamed where it lies. Only one that runs against the loops, such as a plain operand of a
// channels-last operation, goes through a copy in the scratch memory.
#pragma once

#include <plugdnn/sdk/planner.hpp>

#include "machine/machine.hpp"
#include "stream/schedule.hpp"

namespace plugdnn::jit::stream {

class Pipeline final : public Kernel {
public:
    Pipeline(const Planner& planner, const Machine& machine, Formula& formula);
    void prepare() override;
    void execute(const Execution& execution) const override;

    size_t copy_count() const { return before_.list.size() + after_.list.size(); }
    // One for each space, and then those that clear padding.
    std::span<const Schedule> schedules() const { return schedules_; }

private:
    void schedule(const Planner& planner, const Machine& machine, const Formula& formula,
                  const LoopOrder& order);
    void clear_padding(const Planner& planner, const Machine& machine, const Slot& slot);

    Copies before_, after_;
    std::vector<Schedule> schedules_;
};

// Writes DNNL_ARG_DST: x, after the problem's post-ops and the destination's quantization.
void output_with_post_ops(Formula& formula, Value x);

// Declines if the formula has a refusal. Otherwise it books scratch memory and sets the plan's time estimate.
Outcome plan_pipeline(const Planner& planner, const Machine& machine, Formula& formula);

} // namespace plugdnn::jit::stream

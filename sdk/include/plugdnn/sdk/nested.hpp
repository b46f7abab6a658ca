// A reorder that a kernel runs as one of its steps, such as bringing a tensor into the layout that
// its inner loop needs.
#pragma once

#include <plugdnn/sdk/planner.hpp>

namespace plugdnn {

class NestedReorder {
public:
    // Empty if none of `backends` takes it. Its scratch memory is booked on `planner`.
    static std::optional<NestedReorder> plan(const Planner& planner, Tensor from, Tensor to,
                                             const char* backends) {
        const std::array<Argument, 2> arguments{
            {{DNNL_ARG_FROM, plugdnn_read, &from}, {DNNL_ARG_TO, plugdnn_write, &to}}};
        const plugdnn_problem problem{.struct_size = sizeof problem,
                                      .kind = dnnl_reorder,
                                      .argument_count = arguments.size(),
                                      .arguments = arguments.data()};
        plugdnn_nested* nested = nullptr;
        size_t scratch_size = 0;
        if (host().plan_nested(&planner.plan(), &problem, backends, &nested, &scratch_size) != dnnl_success)
            return std::nullopt;
        return NestedReorder(nested, planner.book_scratch(scratch_size));
    }

    // Call it from the thread that runs the kernel, outside any parallel loop. CPU kernels only.
    void operator()(const Execution& execution, const void* from, void* to) const {
        const std::array<void*, 2> data{const_cast<void*>(from), to};
        plugdnn_execution call{.struct_size = sizeof call,
                               .data = data.data(),
                               .scratch = execution.scratch(scratch_),
                               .pool = execution.call().pool,
                               .threads = execution.threads()};
        if (const dnnl_status_t status = host().execute_nested(nested_.get(), &call); status != dnnl_success)
            throw Error(status, "a nested reorder failed");
    }

private:
    NestedReorder(plugdnn_nested* nested, ScratchSlot scratch)
        : nested_(nested, host().destroy_nested), scratch_(scratch) {}

    std::unique_ptr<plugdnn_nested, void (*)(plugdnn_nested*)> nested_;
    ScratchSlot scratch_;
};

} // namespace plugdnn

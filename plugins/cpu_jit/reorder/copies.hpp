// Reorders between a call's arguments and its scratch memory. Every kernel that works on a copy of a tensor
// makes that copy with these.
#pragma once

#include <plugdnn/sdk/planner.hpp>

#include "reorder/reorder.hpp"

namespace plugdnn::jit {

// Where a buffer starts.
struct Home {
    int row = -1; // of an argument, or -1 for the scratch memory
    size_t offset = 0;

    static Home of(ScratchSlot slot) { return {-1, slot.offset}; }
    std::byte* in(const Execution& execution) const {
        return static_cast<std::byte*>(row < 0 ? execution.call().scratch : execution.call().data[row]) +
               offset;
    }
};

struct Copy {
    Reorder reorder;
    PerBuffer<Home> homes;

    Reorder::Buffers buffers(const Execution& execution) const {
        Reorder::Buffers buffers;
        for (int each = 0; each < buffer::count; ++each) buffers[each] = homes[each].in(execution);
        return buffers;
    }
};

// They run one after another.
struct Copies {
    std::vector<Copy> list;

    double seconds() const {
        double total = 0;
        for (const Copy& copy : list) total += copy.reorder.seconds() / copy.reorder.workers();
        return total;
    }
    void prepare() {
        for (Copy& copy : list) copy.reorder.prepare();
    }
    void run(const Execution& execution) const {
        for (const Copy& copy : list) copy.reorder.run(execution, copy.buffers(execution));
    }
};

} // namespace plugdnn::jit

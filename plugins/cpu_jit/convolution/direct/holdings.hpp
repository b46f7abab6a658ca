// Which copy each worker has in its scratch memory, so that its next piece need not make the same one again.
#pragma once

#include <plugdnn/sdk/planner.hpp>
#include <utility>

namespace plugdnn::jit {

class Holdings {
public:
    // With no workers, nothing is ever held.
    Holdings(const Planner& planner, int workers)
        : workers_(workers), slot_(planner.book_scratch_per_worker(sizeof(Dim), workers)) {}

    // Call it before the workers start.
    void clear(const Execution& execution) const {
        for (int worker = 0; worker < workers_; ++worker) *execution.scratch<Dim>(slot_, worker) = -1;
    }
    // Whether the worker has this copy already. Either way, it is taken to have it from now on.
    bool renew(const Execution& execution, int worker, Dim copy) const {
        return workers_ > 0 && std::exchange(*execution.scratch<Dim>(slot_, worker), copy) == copy;
    }

private:
    int workers_;
    ScratchSlot slot_;
};

} // namespace plugdnn::jit

// A kernel is an implementation's answer to one problem. It is immutable once prepared, because
// several threads may execute it at once: whatever a call changes lives in its scratch memory.
#pragma once

#include <cstddef>
#include <plugdnn/sdk/host.hpp>
#include <plugdnn/sdk/problem.hpp>
#include <string>
#include <string_view>

namespace plugdnn {

// A stretch of scratch memory that a plan has booked: once, or once for each worker.
struct ScratchSlot {
    size_t offset = 0;
    size_t worker_stride = 0;
};

// The buffers and threads of one call.
class Execution {
public:
    Execution(ProblemView problem, const plugdnn_execution& call) : problem_(problem), call_(&call) {}

    ProblemView problem() const { return problem_; }
    const plugdnn_execution& call() const { return *call_; }
    int threads() const { return call_->threads; }

    // Null for an argument that the problem lacks.
    template <class Element = std::byte>
    Element* data(int id) const {
        const int row = problem_.slot(id);
        return row < 0 ? nullptr : static_cast<Element*>(call_->data[row]);
    }

    template <class Element = std::byte>
    Element* scratch(ScratchSlot slot, int worker = 0) const {
        return reinterpret_cast<Element*>(static_cast<std::byte*>(call_->scratch) + slot.offset +
                                          worker * slot.worker_stride);
    }

private:
    ProblemView problem_;
    const plugdnn_execution* call_;
};

class Kernel {
public:
    Kernel() = default;
    Kernel(const Kernel&) = delete;
    Kernel& operator=(const Kernel&) = delete;
    virtual ~Kernel() = default;

    // The costly set-up, run once before the first execution. Many plans are never prepared.
    virtual void prepare() {}
    virtual void execute(const Execution& execution) const = 0;

    // What would spare `prepare` its work in another process. `restore` gets it back before `prepare`.
    virtual std::string save() const { return {}; }
    virtual void restore(std::string_view /*saved*/) {}

    // See `plugdnn_implementation::brgemm_function`.
    virtual plugdnn_brgemm_function brgemm_function() const { return nullptr; }
};

} // namespace plugdnn

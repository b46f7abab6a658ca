// The threads on which plugdnn serves a call: as far as can be, those that the program's BLAS would use.
#pragma once

#include <oneapi/dnnl/dnnl_threadpool_iface.hpp>

#include "api/blas_services.hpp"
#include "shared_object.hpp"

namespace plugdnn::blas {

// A library that uses OpenMP needs only its limit respected, since plugdnn follows the program's OpenMP.
// OpenBLAS has threads of its own. They spin between calls, and would take cores from any others, so plugdnn
// borrows them.
class Crew final : private dnnl::threadpool_interop::threadpool_iface {
public:
    explicit Crew(const SharedObject& library);

    // For a call that this thread makes now.
    core::BlasThreads available() const;

private:
    int get_num_threads() const override { return limit_(); }
    bool get_in_parallel() const override { return false; }
    void parallel_for(int count, const std::function<void(int, int)>& body) override;
    uint64_t get_flags() const override { return 0; }
    void wait() override {}

    // Either may be null.
    int (*limit_)() = nullptr;
    int (*run_on_own_threads_)(int count, void (*routine)(void*), void* arguments, int stride) = nullptr;
};

} // namespace plugdnn::blas

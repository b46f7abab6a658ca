#include "crew.hpp"

#include <vector>

namespace plugdnn::blas {

Crew::Crew(const SharedObject& library) {
    for (const char* name : {"MKL_Get_Max_Threads", "openblas_get_num_threads", "openblas_get_num_threads64_",
                             "scipy_openblas_get_num_threads", "scipy_openblas_get_num_threads64_",
                             "flexiblas_get_num_threads", "bli_thread_get_num_threads"})
        if (!limit_) limit_ = library.find<int()>(name);
    if (limit_) run_on_own_threads_ = library.find<int(int, void (*)(void*), void*, int)>("gotoblas_pthread");
}

core::BlasThreads Crew::available() const {
    const int ours = plugdnn_blas_thread_count();
    const int theirs = ours > 1 && limit_ ? limit_() : 0;
    if (theirs <= 0) return {ours};
    const threadpool_iface* pool = run_on_own_threads_ ? this : nullptr;
    return {std::min(ours, theirs), const_cast<threadpool_iface*>(pool)};
}

void Crew::parallel_for(int count, const std::function<void(int, int)>& body) {
    struct Share {
        const std::function<void(int, int)>* body;
        int index, count;
    };
    std::vector<Share> shares(count);
    for (int index = 0; index < count; ++index) shares[index] = {&body, index, count};
    const auto run = [](void* argument) {
        const Share& share = *static_cast<Share*>(argument);
        (*share.body)(share.index, share.count);
    };
    run_on_own_threads_(count, run, shares.data(), sizeof(Share));
}

} // namespace plugdnn::blas

// A prepared CPU primitive that runs on bare pointers, for the calls that have no memory objects: the GEMM
// functions and the ukernels.
#pragma once

#include "dispatch/primitive.hpp"

namespace plugdnn::core {

class DirectCall {
public:
    // Fails if the problem is invalid or nothing accepts it.
    DirectCall(Problem problem, int threads);

    void prepare() const { desc_.plan().prepare(); }

    // `locate(id)` gives each argument's buffer, in the order of the ids. With `observed`, the call shows in
    // traces and summaries like any primitive.
    template <class Locate>
    void run(Locate&& locate, void* pool = nullptr, bool observed = false) const {
        const auto bindings = desc_.plan().bindings();
        boost::container::small_vector<void*, 16> data(bindings.size(), boost::container::default_init);
        for (size_t slot = 0; slot < bindings.size(); ++slot) {
            const void* buffer = locate(bindings[slot].id);
            if (!buffer && bindings[slot].needed_bytes > 0) [[unlikely]]
                reject_null(bindings[slot].id);
            data[slot] = const_cast<void*>(buffer);
        }
        run_on({data.data(), data.size()}, pool, observed);
    }

    plugdnn_brgemm_function brgemm_function() const { return desc_.plan().brgemm_function(); }

private:
    [[noreturn]] void reject_null(int id) const;
    void run_on(std::span<void*> data, void* pool, bool observed) const;
    void run_on_memory_objects(std::span<void*> data, void* pool) const;

    PrimitiveDesc desc_;
};

} // namespace plugdnn::core

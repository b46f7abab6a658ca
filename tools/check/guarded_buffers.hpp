// Buffers that lie against a page that cannot be touched. Sanitizers cannot see into generated code,
// but one byte too far is a crash here.
#pragma once

#include <oneapi/dnnl/dnnl.hpp>
#include <span>
#include <vector>

namespace plugdnn::check {

enum class Guard { after, before };

class GuardedBuffers {
public:
    explicit GuardedBuffers(Guard guard) : guard_(guard) {}
    GuardedBuffers(const GuardedBuffers&) = delete;
    GuardedBuffers& operator=(const GuardedBuffers&) = delete;
    ~GuardedBuffers();

    // The buffer lasts as long as this object. A device's buffers have no guards.
    dnnl::memory allocate(const dnnl::memory::desc& desc, const dnnl::engine& engine);

private:
    void* place(int64_t size);

    Guard guard_;
    std::vector<std::span<std::byte>> mappings_;
};

} // namespace plugdnn::check

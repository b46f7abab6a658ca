// A call that costs little more than its kernel, so that thousands of large problems can be run.
//
// Inputs are zeros that cannot be written. Outputs and scratch memory start as poison. Every buffer lies
// against a page that cannot be touched, in memory that is kept from call to call.
#pragma once

#include <deque>
#include <span>

#include "check/guarded_buffers.hpp"
#include "harness/descriptors.hpp"

namespace plugdnn::sweep {

// Address space between two guards. Only the pages that are touched take memory.
class Arena {
public:
    explicit Arena(bool is_writable);
    Arena(const Arena&) = delete;
    Arena& operator=(const Arena&) = delete;
    ~Arena();

    std::span<std::byte> against(check::Guard guard, size_t bytes) const;

private:
    std::byte* mapping_;
};

class BlankCall {
public:
    // The workers run one after the other. With the guards after the buffers they go from last to first,
    // so that the last one claims the work, and uses the end of the scratch memory.
    //
    // Throws if poison is left in an output, or reaches it from scratch memory.
    void run(const harness::Descriptor& descriptor, int threads, check::Guard guard);

private:
    Arena zeros_{false};
    Arena scratch_{true};
    std::deque<Arena> outputs_;
};

} // namespace plugdnn::sweep

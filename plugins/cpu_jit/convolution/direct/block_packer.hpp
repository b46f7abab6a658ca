// Copies a strided tensor into a buffer one block at a time, on the calling thread. The tensor is cut along
// two axes, and the last block along either may be smaller than the others.
#pragma once

#include <plugdnn/sdk/layout.hpp>

#include "reorder/reorder.hpp"

namespace plugdnn::jit {

class BlockPacker {
public:
    BlockPacker() = default;
    // `block` is the buffer's layout. It has the size of a whole block along the `cut` axes, and along the
    // others says how much of the tensor to take.
    BlockPacker(const Machine& machine, const Tensor& whole, const Tensor& block, std::array<int, 2> cut);

    // Copies the block that starts at `start`.
    void operator()(const std::byte* whole, const Index& start, void* block) const;

private:
    Tensor whole_{};
    std::array<int, 2> cut_{};
    std::array<Dim, 2> sizes_{};
    std::vector<Reorder> reorders_; // by which of the cut axes are short, a bit for each
};

} // namespace plugdnn::jit

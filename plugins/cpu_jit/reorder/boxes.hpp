// From layouts to loops. A copy between blocked layouts is a set of boxes: loop nests in which every buffer
// moves by a constant stride in each loop. Where blocks divide each other and the shape, one box is enough.
// A partial block, blocks of 8 against blocks of 12, or a start in the middle of a block each add a few.
#pragma once

#include <optional>
#include <plugdnn/sdk/tensor.hpp>
#include <vector>

namespace plugdnn::jit {

// The buffers that a reorder walks side by side.
namespace buffer {
enum : uint8_t { from, to, from_zero_points, from_scales, to_scales, to_zero_points, count };
inline constexpr int first_operand = from_zero_points;
} // namespace buffer
template <class Value>
using PerBuffer = std::array<Value, buffer::count>;

struct BoxLoop {
    Dim count = 1;
    PerBuffer<Dim> strides{};
};

// In elements. Its loops are sorted by their stride in the destination, and joined wherever they can be.
struct ReorderBox {
    PerBuffer<Dim> offsets{};
    std::vector<BoxLoop> loops;
    bool is_padding = false; // It reads nothing, and writes zeros.
};

// The boxes that write `from` to the part of `to` at `start`, and the padding next to that part. Unused
// buffers are null. Empty if the blocks have so little in common that there would be thousands.
std::optional<std::vector<ReorderBox>> cut_into_boxes(const PerBuffer<const Tensor*>& tensors,
                                                      const Index& start);

} // namespace plugdnn::jit

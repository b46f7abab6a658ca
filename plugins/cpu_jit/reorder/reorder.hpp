// Copies a tensor from any blocked layout and type to any other. It is the reorder primitive, and it is how
// other kernels pack, transpose and convert:
//
//     pack_ = Reorder(machine, from, to);     // while planning: a microsecond or two
//     pack_.prepare();                       // generates code, unless the tile is known
//     pack_(src, packed);                    // on this thread, also within a parallel loop
//     pack_(execution, src, packed);         // on the machine's cores
//
// To move a part of a tensor, describe the part (`with_strides`, `slice`) and offset the pointers.
// The destination's padding becomes zero, a copy within one type keeps every bit, and nothing goes through
// scratch memory.
#pragma once

#include <plugdnn/sdk/layout.hpp>

#include "plan/cycles.hpp"
#include "reorder/box_mover.hpp"

namespace plugdnn::jit {

// What a reorder may do besides copying. See CopyTile for the formula.
struct ReorderOptions {
    Index start{};                       // where the source goes in a larger destination
    PerBuffer<const Tensor*> operands{}; // scales and zero points
    const PostOp* sum = nullptr;

    bool computes() const { return sum || operands != PerBuffer<const Tensor*>{}; }
};

// Four-bit elements can change places only in a wider type, to which they are first copied as one flat row.
inline Tensor widened(const Tensor& tensor) {
    if (bit_width(tensor.type) != 4) return tensor;
    return with_type(tensor, is_integer(tensor.type) ? dnnl_s8 : dnnl_f32);
}
inline Tensor flat(const Tensor& tensor) { return row_major({element_span(tensor)}, tensor.type); }

// How threads share a copy that one would finish in `cycles`, and that has at most `most_parts` parts.
struct CopySplit {
    int workers = 1;
    Dim parts = 1;

    CopySplit() = default;
    CopySplit(const Machine& machine, double cycles, Dim most_parts)
        : workers(int(std::min<Dim>(workers_worth(machine, cycles, Sharing::nothing), most_parts))),
          parts(std::min(pieces_for_balance(cycles, workers), most_parts / workers * workers)) {}
};

class Reorder {
public:
    using Buffers = PerBuffer<const void*>;

    Reorder() = default;
    // Throws unless the types are f32, bf16, f16, f8, s32, s8 or u8, or one whole-byte type on both sides.
    Reorder(const Machine& machine, const Tensor& from, const Tensor& to);
    // Empty for other types, and for four-bit elements that do not move in whole bytes.
    static std::optional<Reorder> plan(const Machine& machine, const Tensor& from, const Tensor& to,
                                       const ReorderOptions& options = {});
    void prepare();

    // On one thread.
    double cycles() const { return cycles_; }
    double seconds() const { return seconds_; }
    int workers() const { return split_.workers; }

    void operator()(const void* from, void* to) const { run_part(0, 1, {from, to}); }
    void operator()(const Execution& execution, const void* from, void* to) const {
        run(execution, {from, to});
    }
    void run(const Execution& execution, const Buffers& buffers) const;

    // For a parallel loop of the caller's own. Any number of parts works, and this many are worthwhile.
    Dim parts() const { return parts_; }
    void run_part(Dim part, Dim parts, const Buffers& buffers) const;

    std::span<const BoxMover> boxes() const { return boxes_; }

private:
    std::vector<BoxMover> boxes_;
    Dim parts_ = 1;
    CopySplit split_;
    double cycles_ = 0, seconds_ = 0;
    float sum_scale_ = 0, sum_zero_point_ = 0;
};

} // namespace plugdnn::jit

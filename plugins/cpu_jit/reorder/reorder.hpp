// Copies a tensor from any blocked layout and type to any other. It is the reorder primitive, and it is how
// other kernels pack, transpose and convert:
//
//     pack_ = Reorder(machine, from, to);     // while planning: a microsecond or two
//     pack_.prepare();                       // generates code, unless the tile is known
//     pack_(src, packed);                    // on this thread, also within a parallel loop
//     pack_(execution, src, packed);         // on all threads
//
// To move a part of a tensor, describe the part (`with_strides`, `slice`) and offset the pointers.
// The destination's padding becomes zero, a copy within one type keeps every bit, and nothing goes through
// scratch memory.
#pragma once

#include "plan/turning.hpp"
#include "reorder/box_mover.hpp"

namespace plugdnn::jit {

// What a reorder may do besides copying. See CopyTile for the formula.
struct ReorderOptions {
    Index start{};                       // where the source goes in a larger destination
    PerBuffer<const Tensor*> operands{}; // scales and zero points
    const PostOp* sum = nullptr;
    std::optional<int> threads; // that it will get

    bool computes() const { return sum || operands != PerBuffer<const Tensor*>{}; }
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

    double seconds() const { return seconds_; } // on one thread
    void operator()(const void* from, void* to) const { run_part(0, 1, {from, to}); }
    void operator()(const Execution& execution, const void* from, void* to) const {
        run(execution, {from, to});
    }
    void run(const Execution& execution, const Buffers& buffers) const;

    // For a parallel loop of the caller's own. Any number of parts works, and this many are worthwhile.
    Dim parts() const { return parts_; }
    void run_part(Dim part, Dim parts, const Buffers& buffers) const;

private:
    std::vector<BoxMover> boxes_;
    Dim parts_ = 1;
    double seconds_ = 0;
    float sum_scale_ = 0, sum_zero_point_ = 0;
};

// On one thread, for a kernel that takes `cycles` on data in the first cache.
double copy_seconds(const Machine& machine, double cycles, Dim bytes);
// Copies share no data, so they repay a thread at half the usual size.
inline int workers_for_copy(double seconds, int threads) { return workers_for(2 * seconds, threads); }

// Calls `body(part, parts)` for at most `most_parts` parts of a copy, on as many threads as it is worth.
template <class Body>
void share_copy(const Execution& execution, double seconds, Dim most_parts, const Body& body) {
    const int workers = int(std::min<Dim>(workers_for_copy(seconds, execution.threads()), most_parts));
    const Dim parts = std::min(pieces_per_worker(seconds, workers), most_parts / workers) * workers;
    parallel_for(execution, workers, parts, [&](Dim part, int) { body(part, parts); });
}

} // namespace plugdnn::jit

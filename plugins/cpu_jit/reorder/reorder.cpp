#include "reorder/reorder.hpp"

#include "plan/caches.hpp"
#include "plan/partition.hpp"
#include "vector/memory.hpp"

namespace plugdnn::jit {
namespace {

// Larger pieces are faster, and with eight for each worker the shares are nearly equal.
Dim piece_volume_for(const Machine& machine, Dim volume) {
    constexpr Dim worth_a_call = 2048, largest = 32768, pieces_per_worker = 8;
    return std::clamp(volume / machine.cores / pieces_per_worker, worth_a_call, largest);
}

bool has_kernel(const CopyTile& formula) {
    if (formula.keeps_bits() && bit_width(formula.types[buffer::to]) != 4) return true;
    for (int each = 0; each < buffer::count; ++each) {
        const DataType type = formula.types[each];
        const bool is_known = is_loadable(type) && (each < buffer::first_operand || bit_width(type) >= 8);
        if (type && !is_known) return false;
    }
    return true;
}

} // namespace

Reorder::Reorder(const Machine& machine, const Tensor& from, const Tensor& to) {
    auto planned = plan(machine, from, to);
    if (!planned) throw Error(dnnl_unimplemented, "no kernel copies between these types and layouts");
    *this = std::move(*planned);
}

std::optional<Reorder> Reorder::plan(const Machine& machine, const Tensor& from, const Tensor& to,
                                     const ReorderOptions& options) {
    PerBuffer<const Tensor*> tensors = options.operands;
    tensors[buffer::from] = &from;
    tensors[buffer::to] = &to;
    const Dim bytes = bytes_of(from.type, volume(from)) + bytes_of(to.type, volume(from));
    CopyTile formula{.sums = options.sum != nullptr,
                     .streaming = bytes > 2 * share_of_last_cache(machine, machine.cores),
                     .prefetches = residence_of(machine, bytes, machine.cores) == Residence::last_cache};
    for (int each = 0; each < buffer::count; ++each)
        if (tensors[each]) formula.types[each] = tensors[each]->type;
    if (!has_kernel(formula)) return std::nullopt;
    auto boxes = cut_into_boxes(tensors, options.start);
    if (!boxes) return std::nullopt;

    Reorder reorder;
    const Dim piece_volume = piece_volume_for(machine, volume(from));
    reorder.boxes_.reserve(boxes->size());
    for (ReorderBox& box : *boxes) {
        auto mover = BoxMover::plan(machine, std::move(box), formula, piece_volume);
        if (!mover) return std::nullopt;
        reorder.cycles_ += mover->cycles();
        reorder.parts_ = std::max(reorder.parts_, mover->pieces());
        reorder.boxes_.push_back(std::move(*mover));
    }
    reorder.cycles_ = std::max(reorder.cycles_, streaming_cycles(machine, double(bytes)));
    reorder.split_ = CopySplit(machine, reorder.cycles_, reorder.parts_);
    reorder.seconds_ = machine.seconds(reorder.cycles_);

    if (options.sum) {
        reorder.sum_scale_ = options.sum->scale;
        reorder.sum_zero_point_ = float(options.sum->zero_point);
    }
    return reorder;
}

void Reorder::prepare() {
    for (BoxMover& box : boxes_) box.prepare();
}

void Reorder::run(const Execution& execution, const Buffers& buffers) const {
    parallel_for(execution, split_.workers, split_.parts,
                 [&](Dim part, int) { run_part(part, split_.parts, buffers); });
}

// A part takes the same fraction of every box, so a main box and its edges meet in one core's cache.
void Reorder::run_part(Dim part, Dim parts, const Buffers& buffers) const {
    MoveArguments call{.sum_scale = sum_scale_, .sum_zero_point = sum_zero_point_};
    for (int each = 0; each < buffer::count; ++each)
        call.data[each] = static_cast<const std::byte*>(buffers[each]);
    for (const BoxMover& box : boxes_) {
        const Range pieces = spread_share(box.pieces(), parts, part);
        if (pieces.size() > 0) box.run(pieces, call);
    }
}

} // namespace plugdnn::jit

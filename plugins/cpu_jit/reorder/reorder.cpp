#include "reorder/reorder.hpp"

#include "plan/caches.hpp"
#include "vector/memory.hpp"

namespace plugdnn::jit {
namespace {

// Larger pieces are faster, and with eight for each worker the shares are still nearly equal.
Dim piece_volume_for(Dim volume, std::optional<int> threads) {
    constexpr Dim smallest = 2048, for_any_threads = 8192, largest = 32768;
    return threads ? std::clamp(volume / *threads / 8, smallest, largest) : for_any_threads;
}

bool has_kernel(const CopyTile& formula) {
    if (formula.keeps_bits() && bit_width(formula.types[buffer::to]) != 4) return true;
    for (int each = 0; each < buffer::count; ++each) {
        const DataType type = formula.types[each];
        const bool is_known = (is_vector_type(type) || is_narrow_float(type)) &&
                              (each < buffer::first_operand || bit_width(type) >= 8);
        if (type && !is_known) return false;
    }
    return true;
}

} // namespace

double copy_seconds(const Machine& machine, double cycles, Dim bytes) {
    constexpr double cycles_per_second = 3.5e9;
    const double bytes_per_cycle = bytes < machine.caches.l2 ? 32 : bytes < machine.caches.l3 ? 20 : 8;
    return std::max(cycles, double(bytes) / bytes_per_cycle) / cycles_per_second;
}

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
    const int threads = options.threads.value_or(2);
    CopyTile formula{.sums = options.sum != nullptr,
                     .streaming = bytes > 2 * share_of_last_cache(machine, threads),
                     .prefetches = residence_of(machine, bytes, threads) == Residence::last_cache};
    for (int each = 0; each < buffer::count; ++each)
        if (tensors[each]) formula.types[each] = tensors[each]->type;
    if (!has_kernel(formula)) return std::nullopt;
    auto boxes = cut_into_boxes(tensors, options.start);
    if (!boxes) return std::nullopt;

    Reorder reorder;
    double cycles = 0;
    reorder.boxes_.reserve(boxes->size());
    for (ReorderBox& box : *boxes) {
        auto mover =
            BoxMover::plan(machine, std::move(box), formula, piece_volume_for(volume(from), options.threads));
        if (!mover) return std::nullopt;
        cycles += mover->cycles();
        reorder.parts_ = std::max(reorder.parts_, mover->pieces());
        reorder.boxes_.push_back(std::move(*mover));
    }
    reorder.seconds_ = copy_seconds(machine, cycles, bytes);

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
    share_copy(execution, seconds_, parts_, [&](Dim part, Dim parts) { run_part(part, parts, buffers); });
}

// A part takes the same fraction of every box, so a main box and its edges meet in one core's cache.
void Reorder::run_part(Dim part, Dim parts, const Buffers& buffers) const {
    MoveArguments call{.sum_scale = sum_scale_, .sum_zero_point = sum_zero_point_};
    for (int each = 0; each < buffer::count; ++each)
        call.data[each] = static_cast<const std::byte*>(buffers[each]);
    for (const BoxMover& box : boxes_) {
        const Range pieces{box.pieces() * part / parts, box.pieces() * (part + 1) / parts};
        if (pieces.size() > 0) box.run(pieces, call);
    }
}

} // namespace plugdnn::jit

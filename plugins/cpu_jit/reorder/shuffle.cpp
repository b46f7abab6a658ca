// Shuffle is a reorder between two views. Blocks on its axis have no such views, so they are undone first, in
// slices that stay in a core's cache.

#include <plugdnn/sdk/lowering/copies.hpp>

#include "plan/caches.hpp"
#include "reorder/primitives.hpp"
#include "reorder/reorder.hpp"

namespace plugdnn::jit {
namespace {

constexpr Dim least_slice_volume = 4096; // elements

// A divisor of `size` that is at least `least`, and not much more if there is one.
Dim divisor_from(Dim size, Dim least) {
    for (Dim divisor = least; divisor < std::min(size, 16 * least); ++divisor)
        if (size % divisor == 0) return divisor;
    return size;
}

// The shape of the slices. They have whole blocks and the whole shuffled axis, and divide the tensors evenly.
Index slice_shape(const Tensor& from, const Tensor& to, int shuffled_axis) {
    Index shape{};
    std::copy_n(from.dims, from.rank, shape.begin());
    Dim elements = volume(from);
    const AxisOrder order = axis_order(to);
    for (const int axis : std::span(order).first(to.rank)) {
        if (axis == shuffled_axis || tile_extent(from, axis) > 1 || tile_extent(to, axis) > 1) continue;
        elements /= from.dims[axis];
        shape[axis] = divisor_from(from.dims[axis], ceil_div(least_slice_volume, elements));
        elements *= shape[axis];
    }
    return shape;
}

// Out of the blocks, through the shuffle, and into blocks again.
struct Legs {
    std::array<Reorder, 3> reorders;

    Legs(const Machine& machine, const Shuffle& shuffle, const Tensor& from, const Tensor& to,
         const Tensor& unblocked) {
        const auto [read, written] = shuffle.views(unblocked, unblocked).value();
        reorders = {Reorder(machine, from, unblocked), Reorder(machine, read, written),
                    Reorder(machine, unblocked, to)};
    }
    double cycles() const { return reorders[0].cycles() + reorders[1].cycles() + reorders[2].cycles(); }
};

class SlicedShuffle : public Kernel {
public:
    SlicedShuffle(const Planner& planner, const Machine& machine, const Shuffle& shuffle)
        : shuffle_(shuffle),
          from_(planner.problem()[shuffle.input]),
          to_(planner.problem()[shuffle.output]),
          shape_(slice_shape(from_, to_, shuffle.axis)),
          order_(axis_order(to_)),
          legs_(fastest_legs(machine.with_cores(1))) {
        const Dim elements = volume(Shape(shape_.data(), to_.rank));
        slices_ = volume(to_) / elements;
        const double cycles = legs_.cycles() * double(slices_);
        workers_ = CopySplit(machine, cycles, slices_).workers;
        slice_bytes_ = round_up(bytes_of(to_.type, elements), cache_line);
        scratch_ = book_apart(planner, 2 * slice_bytes_, workers_);
        planner.estimate_seconds(machine.seconds(cycles / workers_));
    }

    void prepare() override {
        for (Reorder& reorder : legs_.reorders) reorder.prepare();
    }

    void execute(const Execution& execution) const override {
        const std::byte* from = execution.data(shuffle_.input);
        std::byte* to = execution.data(shuffle_.output);
        parallel_for(execution, workers_, workers_, [&](Dim share, int worker) {
            std::byte* const unblocked = execution.scratch(scratch_, worker);
            std::byte* const shuffled = unblocked + slice_bytes_;
            const Range slices = even_share(slices_, workers_, share);
            for (Dim slice = slices.begin; slice < slices.end; ++slice) {
                const Index start = start_of(slice);
                legs_.reorders[0](from + bytes_of(to_.type, offset_of(from_, start)), unblocked);
                legs_.reorders[1](unblocked, shuffled);
                legs_.reorders[2](shuffled, to + bytes_of(to_.type, offset_of(to_, start)));
            }
        });
    }

private:
    Legs fastest_legs(const Machine& machine) const {
        const Tensor from = slice(from_, Shape(shape_.data(), to_.rank), {}).value().tensor;
        const Tensor to = slice(to_, Shape(shape_.data(), to_.rank), {}).value().tensor;
        return std::min(Legs(machine, shuffle_, from, to, channels_last(from)),
                        Legs(machine, shuffle_, from, to, row_major(from)),
                        [](const Legs& a, const Legs& b) { return a.cycles() < b.cycles(); });
    }

    Index start_of(Dim slice) const {
        Index start{};
        for (int place = to_.rank - 1; place >= 0; --place) {
            const int axis = order_[place];
            const Dim count = to_.dims[axis] / shape_[axis];
            start[axis] = slice % count * shape_[axis];
            slice /= count;
        }
        return start;
    }

    Shuffle shuffle_;
    Tensor from_, to_;
    Index shape_;
    AxisOrder order_;
    Legs legs_;
    Dim slices_, slice_bytes_;
    int workers_;
    ScratchSlot scratch_;
};

} // namespace

Outcome plan_shuffle(const Planner& planner, const Machine& machine) {
    planner.choose_default_layouts();
    const Shuffle shuffle(planner.problem());
    const Tensor& from = planner.problem()[shuffle.input];
    if (const auto views = shuffle.views(from, planner.problem()[shuffle.output]))
        return plan_copy(planner, machine, views->first, views->second, {shuffle.input, shuffle.output});
    if (from.rank == DNNL_MAX_NDIMS) return planner.decline("the tensor has too many axes");
    if (bit_width(from.type) < 8) return planner.decline(no_copy_kernel);
    planner.promise_zero_padding();
    return std::make_unique<SlicedShuffle>(planner, machine, shuffle);
}

} // namespace plugdnn::jit

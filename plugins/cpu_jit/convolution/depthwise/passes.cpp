#include "convolution/depthwise/passes.hpp"

#include "plan/partial_sums.hpp"

namespace plugdnn::jit {
namespace {

Dim address(const void* pointer) { return reinterpret_cast<Dim>(pointer); }

// About `wanted` pieces, for which the channels are cut before the pixels or after them.
SlideGrid cut_slides(const SlideGrid& least, bool channels_first, Dim wanted) {
    using namespace slide_axis;
    const auto order =
        channels_first ? std::array{channels, places, across} : std::array{places, across, channels};
    const SlideGrid cut = SlideGrid{{least[order[0]], least[order[1]], least[order[2]]}}.cut_in_order(wanted);
    SlideGrid grid{};
    for (size_t place = 0; place < order.size(); ++place) grid.axes[order[place]] = cut[place];
    return grid;
}

class DepthwiseDataPass : public Kernel {
public:
    DepthwiseDataPass(const Stencil& stencil, DepthwiseWork work, Epilogue epilogue)
        : stencil_(stencil), work_(std::move(work)), epilogue_(std::move(epilogue)) {}

    void prepare() override {
        for (Slider& phase : work_.phases) phase.prepare();
    }

    void execute(const Execution& execution) const override {
        SlideCursor buffers{address(execution.data(stencil_.source)),
                            address(execution.data(stencil_.weights)),
                            address(execution.data(stencil_.target))};
        buffers[cursor::zero_points] = address(execution.data(zero_points_of(DNNL_ARG_SRC)));
        parallel_for(execution, workers_, grid_.pieces(), [&](Dim piece, int) {
            for (const Slider& phase : work_.phases) {
                SlideGrid own = grid_;
                for (int axis = 0; axis < slide_axis::count; ++axis)
                    own.axes[axis].size = phase.grid()[axis].size;
                phase.run(execution, epilogue_, buffers, own.box(piece));
            }
        });
    }

private:
    // Small enough that all phases find a piece's source in cache, and that a late worker holds up nobody.
    SlideGrid cut_work() const {
        const Dim for_phases =
            work_.phases.size() == 1 ? 1 : work_.bytes / workers_ / (work_.machine.caches.l2 / 2);
        const Dim wanted = std::max(pieces_for_balance(work_.cycles, workers_), workers_ * for_phases);
        // Following the order of memory leaves each worker the data that it had in the primitive before.
        SlideGrid least = work_.phases.front().grid();
        if (const Dim images = stencil_.window[pixel::image].out; work_.channels_outermost)
            least.axes[slide_axis::places].parts = images >= wanted ? wanted : std::gcd(images, wanted);
        return cut_slides(least, work_.channels_outermost, wanted);
    }

    const Stencil stencil_;
    DepthwiseWork work_;
    const Epilogue epilogue_;
    const int workers_ = work_.workers();
    const SlideGrid grid_ = cut_work();
};

// Each part of the pixels has partial sums of its own, which are added in a fixed order at the end.
class DepthwiseGradient : public Kernel {
public:
    DepthwiseGradient(const Planner& planner, const Stencil& stencil, DepthwiseWork work, const Tensor& sums)
        : stencil_(stencil),
          work_(std::move(work)),
          weights_size_(element_span(sums)),
          partials_(planner.book_scratch_per_worker(partial_bytes(), int(parts()))) {
        const Dim units = grid_[slide_axis::channels].longest() * slider_.block_vectors();
        vectors_ = book_apart(planner, units * (taps_ + 1) * work_.machine.bytes(), workers_);
    }

    void prepare() override { work_.phases.front().prepare(); }

    void execute(const Execution& execution) const override {
        auto* const weights = execution.data<float>(stencil_.weights);
        parallel_for(execution, workers_, grid_.pieces(), [&](Dim piece, int worker) {
            const auto [places, channels, across] = grid_.place(piece);
            auto* const partial =
                execution.scratch<float>(partials_, int(places * grid_[slide_axis::across].parts + across));
            sum_piece(execution, grid_.box(piece), execution.scratch<float>(vectors_, worker),
                      parts() > 1 ? partial : weights, partial + weights_size_);
        });
        const auto add_up = [&](Dim first, Dim count, void* total) {
            const std::byte* sums = execution.scratch(partials_) + bytes_of(dnnl_f32, first);
            add_parts(work_.machine, execution, {sums, parts(), Dim(partials_.worker_stride), count}, nullptr,
                      total);
        };
        if (parts() > 1) add_up(0, weights_size_, weights);
        if (slider_.sums_bias()) add_up(weights_size_, channels_, execution.data(DNNL_ARG_DIFF_BIAS));
    }

private:
    Dim parts() const { return grid_[slide_axis::places].parts * grid_[slide_axis::across].parts; }
    Dim partial_bytes() const { return bytes_of(dnnl_f32, weights_size_ + round_up(channels_, lanes_)); }

    SlideGrid cut_work() const {
        // A piece's sums stay in the first-level cache, but channels are read in runs that can be prefetched.
        // No sum takes so many terms that it loses digits, unless the partial sums would rival the data.
        constexpr Dim shortest_run = 16, most_terms = 2048, data_per_partial_byte = 4,
                      parts_that_cost_little = 32;
        SlideGrid least = slider_.grid();
        auto& [places, channels, across] = least.axes;
        const Dim fitting = work_.machine.caches.l1 / 2 / ((taps_ + 1) * work_.machine.bytes());
        channels.parts = ceil_div(
            channels.size, std::max(fitting, work_.along_rows ? 1 : shortest_run) / slider_.block_vectors());
        const Dim affordable = std::max<Dim>(work_.bytes / data_per_partial_byte / partial_bytes(), 1);
        const Dim parts = std::min(ceil_div(places.size * across.size, most_terms), affordable);
        places.parts = std::min(parts, places.size);
        across.parts = std::min(ceil_div(parts, places.parts), across.size);
        // Workers that own their channels need not read each other's sums.
        const bool splits_channels =
            work_.channels_outermost || affordable < parts_that_cost_little * workers_;
        return cut_slides(least, splits_channels, round_up(least.pieces(), workers_));
    }

    // Sums into the worker's own vectors, of which each plane or vector of channels has one for each tap and
    // one for the bias. Then it hands them over.
    void sum_piece(const Execution& execution, const SlideBox& box, float* vectors, float* weights,
                   float* bias) const {
        const Range units = slider_.units_of(box[slide_axis::channels]);
        const Dim bytes = work_.machine.bytes();
        float* const bias_vectors = vectors + units.size() * taps_ * lanes_;
        std::fill_n(vectors, units.size() * (taps_ + 1) * lanes_, 0.f);
        slider_.run(execution, no_epilogue_,
                    {address(execution.data(stencil_.source)), address(vectors) - units.begin * taps_ * bytes,
                     address(execution.data(stencil_.target)), address(bias_vectors) - units.begin * bytes},
                    box);
        hand_over(vectors, weights, {units.begin * taps_, units.end * taps_});
        if (slider_.sums_bias()) hand_over(bias_vectors, bias, units);
    }

    void hand_over(const float* vectors, float* sums, Range range) const {
        if (!work_.along_rows)
            return void(std::copy_n(vectors, range.size() * lanes_, sums + range.begin * lanes_));
        for (Dim sum = range.begin; sum < range.end; ++sum, vectors += lanes_)
            sums[sum] = std::reduce(vectors, vectors + lanes_);
    }

    const Stencil stencil_;
    DepthwiseWork work_;
    const Slider& slider_ = work_.phases.front();
    const int lanes_ = work_.machine.lanes, workers_ = work_.workers();
    const Dim channels_ = stencil_.groups * stencil_.target_channels,
              taps_ = stencil_.taps() * stencil_.source_channels;
    const Dim weights_size_; // in floats
    const SlideGrid grid_ = cut_work();
    ScratchSlot partials_, vectors_;
    const Epilogue no_epilogue_;
};

} // namespace

Outcome depthwise_data_pass(const Stencil& stencil, DepthwiseWork work, Epilogue epilogue) {
    return std::make_unique<DepthwiseDataPass>(stencil, std::move(work), std::move(epilogue));
}

Outcome depthwise_weights_gradient(const Planner& planner, const Stencil& stencil, DepthwiseWork work,
                                   const Tensor& sums) {
    return std::make_unique<DepthwiseGradient>(planner, stencil, std::move(work), sums);
}

} // namespace plugdnn::jit

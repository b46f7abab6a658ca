#include "convolution/depthwise/passes.hpp"

#include <numeric>

#include "convolution/direct/workload.hpp"
#include "plan/caches.hpp"
#include "plan/turning.hpp"

namespace plugdnn::jit {
namespace {

Dim address(const void* pointer) { return reinterpret_cast<Dim>(pointer); }

class DataPass : public Kernel {
public:
    DataPass(const Sweep& sweep, DepthwiseWork work, Epilogue epilogue)
        : sweep_(sweep),
          work_(std::move(work)),
          epilogue_(std::move(epilogue)),
          workers_(work_.workers()),
          pieces_(cut_work()) {}

    void prepare() override {
        for (Slider& phase : work_.phases) phase.prepare();
    }

    void execute(const Execution& execution) const override {
        SlideCursor buffers{address(execution.data(sweep_.source)), address(execution.data(sweep_.weights)),
                            address(execution.data(sweep_.target))};
        buffers[cursor::zero_points] = address(execution.data(zero_points_of(DNNL_ARG_SRC)));
        const Turn turn(work_.machine, work_.bytes, workers_, pieces_.count());
        parallel_for(execution, workers_, pieces_.count(), [&](Dim claim, int) {
            const Dim number = turn.backwards() ? mirrored(claim, pieces_.count(), workers_) : claim;
            const SlidePiece piece = pieces_.piece(number, {cut::places, cut::channels, cut::across});
            for (const Slider& phase : work_.phases) {
                SlideBox box = piece.box(phase.sizes());
                const bool has_planes =
                    work_.channels_outermost && box[cut::channels].size() >= turn.stretches();
                Range& outer = box[has_planes ? cut::channels : cut::places];
                turn.for_each_stretch(outer, has_planes ? 1 : 2 * phase.band_rows(), [&](Range stretch) {
                    outer = stretch;
                    phase.run(execution, epilogue_, buffers, box, goes_upwards(piece));
                });
            }
        });
    }

private:
    // Prefetchers run on past the last row. Neighbours that go away from each other do not steal each other's
    // lines, which would cost a short job more than its work.
    bool goes_upwards(const SlidePiece& piece) const {
        return piece.parts[cut::places] > 1 && piece.index[cut::places] % 2 == 0 &&
               residence_of(work_.machine, work_.bytes, workers_) == Residence::own_caches;
    }

    // Small enough that all phases find a piece's source in cache, and that a late worker holds up nobody.
    SlidePieces cut_work() const {
        const Dim for_balance =
            workers_ == 1 ? 1 : std::clamp(Dim(work_.cycles / workers_ / 1e5), Dim{1}, Dim{8});
        const Dim for_phases =
            work_.phases.size() == 1 ? 1 : work_.bytes / workers_ / (work_.machine.caches.l2 / 2);
        const Dim wanted = workers_ * std::max(for_balance, for_phases);
        // Following the order of memory leaves each worker the data that it had in the primitive before.
        const SlideCuts& sizes = work_.phases.front().sizes();
        if (!work_.channels_outermost) return {sizes, cut::places_first, wanted};
        const Dim images = sweep_.window[pixel::image].out;
        return {
            sizes, cut::channels_first, wanted, {1, images >= wanted ? wanted : std::gcd(images, wanted), 1}};
    }

    Sweep sweep_;
    DepthwiseWork work_;
    Epilogue epilogue_;
    int workers_;
    SlidePieces pieces_;
};

// Each part of the pixels has partial sums of its own, which are added in a fixed order at the end.
class WeightsGradient : public Kernel {
public:
    WeightsGradient(const Planner& planner, const Sweep& sweep, DepthwiseWork work, const Tensor& sums)
        : sweep_(sweep),
          work_(std::move(work)),
          lanes_(work_.machine.lanes),
          channels_(sweep.groups * sweep.target_channels),
          taps_(sweep.taps() * sweep.source_channels),
          weights_size_(element_span(sums)),
          bias_start_(round_up(weights_size_, 16)),
          partial_size_(bias_start_ + round_up(channels_, 16)),
          has_bias_(planner.problem().has(DNNL_ARG_DIFF_BIAS)),
          workers_(work_.workers()),
          pieces_(cut_work()),
          ones_(std::max<Dim>(parts(), lanes_), 1.f),
          partials_(planner.book_scratch(bytes_of(dnnl_f32, parts() * partial_size_))) {
        const Dim units = ceil_div(slider().sizes()[cut::channels], pieces_.parts(cut::channels)) *
                          slider().block_vectors();
        vectors_ = book_apart(planner, units * (taps_ + 1) * work_.machine.bytes(), workers_);
    }

    void prepare() override {
        for (Slider& each : work_.phases) each.prepare();
        // Products with a row of ones add up the parts, and the lanes of a vector.
        const auto adder = [&](const BrgemmTile& tile, Dim columns) {
            BareBrgemm brgemm(work_.machine, tile, columns);
            brgemm.prepare(1);
            return brgemm;
        };
        if (parts() > 1) add_weights_ = adder({.columns = 4 * lanes_}, weights_size_);
        if (has_bias_) add_bias_ = adder({.columns = 4 * lanes_}, channels_);
        if (work_.along_rows) add_lanes_ = adder({.b_layout = BLayout::transposed, .columns = 8}, 8);
    }

    void execute(const Execution& execution) const override {
        float *const partials = execution.scratch<float>(partials_), *const weights = execution.data<float>(
                                                                         sweep_.weights);
        parallel_for(execution, workers_, pieces_.count(), [&](Dim index, int worker) {
            const SlidePiece piece = pieces_.piece(index, cut::channels_first);
            float* partial =
                partials + (piece.index[cut::places] * piece.parts[cut::across] + piece.index[cut::across]) *
                               partial_size_;
            sum_piece(execution, piece, execution.scratch<float>(vectors_, worker),
                      {parts() > 1 ? partial : weights, partial + bias_start_});
        });
        if (parts() > 1) add_parts(execution, add_weights_, partials, weights, weights_size_);
        if (has_bias_)
            add_parts(execution, add_bias_, partials + bias_start_, execution.data<float>(DNNL_ARG_DIFF_BIAS),
                      channels_);
    }

private:
    struct Sums {
        float *weights, *bias;
    };

    const Slider& slider() const { return work_.phases.front(); }
    Dim parts() const { return pieces_.parts(cut::places) * pieces_.parts(cut::across); }

    SlidePieces cut_work() const {
        // A piece's sums stay in the first-level cache, and none takes so many terms that it loses digits.
        constexpr Dim most_terms = 2048;
        const SlideCuts& sizes = slider().sizes();
        const Dim fitting = std::max<Dim>(work_.machine.caches.l1 / 2 / ((taps_ + 1) * work_.machine.bytes()),
                                          work_.along_rows ? 1 : 16) /
                            slider().block_vectors();
        const Dim affordable = std::max<Dim>(work_.bytes / 4 / bytes_of(dnnl_f32, partial_size_), 1);
        const Dim parts = std::min(ceil_div(sizes[cut::places] * sizes[cut::across], most_terms), affordable);
        SlideCuts least = {ceil_div(sizes[cut::channels], fitting), std::min(parts, sizes[cut::places]), 1};
        least[cut::across] = std::min(ceil_div(parts, least[cut::places]), sizes[cut::across]);
        // Workers that own their channels need not read each other's sums.
        const bool splits_channels = work_.channels_outermost || affordable < 32 * workers_;
        return {sizes, splits_channels ? cut::channels_first : cut::places_first,
                round_up(volume(least), workers_), least};
    }

    // Sums into the worker's own vectors, of which each plane or vector of channels has one for each tap and
    // one for the bias. Then it hands them over.
    void sum_piece(const Execution& execution, const SlidePiece& piece, float* vectors, Sums sums) const {
        const Range units = slider().units_of(piece);
        const Dim bytes = work_.machine.bytes();
        float* const bias = vectors + units.size() * taps_ * lanes_;
        std::fill_n(vectors, units.size() * (taps_ + 1) * lanes_, 0.f);
        SlideCursor buffers{address(execution.data(sweep_.source)),
                            address(vectors) - units.begin * taps_ * bytes,
                            address(execution.data(sweep_.target)), address(bias) - units.begin * bytes};
        for (const Slider& phase : work_.phases) {
            phase.run(execution, no_epilogue_, buffers, piece.box(phase.sizes()));
            buffers[cursor::target] = buffers[cursor::source];
        }
        hand_over(vectors, sums.weights, {units.begin * taps_, units.end * taps_});
        if (has_bias_) hand_over(bias, sums.bias, units);
    }

    void hand_over(const float* vectors, float* sums, Range range) const {
        if (!work_.along_rows)
            return void(std::copy_n(vectors, range.size() * lanes_, sums + range.begin * lanes_));
        const Dim bytes = work_.machine.bytes(), whole = range.size() / 8 * 8;
        add_lanes_({.a = ones_.data(),
                    .b = vectors,
                    .d = sums + range.begin,
                    .rows = 1,
                    .columns = whole,
                    .depth = lanes_,
                    .b_stride = bytes,
                    .b_panel_stride = 8 * bytes});
        for (Dim rest = whole; rest < range.size(); ++rest)
            sums[range.begin + rest] = std::reduce(vectors + rest * lanes_, vectors + (rest + 1) * lanes_);
    }

    void add_parts(const Execution& execution, const BareBrgemm& adder, const float* partials, float* sums,
                   Dim size) const {
        constexpr Dim chunk = 1024;
        const int workers = workers_worth(work_.machine, double(size * parts()) / 4, Sharing::input);
        parallel_for(execution, workers, ceil_div(size, chunk), [&](Dim piece, int) {
            const Range range = block_of(size, chunk, piece);
            adder({.a = ones_.data(),
                   .b = partials + range.begin,
                   .d = sums + range.begin,
                   .rows = 1,
                   .columns = range.size(),
                   .depth = parts(),
                   .b_stride = bytes_of(dnnl_f32, partial_size_),
                   .b_panel_stride = bytes_of(dnnl_f32, adder.tile().columns)});
        });
    }

    Sweep sweep_;
    DepthwiseWork work_;
    int lanes_;
    Dim channels_, taps_;
    Dim weights_size_, bias_start_, partial_size_; // in floats
    bool has_bias_;
    int workers_;
    SlidePieces pieces_;
    std::vector<float> ones_;
    ScratchSlot partials_, vectors_;
    Epilogue no_epilogue_;
    BareBrgemm add_weights_, add_bias_, add_lanes_;
};

} // namespace

Outcome depthwise_data_pass(const Sweep& sweep, DepthwiseWork work, Epilogue epilogue) {
    return std::make_unique<DataPass>(sweep, std::move(work), std::move(epilogue));
}

Outcome depthwise_weights_gradient(const Planner& planner, const Sweep& sweep, DepthwiseWork work,
                                   const Tensor& sums) {
    return std::make_unique<WeightsGradient>(planner, sweep, std::move(work), sums);
}

} // namespace plugdnn::jit

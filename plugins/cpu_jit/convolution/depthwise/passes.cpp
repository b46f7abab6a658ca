#include "convolution/depthwise/passes.hpp"

#include <numeric>

#include "convolution/cost.hpp"

namespace plugdnn::jit {
namespace {

Dim address(const void* pointer) { return reinterpret_cast<Dim>(pointer); }

class Pieces {
public:
    // Makes about `wanted` pieces, and cuts the axes in `order` only as far as that takes.
    Pieces(const SlideCuts& sizes, std::array<int, cut::count> order, Dim wanted, SlideCuts parts = {1, 1, 1})
        : parts_(parts) {
        for (const int axis : order) {
            const Dim others = count() / parts_[axis];
            parts_[axis] =
                std::clamp(ceil_div(wanted, others), parts_[axis], std::max(sizes[axis], parts_[axis]));
        }
    }

    Dim count() const { return volume(parts_); }
    Dim parts(int axis) const { return parts_[axis]; }
    SlidePiece operator[](Dim index) const {
        const Dim channels = parts_[cut::channels], across = parts_[cut::across];
        return {{index / across % channels, index / across / channels, index % across}, parts_};
    }

private:
    SlideCuts parts_;
};

class DataPass : public Kernel {
public:
    DataPass(const Sweep& sweep, DepthwiseWork work, Epilogue epilogue, int threads)
        : sweep_(sweep),
          work_(std::move(work)),
          epilogue_(std::move(epilogue)),
          workers_(workers_for_cycles(work_.cycles, threads)),
          pieces_(work_.phases.front().sizes(),
                  work_.channels_outermost ? std::array<int, 3>{cut::channels, cut::places, cut::across}
                                           : std::array<int, 3>{cut::places, cut::across, cut::channels},
                  wanted_pieces()) {}

    void prepare() override {
        for (Slider& phase : work_.phases) phase.prepare();
    }

    void execute(const Execution& execution) const override {
        SlideCursor buffers{address(execution.data(sweep_.source)), address(execution.data(sweep_.weights)),
                            address(execution.data(sweep_.target))};
        buffers[cursor::zero_points] = address(execution.data(zero_points_of(DNNL_ARG_SRC)));
        parallel_for(execution, workers_, pieces_.count(), [&](Dim piece, int) {
            for (const Slider& phase : work_.phases) phase.run(execution, epilogue_, buffers, pieces_[piece]);
        });
    }

private:
    // Small enough that all phases find a piece's source in cache, and that a late worker holds up nobody.
    Dim wanted_pieces() const {
        const Dim for_balance =
            workers_ == 1 ? 1 : std::clamp(Dim(work_.cycles / workers_ / 2e4), Dim{1}, Dim{8});
        return workers_ * std::max(for_balance, work_.bytes / workers_ / (caches().l2 / 4));
    }

    Sweep sweep_;
    DepthwiseWork work_;
    Epilogue epilogue_;
    int workers_;
    Pieces pieces_;
};

// Each part of the pixels has partial sums of its own, which are added in a fixed order at the end.
class WeightsGradient : public Kernel {
public:
    WeightsGradient(const Planner& planner, const Sweep& sweep, DepthwiseWork work, const Tensor& sums)
        : sweep_(sweep),
          work_(std::move(work)),
          lanes_(work_.target.lanes),
          channels_(sweep.groups * sweep.target_channels),
          taps_(sweep.taps() * sweep.source_channels),
          weights_size_(element_span(sums)),
          bias_start_(round_up(channels_, lanes_) * taps_),
          partial_size_(round_up(bias_start_ + channels_, 16)),
          has_bias_(planner.problem().has(DNNL_ARG_DIFF_BIAS)),
          workers_(workers_for_cycles(work_.cycles, planner.threads())),
          pieces_(cut_work()),
          ones_(std::max<Dim>(parts(), lanes_), 1.f),
          partials_(planner.book_scratch(bytes_of(dnnl_f32, parts() * partial_size_))) {
        const Dim planes = ceil_div(channels_, pieces_.parts(cut::channels));
        if (work_.along_rows)
            vectors_ = planner.book_scratch_per_worker(planes * (taps_ + 1) * work_.target.bytes(), workers_);
    }

    void prepare() override {
        for (Slider& each : work_.phases) each.prepare();
        // Products with a row of ones add up the parts, and the lanes of a vector.
        const auto adder = [&](const BrgemmTile& tile, Dim columns) {
            Brgemm brgemm(work_.target, tile, columns);
            brgemm.prepare(1);
            return brgemm;
        };
        add_weights_ = adder({.columns = 4 * lanes_}, weights_size_);
        if (has_bias_) add_bias_ = adder({.columns = 4 * lanes_}, channels_);
        if (work_.along_rows) add_lanes_ = adder({.b_layout = BLayout::transposed, .columns = 8}, 8);
    }

    void execute(const Execution& execution) const override {
        float* const partials = execution.scratch<float>(partials_);
        parallel_for(execution, workers_, pieces_.count(), [&](Dim index, int worker) {
            const SlidePiece piece = pieces_[index];
            float* partial =
                partials + (piece.index[cut::places] * piece.parts[cut::across] + piece.index[cut::across]) *
                               partial_size_;
            const Range channels = even_share(slider().sizes()[cut::channels], piece.parts[cut::channels],
                                              piece.index[cut::channels]);
            work_.along_rows
                ? sum_planes(execution, piece, channels, partial, execution.scratch<float>(vectors_, worker))
                : sum_channels(execution, piece, channels, partial);
        });
        add_parts(execution, add_weights_, partials, execution.data<float>(sweep_.weights), weights_size_);
        if (has_bias_)
            add_parts(execution, add_bias_, partials + bias_start_, execution.data<float>(DNNL_ARG_DIFF_BIAS),
                      channels_);
    }

private:
    const Slider& slider() const { return work_.phases.front(); }
    Dim parts() const { return pieces_.parts(cut::places) * pieces_.parts(cut::across); }

    Pieces cut_work() const {
        // A piece's sums stay in the first-level cache, and none takes so many terms that it loses digits.
        constexpr Dim most_terms = 2048;
        const SlideCuts& sizes = slider().sizes();
        const Dim fitting =
            std::max<Dim>(caches().l1 / 2 / ((taps_ + 1) * work_.target.bytes()), work_.along_rows ? 1 : 16);
        const Dim affordable = std::max<Dim>(work_.bytes / 4 / bytes_of(dnnl_f32, partial_size_), 1);
        const Dim parts = std::min(ceil_div(sizes[cut::places] * sizes[cut::across], most_terms), affordable);
        SlideCuts least = {ceil_div(sizes[cut::channels], fitting), std::min(parts, sizes[cut::places]), 1};
        least[cut::across] = std::min(ceil_div(parts, least[cut::places]), sizes[cut::across]);
        const bool splits_channels = work_.channels_outermost || affordable < workers_;
        return {sizes,
                splits_channels ? std::array<int, 3>{cut::channels, cut::places, cut::across}
                                : std::array<int, 3>{cut::places, cut::across, cut::channels},
                workers_ == 1 ? 1 : round_up(volume(least), workers_), least};
    }

    void slide(const Execution& execution, const SlidePiece& piece, Dim weights, Dim bias) const {
        const Dim source = address(execution.data(sweep_.source)),
                  target = address(execution.data(sweep_.target));
        slider().run(execution, no_epilogue_, {source, weights, target, bias}, piece);
        if (work_.phases.size() > 1)
            work_.phases.back().run(execution, no_epilogue_, {source, weights, source, bias}, piece);
    }

    void sum_channels(const Execution& execution, const SlidePiece& piece, Range vectors,
                      float* partial) const {
        for (Dim row = 0; row <= taps_; ++row)
            std::fill_n(partial + row * round_up(channels_, lanes_) + vectors.begin * lanes_,
                        vectors.size() * lanes_, 0.f);
        slide(execution, piece, address(partial), address(partial + bias_start_));
    }

    void sum_planes(const Execution& execution, const SlidePiece& piece, Range planes, float* partial,
                    float* vectors) const {
        const Dim bytes = work_.target.bytes();
        float* const bias = vectors + planes.size() * taps_ * lanes_;
        std::fill_n(vectors, planes.size() * (taps_ + 1) * lanes_, 0.f);
        slide(execution, piece, address(vectors) - planes.begin * taps_ * bytes,
              address(bias) - planes.begin * bytes);
        add_lanes(vectors, partial + planes.begin * taps_, planes.size() * taps_);
        add_lanes(bias, partial + bias_start_ + planes.begin, planes.size());
    }

    void add_lanes(const float* vectors, float* sums, Dim count) const {
        const Dim bytes = work_.target.bytes(), whole = count / 8 * 8;
        if (whole > 0)
            add_lanes_({.a = ones_.data(),
                        .b = vectors,
                        .d = sums,
                        .rows = 1,
                        .columns = whole,
                        .depth = lanes_,
                        .b_stride = bytes,
                        .b_panel_stride = 8 * bytes});
        for (Dim rest = whole; rest < count; ++rest)
            sums[rest] = std::reduce(vectors + rest * lanes_, vectors + (rest + 1) * lanes_);
    }

    void add_parts(const Execution& execution, const Brgemm& adder, const float* partials, float* sums,
                   Dim size) const {
        constexpr Dim chunk = 1024;
        const int workers = workers_for_cycles(double(size * parts()) / 4, workers_);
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
    Pieces pieces_;
    std::vector<float> ones_;
    ScratchSlot partials_, vectors_;
    Epilogue no_epilogue_;
    Brgemm add_weights_, add_bias_, add_lanes_;
};

} // namespace

Outcome depthwise_data_pass(const Planner& planner, const Sweep& sweep, DepthwiseWork work,
                            Epilogue epilogue) {
    return std::make_unique<DataPass>(sweep, std::move(work), std::move(epilogue), planner.threads());
}

Outcome depthwise_weights_gradient(const Planner& planner, const Sweep& sweep, DepthwiseWork work,
                                   const Tensor& sums) {
    return std::make_unique<WeightsGradient>(planner, sweep, std::move(work), sums);
}

} // namespace plugdnn::jit

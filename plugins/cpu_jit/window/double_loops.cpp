#include "window/double_loops.hpp"

#include "math/doubles.hpp"
#include "plan/cycles.hpp"

namespace plugdnn::jit::window {
namespace {

bool takes_maximum(WindowFold fold) { return is_one_of(fold, WindowFold::max, WindowFold::max_with_index); }

// The elements of a line that stay in the first cache, with their totals.
constexpr Dim line_elements = 1024;
constexpr double cycles_per_tap = .5;

} // namespace

// Some columns of the output, with room for one row of them.
class DoubleLoops::Strip {
public:
    Strip(const DoubleLoops& loops, Range columns)
        : loops_(loops), channels_(loops.shape_.channels), outputs_(columns), taps_(loops.columns_.inputs) {
        taps_.add(loops.columns_, columns);
        for (Dim output = 0; output < taps_.outputs(); ++output) {
            if (taps_[output].empty()) continue;
            inputs_.begin = std::min(inputs_.begin, taps_[output].front().input);
            inputs_.end = std::max(inputs_.end, taps_[output].back().input + 1);
        }
        inputs_.begin = std::min(inputs_.begin, inputs_.end);
        line_.resize(std::max(inputs_.size(), columns.size()) * channels_);
        folded_rows_.resize(inputs_.size() * channels_);
        results_.resize(columns.size() * channels_);
    }

    void run(const FoldArguments& arguments, Dim plane, Dim row) {
        row_taps_.clear();
        loops_.rows_.append(row, row_taps_);
        fold_rows(arguments.input + bytes_of(loops_.input_, plane * loops_.shape_.input_plane_stride));
        vectorized(loops_.isa_, [this] { fold_columns(); });
        const Dim offset = plane * loops_.shape_.output_plane_stride +
                           (row * loops_.columns_.outputs + outputs_.begin) * channels_;
        const auto store = [&](DataType type, std::byte* tensor, const double* values) {
            Lines{loops_.isa_, std::ssize(results_)}.store(type, tensor + bytes_of(type, offset),
                                                           bytes_of(type), values);
        };
        if (takes_maximum(loops_.fold_)) vectorized(loops_.isa_, [this] { take_indices_off(); });
        store(loops_.output_, arguments.output, results_.data());
        if (loops_.fold_ == WindowFold::max_with_index)
            store(loops_.workspace_, arguments.workspace, line_.data());
    }

private:
    double identity() const { return takes_maximum(loops_.fold_) ? -HUGE_VAL : 0; }

    // Of equal maxima, the one with the lower index is the larger.
    void take(double* totals, const double* x, Dim count, double value, double scale) const {
        if (takes_maximum(loops_.fold_)) {
#pragma omp simd
            for (Dim i = 0; i < count; ++i) totals[i] = std::max(x[i] * scale - value, double{totals[i]});
            return;
        }
        const double weight = loops_.fold_ == WindowFold::average ? 1 : value;
#pragma omp simd
        for (Dim i = 0; i < count; ++i) totals[i] += x[i] * weight;
    }

    void fold_rows(const std::byte* plane) {
        const Lines lines{loops_.isa_, std::ssize(folded_rows_)};
        vectorized(loops_.isa_, [this] { std::fill(folded_rows_.begin(), folded_rows_.end(), identity()); });
        for (const Tap& tap : row_taps_) {
            const Dim offset = (tap.input * loops_.columns_.inputs + inputs_.begin) * channels_;
            lines.load(loops_.input_, plane + bytes_of(loops_.input_, offset), bytes_of(loops_.input_),
                       line_.data());
            vectorized(loops_.isa_,
                       [&] { take(folded_rows_.data(), line_.data(), lines.length, tap.value, most_taps); });
        }
    }

    void fold_columns() {
        std::fill(results_.begin(), results_.end(), identity());
        for (Dim output = 0; output < taps_.outputs(); ++output) {
            double* totals = &results_[output * channels_];
            for (const Tap& tap : taps_[output])
                take(totals, &folded_rows_[(tap.input - inputs_.begin) * channels_], channels_, tap.value, 1);
            if (loops_.fold_ != WindowFold::average || taps_[output].empty() || row_taps_.empty()) continue;
            const double divisor = row_taps_.front().value * taps_[output].front().value;
#pragma omp simd
            for (Dim i = 0; i < channels_; ++i) totals[i] /= divisor;
        }
    }

    void take_indices_off() {
        double *maxima = results_.data(), *indices = line_.data();
        const Dim count = std::ssize(results_);
#pragma omp simd
        for (Dim i = 0; i < count; ++i) {
            const double value = std::ceil(maxima[i] / most_taps);
            indices[i] = value * most_taps - maxima[i];
            maxima[i] = value;
        }
    }

    const DoubleLoops& loops_;
    Dim channels_;
    Range outputs_, inputs_{INT64_MAX, 0};
    TapList taps_;
    std::vector<Tap> row_taps_;
    std::vector<double> line_, folded_rows_, results_;
};

DoubleLoops::DoubleLoops(const Machine& machine, const FoldTile& tile, const WindowShape& shape,
                         const TapRules& rules)
    : isa_(machine),
      fold_(tile.fold),
      input_(tile.input),
      output_(tile.output),
      workspace_(tile.workspace),
      shape_(shape),
      rows_(joined(rules[0], rules[1], takes_maximum(tile.fold))),
      columns_(rules[2]) {
    const double cycles =
        double(shape.planes * shape.output_plane_stride) * (shape.taps + 1) * cycles_per_tap;
    workers_ = workers_worth(machine, cycles, Sharing::borders);
    const Dim strips = ceil_div(std::max(columns_.inputs, columns_.outputs) * shape.channels, line_elements);
    grid_ = Grid<3>{{GridAxis{shape.planes}, {rows_.outputs}, {columns_.outputs}}}.cut_in_order(
        pieces_for_balance(cycles, workers_));
    strip_ = std::max<Dim>(columns_.outputs / strips, 1);
    seconds_ = machine.seconds(cycles / workers_);
}

void DoubleLoops::operator()(const Execution& execution, const FoldArguments& arguments) const {
    for_pieces_that_allocate(execution, workers_, grid_.pieces(), [&](Dim piece) {
        const std::array<Range, 3> box = grid_.box(piece);
        for_blocks(box[2], strip_, [&](Range columns) {
            Strip strip(*this, columns);
            for (Dim plane = box[0].begin; plane < box[0].end; ++plane)
                for (Dim row = box[1].begin; row < box[1].end; ++row) strip.run(arguments, plane, row);
        });
    });
}

} // namespace plugdnn::jit::window

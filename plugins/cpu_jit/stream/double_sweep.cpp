#include "stream/double_sweep.hpp"

#include <algorithm>
#include <bit>

#include "math/doubles.hpp"

namespace plugdnn::jit::stream {
namespace {

// The lines of all steps together stay in the first cache.
constexpr size_t all_values = 3072;
// Lines go down the tile if its rows are shorter than this.
constexpr Dim shortest_row = 8;

dnnl_alg_kind_t algorithm_of(Fold fold) {
    switch (fold) {
        case Fold::sum: return dnnl_binary_add;
        case Fold::product: return dnnl_binary_mul;
        case Fold::min: return dnnl_binary_min;
        default: return dnnl_binary_max;
    }
}

class DoubleSweep {
public:
    DoubleSweep(Isa isa, std::span<const Step> steps, const Tile& tile)
        : isa_(isa), steps_(steps), tile_(tile), goes_down_(tile.length < std::min(shortest_row, tile.rows)) {
        longest_ = Dim(std::bit_floor(all_values / steps.size()));
    }

    void run() {
        const auto [count, length] =
            goes_down_ ? std::pair(tile_.length, tile_.rows) : std::pair(tile_.rows, tile_.length);
        for (Dim line = 0; line < count; ++line) {
            for (Dim start = 0; start < length; start += longest_) {
                const Lines lines{isa_, std::min(longest_, length - start)};
                for (int index = 0; index < std::ssize(steps_); ++index) {
                    const Step& step = steps_[index];
                    // What is the same all along a line is still there from its start.
                    if (!step.has_slot()) {
                        if (step.inputs[0] >= 0 || line + start == 0) compute(lines, step, values(index));
                    } else if (step.writes() || start == 0 || stride(step, goes_down_) != 0) {
                        access(lines, step,
                               tile_.data[step.slot] + line * stride(step, !goes_down_) +
                                   start * stride(step, goes_down_),
                               values(index));
                    }
                }
            }
        }
    }

private:
    double* values(int step) { return &values_[step * longest_]; }

    Dim stride(const Step& step, bool down) const {
        return down ? tile_.row_strides[step.slot] : step.along_row ? bytes_of(step.data_type()) : 0;
    }

    void compute(const Lines& lines, const Step& step, double* results) {
        const auto input = [&](int place) { return values(step.inputs[place]); };
        switch (step.operation) {
            case Operation::constant: std::fill_n(results, lines.length, step.alpha); return;
            case Operation::number: std::fill_n(results, lines.length, tile_.numbers[step.slot]); return;
            case Operation::fma: return lines.multiply_add(1, input(0), input(1), input(2), results);
            case Operation::fnma: return lines.multiply_add(-1, input(0), input(1), input(2), results);
            case Operation::if_positive: return lines.if_positive(input(0), input(1), input(2), results);
            case Operation::if_nonzero: return lines.if_nonzero(input(0), input(1), input(2), results);
            case Operation::activation:
                return lines.activate(step.algorithm, step.alpha, step.beta, input(0), results);
            case Operation::slope:
                return lines.take_slope(step.algorithm, step.alpha, step.beta, input(0), results);
            case Operation::exp_decaying: return lines.activate(dnnl_eltwise_exp, 0, 0, input(0), results);
            default: return lines.combine(step.algorithm, input(0), input(1), results);
        }
    }

    void access(const Lines& lines, const Step& step, std::byte* place, double* own) {
        const Dim step_bytes = stride(step, goes_down_);
        if (step.reads()) return lines.load(step.data_type(), place, step_bytes, own);
        const double* terms = values(step.inputs[0]);
        if (step.operation != Operation::fold) return lines.store(step.data_type(), place, step_bytes, terms);

        const dnnl_alg_kind_t algorithm = algorithm_of(step.fold);
        if (step_bytes == 0) {
            std::copy_n(terms, lines.length, own);
            const double total = lines.reduce(algorithm, own);
            auto* result = reinterpret_cast<double*>(place);
            return Lines{isa_, 1}.combine(algorithm, result, &total, result);
        }
        lines.load(dnnl_f64, place, step_bytes, own);
        lines.combine(algorithm, own, terms, own);
        lines.store(dnnl_f64, place, step_bytes, own);
    }

    Isa isa_;
    std::span<const Step> steps_;
    const Tile& tile_;
    bool goes_down_;
    Dim longest_;
    alignas(cache_line) std::array<double, all_values> values_; // each is set before it is read
};

} // namespace

void sweep_in_doubles(Isa isa, std::span<const Step> steps, const Tile& tile) {
    DoubleSweep(isa, steps, tile).run();
}

} // namespace plugdnn::jit::stream

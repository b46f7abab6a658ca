// Batch, layer and group normalization. They differ only in which box of the source shares a mean and
// a variance, and in the axis along which scale and shift vary.
#include <plugdnn/sdk/functions.hpp>

#include "primitives/primitives.hpp"
#include "support/epilogue.hpp"

namespace plugdnn::reference {
namespace {

class Normalization {
public:
    explicit Normalization(const Execution& execution)
        : execution_(execution),
          problem_(execution.problem()),
          source_(execution, DNNL_ARG_SRC),
          mean_(statistic(DNNL_ARG_MEAN)),
          variance_(statistic(DNNL_ARG_VARIANCE)),
          scale_(per_channel(DNNL_ARG_SCALE).or_else(1)),
          passed_relu_(View(execution, DNNL_ARG_WORKSPACE).or_else(1)),
          gradient_(execution, DNNL_ARG_DIFF_DST) {}

    void forward() const {
        const View shift = per_channel(DNNL_ARG_SHIFT);
        const View addend(execution_, DNNL_ARG_SRC_1);
        const View result_scale = Operand(execution_, DNNL_ARG_SRC).scales; // As oneDNN applies it.
        const bool has_relu = problem_.has_flag(dnnl_fuse_norm_relu | dnnl_fuse_norm_add_relu);
        const Epilogue output(execution_);
        for_each_population([&](const Box& box) {
            const Statistics statistics =
                has_fixed_statistics() ? stored_statistics(box.start) : measure(box);
            for_each_run(box, source_, [&](const Run& run) {
                Values y = normalized(run, statistics);
                const Values gamma = scale_.load(run), beta = shift.load(run);
                const Values extra = addend.load(run), factor = result_scale.load(run);
                for (Dim i = 0; i < run.size; ++i) y[i] = factor[i] * (gamma[i] * y[i] + beta[i]) + extra[i];
                if (has_relu) apply_relu(run, y);
                output.store(run, y.begin());
            });
        });
    }

    void backward() const {
        // These come first, because the source's gradient may overwrite the destination's.
        sum_into(execution_, per_channel(DNNL_ARG_DIFF_SHIFT), source_,
                 [&](const Run& run) { return incoming(run); });
        sum_into(execution_, per_channel(DNNL_ARG_DIFF_SCALE), source_, [&](const Run& run) {
            Values terms = incoming(run);
            const Values x = source_.load(run), mean = mean_.load(run), variance = variance_.load(run);
            for (Dim i = 0; i < run.size; ++i) terms[i] *= (x[i] - mean[i]) * inverse_deviation(variance[i]);
            return terms;
        });

        const View source_gradient(execution_, DNNL_ARG_DIFF_SRC);
        const View addend_gradient(execution_, DNNL_ARG_DIFF_SRC_1);
        for_each_population([&](const Box& box) {
            const Statistics statistics = stored_statistics(box.start);
            const Feedback feedback = has_fixed_statistics() ? Feedback{} : feedback_of(box, statistics);
            for_each_run(box, source_, [&](const Run& run) {
                Values dy = incoming(run);
                addend_gradient.store(run, dy.data());
                const Values y = normalized(run, statistics), gamma = scale_.load(run);
                for (Dim i = 0; i < run.size; ++i) {
                    const double fed_back =
                        has_fixed_statistics() ? 0 : feedback.mean + y[i] * feedback.variance;
                    dy[i] = (gamma[i] * dy[i] - fed_back) * statistics.inverse_deviation;
                }
                source_gradient.store(run, dy.data());
            });
        });
    }

private:
    struct Statistics {
        double mean;
        double inverse_deviation;
    };

    // The parts of a gradient that reach the source through its statistics.
    struct Feedback {
        double mean = 0;
        double variance = 0;
    };

    bool has_fixed_statistics() const { return problem_.has_flag(dnnl_use_global_stats); }
    bool is_centered() const { return !problem_.has_flag(dnnl_rms_norm); }
    double inverse_deviation(double variance) const {
        return 1 / std::sqrt(variance + problem_.parameters().epsilon);
    }

    int channel_axis() const {
        return problem_.kind() == dnnl_layer_normalization ? source_.tensor().rank - 1 : 1;
    }
    View per_channel(int id) const {
        return View(execution_, id).spread_over(source_.shape(), channel_axis());
    }

    View statistic(int id) const {
        if (id == DNNL_ARG_MEAN && !is_centered()) return {no_tensor, nullptr};
        const int first_axis = problem_.kind() == dnnl_batch_normalization ? 1 : 0;
        return View(execution_, id).spread_over(source_.shape(), first_axis);
    }

    // Each box of elements that share their statistics.
    void for_each_population(Body<Box> body) const {
        const Shape shape = source_.shape();
        Index size = unit_size();
        if (problem_.kind() == dnnl_layer_normalization) {
            size[channel_axis()] = shape.back();
        } else {
            std::copy(shape.begin(), shape.end(), size.begin());
            if (problem_.kind() == dnnl_batch_normalization) {
                size[1] = 1;
            } else {
                size[0] = 1;
                size[1] /= problem_.parameters().group_size;
            }
        }
        for_each_box(execution_, shape, size, body);
    }

    template <class Term>
    double average(const Box& box, const Term& term) const {
        double sum = 0;
        for_each_run(box, source_, [&](const Run& run) {
            for (const double x : source_.load(run)) sum += term(x);
        });
        return sum / double(std::max<Dim>(box.count(), 1));
    }

    Statistics measure(const Box& box) const {
        const double mean = is_centered() ? average(box, [](double x) { return x; }) : 0;
        const double variance = average(box, [&](double x) { return (x - mean) * (x - mean); });
        mean_.set(box.start, mean);
        variance_.set(box.start, variance);
        return {mean, inverse_deviation(variance)};
    }

    Statistics stored_statistics(const Index& index) const {
        return {mean_[index], inverse_deviation(variance_[index])};
    }

    Values normalized(const Run& run, const Statistics& statistics) const {
        Values values = source_.load(run);
        for (double& value : values) value = (value - statistics.mean) * statistics.inverse_deviation;
        return values;
    }

    void apply_relu(const Run& run, Values& values) const {
        Values passed(run.size);
        for (Dim i = 0; i < run.size; ++i) passed[i] = values[i] > 0;
        passed_relu_.store(run, passed.data());
        for (double& value : values) value = maximum(value, 0);
    }

    // The destination's gradient, taken back through a fused ReLU.
    Values incoming(const Run& run) const {
        Values values = gradient_.load(run);
        const Values passed = passed_relu_.load(run);
        for (Dim i = 0; i < run.size; ++i) values[i] = passed[i] != 0 ? values[i] : 0;
        return values;
    }

    Feedback feedback_of(const Box& box, const Statistics& statistics) const {
        Feedback sums;
        for_each_run(box, source_, [&](const Run& run) {
            const Values dy = incoming(run), y = normalized(run, statistics), gamma = scale_.load(run);
            for (Dim i = 0; i < run.size; ++i) {
                sums.mean += gamma[i] * dy[i];
                sums.variance += gamma[i] * dy[i] * y[i];
            }
        });
        const auto count = double(box.count());
        return {is_centered() ? sums.mean / count : 0, sums.variance / count};
    }

    const Execution& execution_;
    ProblemView problem_;
    View source_, mean_, variance_, scale_, passed_relu_, gradient_;
};

} // namespace

void compute_normalization(const Execution& execution) {
    const Normalization normalization(execution);
    execution.problem().is_backward() ? normalization.backward() : normalization.forward();
}

} // namespace plugdnn::reference

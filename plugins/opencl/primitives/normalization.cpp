// Batch, layer and group normalization. They differ in which elements share their statistics, and in
// the axis of scale and shift. The variance is a later pass around the mean, which keeps its digits.
#include <utility>

#include "primitives/primitives.hpp"

namespace plugdnn::opencl {
namespace {

class Normalization {
public:
    explicit Normalization(Schedule& schedule)
        : schedule_(schedule),
          problem_(schedule.problem()),
          source_(schedule.view(DNNL_ARG_SRC)),
          shape_(source_.shape()),
          channel_axis_(problem_.kind() == dnnl_layer_normalization ? source_.rank() - 1 : 1),
          scale_(schedule.operand(DNNL_ARG_SCALE, shape_, 1, channel_axis_)) {}

    void forward() {
        problem_.has_flag(dnnl_use_global_stats) ? read_statistics() : measure_statistics();
        const Expression affine =
            normalized() * scale_ + schedule_.operand(DNNL_ARG_SHIFT, shape_, 0, channel_axis_);
        // oneDNN applies the source's scale to the result.
        const Expression y = affine * schedule_.operand(scales_of(DNNL_ARG_SRC), shape_, 1) +
                             schedule_.operand(DNNL_ARG_SRC_1, shape_, 0);
        Stores stores = write_result(schedule_, has_relu() ? max(y, 0) : y);
        if (has_relu() && problem_.is_training()) stores.push_back({passed_relu(), y > 0});
        reduce_then_map(schedule_, reductions_, stores);
    }

    void backward() {
        read_statistics();
        const Expression y = normalized();
        const Expression dy =
            only_if(has_relu() ? Expression(passed_relu()) : 1, schedule_.view(DNNL_ARG_DIFF_DST));
        // These come first, because the source's gradient may overwrite the destination's.
        sum_per_channel(DNNL_ARG_DIFF_SHIFT, dy);
        sum_per_channel(DNNL_ARG_DIFF_SCALE, dy * y);
        const Expression scaled = dy * scale_;
        Expression centered = scaled;
        if (!problem_.has_flag(dnnl_use_global_stats)) {
            if (is_centered()) centered = centered - average(scaled);
            centered = centered - y * average(scaled * y);
        }
        Stores stores{{schedule_.view(DNNL_ARG_DIFF_SRC), centered * inverse_deviation_}};
        if (const View addend = schedule_.view(DNNL_ARG_DIFF_SRC_1)) stores.push_back({addend, dy});
        reduce_then_map(schedule_, reductions_, stores);
    }

private:
    bool is_centered() const { return !problem_.has_flag(dnnl_rms_norm); }
    bool has_relu() const { return problem_.has_flag(dnnl_fuse_norm_relu | dnnl_fuse_norm_add_relu); }
    View passed_relu() const { return schedule_.workspace(plain_like(problem_[DNNL_ARG_SRC], dnnl_u8)); }
    View temporary(const Sizes& shape) const { return schedule_.temporary(shape, dnnl_f32, source_); }
    Expression deviation() const { return source_ - mean_ - drift_; }
    Expression normalized() const { return deviation() * inverse_deviation_; }
    Expression inverse_deviation(const Expression& variance) const {
        return 1 / sqrt(variance + problem_.parameters().epsilon);
    }

    // Of the source's rank, with one element for each population.
    Sizes statistics_shape() const {
        Sizes shape(shape_.size(), 1);
        if (problem_.kind() == dnnl_layer_normalization) {
            std::copy(shape_.begin(), shape_.end() - 1, shape.begin());
        } else if (problem_.kind() == dnnl_batch_normalization) {
            shape[1] = shape_[1];
        } else {
            shape[0] = shape_[0];
            shape[1] = problem_.parameters().group_size;
        }
        return shape;
    }

    View statistic(int argument) const {
        return schedule_.view(argument).placed(problem_.kind() == dnnl_batch_normalization ? 1 : 0,
                                               source_.rank());
    }

    // In `finish`, the result is the sum of `term` over each population.
    void sum_populations(const Expression& term, const Stores& finish) {
        if (problem_.kind() != dnnl_group_normalization) return reductions_.push_back({op_add, term, finish});
        // By channel first: in a blocked layout, the channels of a group may not be a regular run.
        Sizes per_channel = statistics_shape();
        const Dim groups = std::exchange(per_channel[1], shape_[1]);
        const View sums = temporary(per_channel);
        reduce(schedule_, op_add, shape_, term, {{sums, Expression::result()}});
        const Dim members = shape_[1] / groups;
        reduce(schedule_, op_add, {shape_[0], groups, members},
               *sums.walked({{0, shape_[0]}, {1, groups, members}, {1, members}}),
               with_views(finish, [](const View& view) {
                   return view.arranged({0, 1, new_axis});
               }));
    }

    Expression mean_of_terms() const {
        const Dim count = volume(shape_) / std::max<Dim>(volume(statistics_shape()), 1);
        return Expression::result() / float(std::max<Dim>(count, 1));
    }

    // The average of `term` over each population, which goes to `argument` too if the problem has that.
    // For the variance, it returns the inverse deviation.
    Expression average(const Expression& term, int argument = DNNL_ARG_UNDEF) {
        const View kept = temporary(statistics_shape());
        const Expression value = mean_of_terms();
        Stores finish{{kept, argument == DNNL_ARG_VARIANCE ? inverse_deviation(value) : value}};
        if (problem_.has(argument)) finish.push_back({statistic(argument), value});
        sum_populations(term, finish);
        return kept.stretched(shape_);
    }

    void measure_statistics() {
        if (is_centered()) {
            // A large mean has lost its last digits, which the average deviation from it gives back.
            const View estimate = temporary(statistics_shape()), drift = temporary(statistics_shape());
            sum_populations(source_, {{estimate, mean_of_terms()}});
            mean_ = estimate.stretched(shape_);
            Stores finish{{drift, mean_of_terms()}};
            if (problem_.has(DNNL_ARG_MEAN))
                finish.push_back({statistic(DNNL_ARG_MEAN), estimate + mean_of_terms()});
            sum_populations(source_ - mean_, finish);
            drift_ = drift.stretched(shape_);
        }
        inverse_deviation_ = average(square(deviation()), DNNL_ARG_VARIANCE);
    }

    void read_statistics() {
        if (is_centered()) mean_ = statistic(DNNL_ARG_MEAN).stretched(shape_);
        const View inverse = temporary(statistics_shape());
        map(schedule_, {{inverse, inverse_deviation(statistic(DNNL_ARG_VARIANCE))}});
        inverse_deviation_ = inverse.stretched(shape_);
    }

    void sum_per_channel(int argument, const Expression& term) const {
        if (const View sums = schedule_.view(argument))
            reduce(schedule_, op_add, shape_, term,
                   {{sums.placed(channel_axis_, source_.rank()), Expression::result()}});
    }

    Schedule& schedule_;
    ProblemView problem_;
    View source_;
    Sizes shape_;
    int channel_axis_;
    Expression scale_;
    Expression mean_ = 0, drift_ = 0;
    Expression inverse_deviation_ = 1;
    std::vector<Reduction> reductions_; // Those that may share a launch with the final map.
};

} // namespace

void schedule_normalization(Schedule& schedule) {
    Normalization normalization(schedule);
    schedule.problem().is_backward() ? normalization.backward() : normalization.forward();
}

} // namespace plugdnn::opencl

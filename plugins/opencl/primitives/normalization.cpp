// Batch, layer and group normalization. They differ in which elements share their statistics, and in
// the axis of scale and shift. The variance is a later pass around the mean, which keeps its digits. It is
// of the elements times a unit, which is one unless their squares would leave the range of f32.
#include <bit>
#include <cfloat>
#include <utility>

#include "primitives/primitives.hpp"

namespace plugdnn::opencl {
namespace {

constexpr float unit_of_huge = 0x1p-80F;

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
        reduce_then_map(schedule_, passes_, stores);
    }

    void backward() {
        read_statistics();
        const Expression y = normalized();
        const Expression dy =
            only_if(has_relu() ? Expression(passed_relu()) : 1, schedule_.view(DNNL_ARG_DIFF_DST));
        // These come first, because the source's gradient may overwrite the destination's.
        Pass per_channel;
        add_channel_sum(per_channel, DNNL_ARG_DIFF_SHIFT, dy);
        add_channel_sum(per_channel, DNNL_ARG_DIFF_SCALE, dy * y);
        Expression centered = dy * scale_;
        if (!problem_.has_flag(dnnl_use_global_stats)) {
            Pass pass;
            if (is_centered()) centered = centered - scaled_average(pass, dy, DNNL_ARG_DIFF_SHIFT);
            centered = centered - y * scaled_average(pass, dy * y, DNNL_ARG_DIFF_SCALE);
            if (is_batch()) per_channel.clear();
            sum_populations(pass);
        }
        if (!per_channel.empty()) reduce(schedule_, shape_, per_channel);
        Stores stores{{schedule_.view(DNNL_ARG_DIFF_SRC), centered * inverse_deviation_}};
        if (const View addend = schedule_.view(DNNL_ARG_DIFF_SRC_1)) stores.push_back({addend, dy});
        reduce_then_map(schedule_, passes_, stores);
    }

private:
    bool is_batch() const { return problem_.kind() == dnnl_batch_normalization; }
    bool is_centered() const { return !problem_.has_flag(dnnl_rms_norm); }
    bool has_relu() const { return problem_.has_flag(dnnl_fuse_norm_relu | dnnl_fuse_norm_add_relu); }
    View passed_relu() const { return schedule_.workspace(plain_like(problem_[DNNL_ARG_SRC], dnnl_u8)); }
    View temporary(const Sizes& shape) const { return schedule_.temporary(shape, dnnl_f32, source_); }
    Expression deviation() const { return source_ * unit_ - mean_; }
    Expression normalized() const { return (deviation() - drift_) * inverse_deviation_; }
    Expression inverse_deviation(const Expression& variance) const {
        return 1 / sqrt(variance + problem_.parameters().epsilon);
    }

    // Of the source's rank, with one element for each population.
    Sizes statistics_shape() const {
        Sizes shape(shape_.size(), 1);
        if (problem_.kind() == dnnl_layer_normalization) {
            std::copy(shape_.begin(), shape_.end() - 1, shape.begin());
        } else if (is_batch()) {
            shape[1] = shape_[1];
        } else {
            shape[0] = shape_[0];
            shape[1] = problem_.parameters().group_size;
        }
        return shape;
    }

    View statistic(int argument) const {
        return schedule_.view(argument).placed(is_batch() ? 1 : 0, source_.rank());
    }

    // In each `finish`, the result is the sum of the term over a population.
    void sum_populations(const Pass& pass) {
        problem_.kind() == dnnl_group_normalization ? sum_groups(shape_, pass) : passes_.push_back(pass);
    }

    void sum_groups(const Sizes& shape, Pass pass) const {
        // By channel first: in a blocked layout, the channels of a group may not be a regular run.
        Sizes per_channel = statistics_shape();
        const Dim groups = std::exchange(per_channel[1], shape_[1]);
        const Dim members = shape_[1] / groups;
        Pass over_members;
        for (Reduction& reduction : pass) {
            const View sums = temporary(per_channel);
            over_members.push_back({op_add,
                                    *sums.walked({{0, shape_[0]}, {1, groups, members}, {1, members}}),
                                    with_views(reduction.finish, [](const View& view) {
                                        return view.arranged({0, 1, new_axis});
                                    })});
            reduction.finish = {{sums, Expression::result()}};
        }
        reduce(schedule_, shape, pass);
        reduce(schedule_, {shape_[0], groups, members}, over_members);
    }

    Dim population(const Sizes& shape) const {
        return std::max<Dim>(volume(shape) / std::max<Dim>(volume(statistics_shape()), 1), 1);
    }
    Expression mean_of_terms() const { return Expression::result() / float(population(shape_)); }

    // Adds the sum of `term` to `pass`, and keeps `value` for each population.
    View keep(Pass& pass, const Expression& term, const Expression& value) const {
        View kept = temporary(statistics_shape());
        pass.push_back({op_add, term, {{kept, value}}});
        return kept;
    }

    // Lets the last sum of `pass` write an argument too, if the problem has that.
    void also_write(Pass& pass, int argument, const Expression& value) const {
        if (problem_.has(argument)) pass.back().finish.push_back({statistic(argument), value});
    }

    // The average of `term` times the scale. In a batch normalization the populations are the channels,
    // so the same sum gives the gradient `per_channel`.
    Expression scaled_average(Pass& pass, const Expression& term, int per_channel) const {
        if (!is_batch()) return keep(pass, term * scale_, mean_of_terms()).stretched(shape_);
        const View average = keep(pass, term, mean_of_terms() * scale_);
        also_write(pass, per_channel, Expression::result());
        return average;
    }

    // Any usual epsilon outweighs them.
    bool minds_tiny_values() const { return problem_.parameters().epsilon < 0x1p-100F; }

    // An eighth of each population that is too large for the cache, and otherwise false. The mean of any
    // eighth lies within three deviations of the whole's, so the variance around it loses three bits at most.
    View sample() const {
        constexpr Dim share = 8;
        const Sizes statistics = statistics_shape();
        if (population(shape_) <= cached_terms || minds_tiny_values()) return {};
        for (const int axis : memory_order(source_, all_axes(source_.rank())))
            if (axis != channel_axis_ && statistics[axis] == 1 && shape_[axis] >= share)
                return source_.slice(axis, 0, ceil_div(shape_[axis], share));
        return {};
    }

    // What goes with a sum of magnitudes that were scaled by `sum_factor`.
    Expression unit_for(const Expression& magnitudes) const {
        constexpr float huge = 0x1p57F * sum_factor, tiny = 0x1p-30F * sum_factor;
        return where(magnitudes > huge, unit_of_huge,
                     where(magnitudes < tiny, minds_tiny_values() ? 1 / unit_of_huge : 1, 1));
    }

    // Returns the unit and, in that unit, roughly the mean.
    std::pair<View, Expression> estimate() {
        const View part = sample();
        const View terms = part ? part : source_;
        Pass pass;
        const View unit = keep(pass, abs(terms) * sum_factor, unit_for(Expression::result()));
        Expression mean = 0;
        if (is_centered())
            mean = keep(pass, terms * sum_factor,
                        Expression::result() / float(population(terms.shape())) * unit / sum_factor);
        if (!part) {
            sum_populations(pass);
        } else {
            problem_.kind() == dnnl_group_normalization ? sum_groups(part.shape(), pass)
                                                        : reduce(schedule_, part.shape(), pass);
        }
        return {unit, mean};
    }

    // The average deviation from the estimate, the drift, corrects it, and gives a large mean its last
    // digits. No sum of deviations times this factor overflows.
    View measure_drift(Pass& pass, const View& unit, const Expression& mean) const {
        const auto count = float(population(shape_));
        const float factor = sample() ? 1 / float(std::bit_ceil(uint64_t(count))) : 1;
        const Expression average = Expression::result() / (count * factor);
        View drift = keep(pass, deviation() * factor, average);
        also_write(pass, DNNL_ARG_MEAN, (mean + average) / unit);
        return drift;
    }

    void measure_statistics() {
        const auto [first_unit, first_mean] = estimate();
        const auto stretched = [&](const Expression& formula) {
            return with_views(formula, [&](const View& view) { return view.stretched(shape_); });
        };
        Expression unit = first_unit, mean = first_mean, drift = 0, mean_square = mean_of_terms();
        unit_ = stretched(unit);
        mean_ = stretched(mean);
        Pass pass;
        if (is_centered()) drift = measure_drift(pass, first_unit, mean);
        const Expression term = square(deviation());
        Stores finish;
        const auto kept = [&](const Expression& value) {
            finish.push_back({temporary(statistics_shape()), value});
            return stretched(finish.back().target);
        };
        drift_ = stretched(drift);
        if (sample()) {
            // If it missed huge values, the sum of squares overflows, and one in their unit stands in.
            const View of_huge = keep(pass, square(deviation() * unit_of_huge), mean_of_terms());
            const Expression fits = Expression::result() <= FLT_MAX, change = where(fits, 1, unit_of_huge);
            mean_square = where(fits, mean_square, of_huge);
            unit_ = kept(unit = unit * change);
            if (is_centered()) {
                mean_ = kept(mean * change);
                drift_ = kept(drift = drift * change);
            }
        }
        const Expression variance = is_centered() ? max(mean_square - square(drift), 0) : mean_square;
        // Beside huge values epsilon counts only if they are all equal, and then it only has to be there.
        const Expression epsilon_unit = max(unit, 0x1p-45F);
        const Expression spread = variance + problem_.parameters().epsilon * epsilon_unit * epsilon_unit;
        inverse_deviation_ = kept(1 / sqrt(spread));
        pass.push_back({op_add, term, finish});
        also_write(pass, DNNL_ARG_VARIANCE, variance / unit / unit);
        sum_populations(pass);
    }

    void read_statistics() {
        if (is_centered()) mean_ = statistic(DNNL_ARG_MEAN).stretched(shape_);
        const View variance = statistic(DNNL_ARG_VARIANCE);
        // In one sweep, a GPU takes a root for each element sooner than it takes another launch.
        if (!problem_.is_backward() && schedule_.style() == Style::workgroup) {
            inverse_deviation_ = inverse_deviation(variance.stretched(shape_));
            return;
        }
        const View inverse = temporary(statistics_shape());
        map(schedule_, {{inverse, inverse_deviation(variance)}});
        inverse_deviation_ = inverse.stretched(shape_);
    }

    void add_channel_sum(Pass& pass, int argument, const Expression& term) const {
        if (const View sums = schedule_.view(argument))
            pass.push_back(
                {op_add, term, {{sums.placed(channel_axis_, source_.rank()), Expression::result()}}});
    }

    Schedule& schedule_;
    ProblemView problem_;
    View source_;
    Sizes shape_;
    int channel_axis_;
    Expression scale_;
    Expression unit_ = 1, mean_ = 0, drift_ = 0;
    Expression inverse_deviation_ = 1;
    std::vector<Pass> passes_; // Those that may share a launch with the final map.
};

} // namespace

void schedule_normalization(Schedule& schedule) {
    Normalization normalization(schedule);
    schedule.problem().is_backward() ? normalization.backward() : normalization.forward();
}

} // namespace plugdnn::opencl

#include "harness/inputs.hpp"

#include <plugdnn/sdk/lowering/attention.hpp>

#include "harness/attention_inputs.hpp"
#include "harness/encoded_inputs.hpp"
#include "harness/random.hpp"
#include "harness/tolerance.hpp"

namespace plugdnn::harness {
namespace {

constexpr int depthwise = DNNL_ARG_ATTR_POST_OP_DW;

struct Interval {
    double lowest;
    double highest;

    double root_mean_square() const {
        return std::sqrt((lowest * lowest + lowest * highest + highest * highest) / 3);
    }
    Interval operator*(double factor) const { return {lowest * factor, highest * factor}; }
};

constexpr Interval around_zero{-1, 1};
constexpr Interval around_one{0.5, 1.5};

Interval full_range(DataType type) {
    switch (type) {
        case dnnl_u8: return {0, 255};
        case dnnl_s8: return {-128, 127};
        case dnnl_u4: return {0, 15};
        case dnnl_s4: return {-8, 7};
        default: return {-1000, 1000};
    }
}

Interval small_integers(DataType type) { return {std::max(full_range(type).lowest, -3.0), 3}; }

class Ranges {
public:
    explicit Ranges(ProblemView problem) : problem_(problem), kind_(problem.kind()) {}

    Interval of(int id) const {
        if (id >= DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE) {
            const PostOp& post_op = problem_.post_ops()[id / DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE - 1];
            return operand(id, post_op.algorithm, id % DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE);
        }
        if (id & DNNL_ARG_ATTR_SCALES) return around_one * scale(id & ~DNNL_ARG_ATTR_SCALES);
        if (id & DNNL_ARG_ATTR_ZERO_POINTS) return zero_points(id & ~DNNL_ARG_ATTR_ZERO_POINTS);
        if (id == DNNL_ARG_ATTR_DROPOUT_PROBABILITY) return {0.1, 0.5};
        if (id >= DNNL_ARG_ATTR_DROPOUT_OFFSET && id <= DNNL_ARG_ATTR_DROPOUT_SEED) // Seeds and offsets.
            return around_zero * (problem_[id].type == dnnl_s64 ? 0x1p50 : 0x1p30);
        if (kind_ == dnnl_rnn) return recurrent(id);
        if (kind_ == plugdnn_attention) return attention(id);
        if (kind_ == plugdnn_brgemm && id == DNNL_ARG_SRC_1) return {0, 0}; // Offsets, into one A and one B.
        if (kind_ == dnnl_binary && is_one_of(problem_.algorithm(), dnnl_binary_div, dnnl_binary_select))
            return operand(id, problem_.algorithm(), id);
        return is_integer(problem_[id].type) ? integers(id) : reals(id);
    }

private:
    bool has_scales(int id) const { return problem_.has(scales_of(id)); }

    // The terms of the sums that weights take part in.
    double depth(int weights) const {
        if (weights & depthwise) return double(volume(shape_of(problem_[weights]).subspan(1)));
        return terms_of(problem_, problem_.is_backward() ? DNNL_ARG_DIFF_SRC : DNNL_ARG_DST);
    }

    // An input of a binary operation or a PReLU post-op.
    Interval operand(int id, dnnl_alg_kind_t algorithm, int role) const {
        const DataType type = problem_[id].type;
        if (role == DNNL_ARG_SRC_2) return {0, 1};
        if (algorithm == dnnl_binary_div && role == DNNL_ARG_SRC_1)
            return is_integer(type) ? Interval{1, 3} : around_one;
        return is_integer(type) ? small_integers(type) : around_zero;
    }

    Interval reals(int id) const {
        if (is_one_of(id, DNNL_ARG_VARIANCE, DNNL_ARG_SCALE)) return around_one;
        if (is_float4(problem_[id].type)) return around_zero * 6; // It has no small values.
        if (is_product(problem_) && (id & ~depthwise) == DNNL_ARG_WEIGHTS)
            return around_zero * (2 / std::sqrt(depth(id)));
        if (id != DNNL_ARG_SRC) return around_zero;
        switch (kind_) {
            case dnnl_eltwise: return needs_positive_source() ? Interval{0.125, 4} : around_zero * 6;
            case dnnl_softmax: return around_zero * 6;
            case dnnl_reduction:
                return problem_.algorithm() == dnnl_reduction_mul ? factors() : Interval{-0.5, 1.5};
            case dnnl_batch_normalization:
            case dnnl_group_normalization:
            case dnnl_layer_normalization: return {-1, 3};
            case dnnl_reorder:
                return around_zero * (has_scales(DNNL_ARG_DST) ? 1 : 200); // Enough to saturate.
            default: return around_zero;
        }
    }

    bool needs_positive_source() const {
        const float exponent = problem_.parameters().beta;
        if (problem_.algorithm() == dnnl_eltwise_pow) return exponent < 0 || exponent != std::round(exponent);
        return is_one_of(problem_.algorithm(), dnnl_eltwise_log, dnnl_eltwise_sqrt,
                         dnnl_eltwise_sqrt_use_dst_for_bwd);
    }

    // So near one that the product of all of them is too.
    Interval factors() const {
        const double reach = 0.5 / std::sqrt(terms_of(problem_, DNNL_ARG_DST));
        return {1 - reach, 1 + reach};
    }

    // The whole range, unless that would only saturate the result or a post-op.
    Interval integers(int id) const {
        const DataType type = problem_[id].type;
        const DataType result = problem_[DNNL_ARG_DST].type;
        if (problem_.algorithm() == dnnl_reduction_mul) return {std::max(full_range(type).lowest, -1.0), 1};
        if (kind_ == dnnl_eltwise && needs_positive_source()) return {1, 100};
        if (is_one_of(kind_, dnnl_reorder, dnnl_concat, dnnl_shuffle) && type == dnnl_s32 &&
            result == dnnl_s32 && problem_->features == features::none)
            return around_zero * 0x1p30; // More digits than a float has.
        const bool is_scaled = has_scales(id) || (is_product(problem_) &&
                                                  (has_scales(DNNL_ARG_SRC) || has_scales(DNNL_ARG_WEIGHTS)));
        const bool is_factor = !is_product(problem_) || is_one_of(id, DNNL_ARG_SRC, DNNL_ARG_WEIGHTS);
        const bool has_room = problem_.post_ops().empty() &&
                              (!is_product(problem_) || bit_width(result) >= 32) &&
                              !is_one_of(kind_, dnnl_softmax, dnnl_eltwise);
        return is_factor && id != DNNL_ARG_DST && (is_scaled || has_room) ? full_range(type)
                                                                          : small_integers(type);
    }

    double scale(int id) const {
        if ((id & ~depthwise) == DNNL_ARG_DST) {
            const DataType type = problem_[DNNL_ARG_DST].type;
            if (!is_integer(type)) return 1;
            return bit_width(type) < 8 ? 0.25 : 1.0 / 32;
        }
        const auto is_coarse = [&](int argument) {
            return is_integer(problem_[argument].type) || is_float4(problem_[argument].type);
        };
        const auto size = [&](int argument) {
            return is_coarse(argument) ? of(argument).root_mean_square() : 1;
        };
        if (kind_ == dnnl_softmax || is_normalization(problem_)) return 1;
        if (!is_product(problem_)) return 1 / size(id);
        // A factor without scales leaves its share to the other.
        const int weights = id & depthwise ? id : DNNL_ARG_WEIGHTS;
        const double for_source = 1 / size(DNNL_ARG_SRC);
        const double for_weights = is_coarse(weights) ? 1 / (size(weights) * std::sqrt(depth(weights))) : 1;
        if (id & depthwise) return for_weights;
        if (!has_scales(DNNL_ARG_SRC) || !has_scales(DNNL_ARG_WEIGHTS)) return for_source * for_weights;
        return id == DNNL_ARG_SRC ? for_source : for_weights;
    }

    Interval zero_points(int id) const {
        const Interval values = (id & ~depthwise) == DNNL_ARG_DST ? Interval{0, 8} : of(id);
        return values.lowest < 0 ? Interval{-4, 4} : Interval{1, std::floor(values.highest / 2) + 1};
    }

    // Scores spread over a few units, so that no key is lost among the others.
    Interval attention(int id) const {
        const Attention sizes(problem_);
        if (id == PLUGDNN_ARG_LENGTHS) return {double(sizes.keys) / 2, double(sizes.keys)};
        if (id == DNNL_ARG_SCALE) return around_one * sizes.default_scale();
        if (is_integer(problem_[id].type)) return integers(id);
        return around_zero * (id == PLUGDNN_ARG_QUERIES ? 4 : 1);
    }

    Interval recurrent(int id) const {
        if (id == DNNL_ARG_AUGRU_ATTENTION) return {0, 1};
        const Tensor& tensor = problem_[id];
        if (is_one_of(id, DNNL_ARG_WEIGHTS_LAYER, DNNL_ARG_WEIGHTS_ITER, DNNL_ARG_WEIGHTS_PROJECTION)) {
            const double reach = 1 / std::sqrt(double(std::max<Dim>(tensor.dims[2], 1)));
            if (!is_integer(tensor.type)) return around_zero * reach;
            const bool projects = id == DNNL_ARG_WEIGHTS_PROJECTION;
            const double scale =
                (projects ? problem_->rnn_projection_scales : problem_->rnn_weights_scales).values[0];
            return around_zero * std::clamp(std::round(reach * scale), 1.0, 127.0);
        }
        if (!is_integer(tensor.type)) return around_zero;
        return {std::round(problem_->rnn_data_shift - problem_->rnn_data_scale),
                std::round(problem_->rnn_data_shift + problem_->rnn_data_scale)};
    }

    ProblemView problem_;
    dnnl_primitive_kind_t kind_;
};

} // namespace

HostTensor make_input(ProblemView problem, int id, uint64_t seed) {
    if (problem.kind() == plugdnn_attention && id == PLUGDNN_ARG_MASK)
        return make_attention_mask(problem, seed);
    if (owner_of_buffer(problem, id) != id) return make_indices(problem, id, seed);
    HostTensor values(given_values(problem[id]));
    const auto [lowest, highest] = Ranges(problem).of(id);
    const bool is_whole = is_integer(problem[id].type);
    Random random(seed, id);
    for (Dim position = 0, size = values.size(); position < size; ++position) {
        values.set(position, is_whole ? double(random.between(Dim(lowest), Dim(highest)))
                                      : lowest + (highest - lowest) * random.fraction());
    }
    return values;
}

void add_special_values(ProblemView problem, int id, uint64_t seed, HostTensor& values) {
    const bool is_source = is_one_of(id, DNNL_ARG_SRC, DNNL_ARG_MULTIPLE_SRC) ||
                           (id == DNNL_ARG_SRC_1 && problem.kind() == dnnl_binary);
    const bool is_data = problem.is_backward() ? id == DNNL_ARG_DIFF_DST : is_source;
    if (!is_data || is_integer(values.tensor().type) || values.size() == 0) return;
    // Where an infinity meets a zero weight or itself, the order of the arithmetic decides the result.
    const bool takes_infinity =
        !problem.is_backward() && !is_normalization(problem) &&
        !is_one_of(problem.kind(), dnnl_lrn, dnnl_resampling, dnnl_rnn, plugdnn_attention);
    std::vector<double> specials;
    if (takes_infinity) specials.insert(specials.end(), {HUGE_VAL, -HUGE_VAL});
    // An exponential of these overflows or vanishes.
    if (is_one_of(problem.kind(), dnnl_eltwise, dnnl_softmax) && problem.post_ops().empty())
        specials.insert(specials.end(), {0, 96, -96, 1e20, -1e20});
    specials.push_back(NAN); // Last, so that nothing takes its place.
    Random random(~seed, id);
    for (const double special : specials) values.set(random.between(0, values.size() - 1), special);
}

} // namespace plugdnn::harness

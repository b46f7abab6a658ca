#include "math/doubles.hpp"

#include <plugdnn/sdk/exactness.hpp>
#include <plugdnn/sdk/functions.hpp>
#include <plugdnn/sdk/values.hpp>

namespace plugdnn::jit {
namespace {

bool stays_in_s32_lanes(ProblemView problem) {
    if (!problem.post_ops().empty()) return false;
    switch (problem.algorithm()) {
        case dnnl_eltwise_relu: return problem.parameters().alpha == 0 && !problem.is_backward();
        case dnnl_pooling_max: return problem.propagation() == dnnl_forward_inference;
        case dnnl_resampling_nearest: return !problem.is_backward();
        case dnnl_reduction_max:
        case dnnl_reduction_min: return true;
        case dnnl_reduction_sum:
            return problem[DNNL_ARG_SRC].type != dnnl_s32 && largest_integer_sum(problem) <= INT32_MAX / 2;
        case dnnl_binary_div: return false;
        default: return problem.kind() == dnnl_binary || only_copies(problem);
    }
}

// This is how an integer GEMM with factors ends.
bool combines_scaled_s32(ProblemView problem) {
    return problem.kind() == dnnl_binary && problem.has_feature(plugdnn_feature_scales) &&
           problem[DNNL_ARG_SRC].type == dnnl_s32 && problem[DNNL_ARG_DST].type == dnnl_s32;
}

template <class Result, class ValueAt>
void compute(const Lines& lines, Result* results, ValueAt value_at) {
    vectorized(lines.isa, [results, value_at, length = lines.length] {
#pragma omp simd
        for (Dim i = 0; i < length; ++i) results[i] = value_at(i);
    });
}

// Calls `use` with the algorithm as a constant, so that its loop is vectorized, if it is one of `common`.
template <dnnl_alg_kind_t... common, class Use>
void specialized(dnnl_alg_kind_t algorithm, const Use& use) {
    const bool is_common =
        ((algorithm == common && (use(std::integral_constant<dnnl_alg_kind_t, common>()), true)) || ...);
    if (!is_common) use(algorithm);
}

// Calls `use` with a value of the C++ type of the elements, if they have one. Returns whether they do.
template <class Use>
bool with_element_type(DataType type, const Use& use) {
    switch (type) {
        case dnnl_f64: use(double{}); return true;
        case dnnl_f32: use(float{}); return true;
        case dnnl_s32: use(int32_t{}); return true;
        case dnnl_s8: use(int8_t{}); return true;
        case dnnl_u8: use(uint8_t{}); return true;
        default: return false;
    }
}

} // namespace

bool needs_doubles(ProblemView problem) {
    return (f32_may_round_integers(problem) && !stays_in_s32_lanes(problem)) || combines_scaled_s32(problem);
}

void Lines::load(DataType type, const std::byte* from, Dim stride, double* values) const {
    if (stride == 0)
        return compute(*this, values, [value = load_value(from, type, 0)](Dim) { return value; });
    const Dim step = stride / bytes_of(type);
    const auto load_all = [&]<class Element>(Element) {
        const auto* elements = reinterpret_cast<const Element*>(from);
        step == 1 ? compute(*this, values, [=](Dim i) { return double(elements[i]); })
                  : compute(*this, values, [=](Dim i) { return double(elements[i * step]); });
    };
    if (with_element_type(type, load_all)) return;
    for (Dim i = 0; i < length; ++i) values[i] = load_value(from, type, i * step);
}

void Lines::store(DataType type, std::byte* to, Dim stride, const double* values) const {
    const Dim step = stride / bytes_of(type);
    const auto store_all = [&]<class Element>(Element) {
        auto* elements = reinterpret_cast<Element*>(to);
        if (!std::is_integral_v<Element>)
            return compute(*this, elements, [=](Dim i) { return Element(values[i]); });
        // With constant limits, the compiler would make branches that it cannot vectorize.
        const auto lowest = double(lowest_integer(type)), highest = double(highest_integer(type));
        compute(*this, elements, [=](Dim i) {
            const double x = values[i], raised = x > lowest ? x : lowest;
            const double rounded = std::rint(raised < highest ? raised : highest);
            return Element(int32_t(std::isnan(x) ? 0 : rounded));
        });
    };
    if (step == 1 && with_element_type(type, store_all)) return;
    for (Dim i = 0; i < length; ++i) store_value(to, type, i * step, values[i]);
}

void Lines::combine(dnnl_alg_kind_t algorithm, const double* a, const double* b, double* results) const {
    specialized<dnnl_binary_add, dnnl_binary_sub, dnnl_binary_mul, dnnl_binary_div, dnnl_binary_max,
                dnnl_binary_min>(algorithm, [&](auto known) {
        compute(*this, results, [=](Dim i) { return reference::combine(known, a[i], b[i]); });
    });
}

void Lines::multiply_add(double sign, const double* a, const double* b, const double* c,
                         double* results) const {
    compute(*this, results, [=](Dim i) { return sign * a[i] * b[i] + c[i]; });
}

void Lines::if_positive(const double* x, const double* yes, const double* no, double* results) const {
    compute(*this, results, [=](Dim i) {
        const double first = yes[i], second = no[i];
        return x[i] > 0 ? first : second;
    });
}

void Lines::if_nonzero(const double* x, const double* yes, const double* no, double* results) const {
    compute(*this, results, [=](Dim i) {
        const double first = yes[i], second = no[i];
        return x[i] != 0 ? first : second;
    });
}

void Lines::activate(dnnl_alg_kind_t algorithm, float alpha, float beta, const double* x,
                     double* results) const {
    if (is_one_of(algorithm, dnnl_eltwise_clip, dnnl_eltwise_clip_v2))
        return compute(*this, results, [x, low = double{alpha}, high = double{beta}](Dim i) {
            const double raised = low > x[i] ? low : x[i];
            return high < raised ? high : raised;
        });
    specialized<dnnl_eltwise_relu, dnnl_eltwise_linear, dnnl_eltwise_abs, dnnl_eltwise_square,
                dnnl_eltwise_sqrt>(algorithm, [&](auto known) {
        compute(*this, results, [=](Dim i) { return reference::Activation{known, alpha, beta}(x[i]); });
    });
}

void Lines::take_slope(dnnl_alg_kind_t algorithm, float alpha, float beta, const double* x,
                       double* results) const {
    for (Dim i = 0; i < length; ++i) results[i] = reference::Activation{algorithm, alpha, beta}.slope(x[i]);
}

// It folds the upper half onto the lower, until one value is left.
double Lines::reduce(dnnl_alg_kind_t algorithm, double* values) const {
    for (Dim left = length; left > 1; left -= left / 2)
        Lines{isa, left / 2}.combine(algorithm, values, values + left - left / 2, values);
    return values[0];
}

} // namespace plugdnn::jit

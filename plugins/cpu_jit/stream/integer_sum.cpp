// A scaled sum of s32 matrices, which is how an integer GEMM with factors ends. Formulas work in f32, which
// would round these values, so this one loop works in double precision.
#include <immintrin.h>

#include <plugdnn/sdk/parallel.hpp>

#include "stream/primitives.hpp"

namespace plugdnn::jit::stream {
namespace {

constexpr int lanes = 4;

// One row of a tensor, and its factor.
struct Term {
    const int32_t* values;
    bool is_repeated;
    double factor;

    [[gnu::target("avx2")]] __m256d at(Dim column, __m128i mask) const {
        const __m128i integers =
            is_repeated ? _mm_set1_epi32(*values) : _mm_maskload_epi32(values + column, mask);
        return _mm256_cvtepi32_pd(integers) * factor;
    }
};

[[gnu::target("avx2")]] void add_row(Term first, Term second, Term old, int32_t* results, Dim columns) {
    for (Dim column = 0; column < columns; column += lanes) {
        const __m128i mask = _mm_cmplt_epi32(_mm_setr_epi32(0, 1, 2, 3),
                                             _mm_set1_epi32(int(std::min<Dim>(columns - column, lanes))));
        __m256d sum = first.at(column, mask) + second.at(column, mask) + old.at(column, mask);
        sum = _mm256_and_pd(sum, _mm256_cmp_pd(sum, sum, _CMP_ORD_Q)); // NaN becomes zero.
        sum = _mm256_min_pd(_mm256_max_pd(sum, _mm256_set1_pd(INT32_MIN)), _mm256_set1_pd(INT32_MAX));
        _mm_maskstore_epi32(results + column, mask, _mm256_cvtpd_epi32(sum));
    }
}

class IntegerSum final : public Kernel {
public:
    explicit IntegerSum(int workers) : workers_(workers) {}

    void execute(const Execution& execution) const override {
        const ProblemView problem = execution.problem();
        const Tensor& result = problem[DNNL_ARG_DST];
        const auto row_of = [&](int id) {
            const Tensor& tensor = problem[id];
            const float* scale = execution.data<float>(scales_of(id));
            const Term top{execution.data<int32_t>(id), tensor.dims[1] == 1, scale ? *scale : 1};
            return [top, step = tensor.dims[0] > 1 ? tensor.strides[0] : 0](Dim row) {
                return Term{top.values + row * step, top.is_repeated, top.factor};
            };
        };
        const auto first = row_of(DNNL_ARG_SRC_0), second = row_of(DNNL_ARG_SRC_1);
        int32_t* const results = execution.data<int32_t>(DNNL_ARG_DST);
        run_workers(execution, workers_, [&](int worker) {
            constexpr int32_t zero = 0;
            const Range rows = even_share(result.dims[0], workers_, worker);
            for (Dim row = rows.begin; row < rows.end; ++row) {
                int32_t* const line = results + row * result.strides[0];
                const Term old = problem.post_ops().empty() ? Term{&zero, true, 0}
                                                            : Term{line, false, problem.post_ops()[0].scale};
                add_row(first(row), second(row), old, line, result.dims[1]);
            }
        });
    }

private:
    int workers_;
};

bool is_usable(const Argument& argument) {
    const Tensor& tensor = *argument.tensor;
    if (argument.id & DNNL_ARG_ATTR_SCALES)
        return argument.id != scales_of(DNNL_ARG_DST) && tensor.type == dnnl_f32 && volume(tensor) == 1;
    return tensor.type == dnnl_s32 && tensor.rank == 2 && is_strided(tensor) &&
           (tensor.dims[1] == 1 || tensor.strides[1] == 1);
}

} // namespace

Outcome plan_integer_sum(const Planner& planner, const Machine& machine) {
    const ProblemView problem = planner.problem();
    const auto arguments = problem.arguments();
    const auto post_ops = problem.post_ops();
    const bool is_plain = post_ops.empty() || (post_ops.size() == 1 && post_ops[0].zero_point == 0 &&
                                               post_ops[0].type == dnnl_s32);
    if (problem.algorithm() != dnnl_binary_add || !problem.has_feature(plugdnn_feature_scales) || !is_plain ||
        !std::all_of(arguments.begin(), arguments.end(), is_usable))
        return planner.decline("takes only a scaled sum of row-major s32 matrices");
    const Tensor& result = problem[DNNL_ARG_DST];
    const double seconds = machine.seconds(double(volume(result))); // about a cycle for each
    planner.estimate_seconds(seconds);
    return std::make_unique<IntegerSum>(
        int(std::min<Dim>(workers_for(seconds, machine.cores), result.dims[0])));
}

} // namespace plugdnn::jit::stream

// A complete plugin with one kernel: an f32 matmul with an optional bias and a fused ReLU.
#include <plugdnn/sdk.hpp>

namespace {

using namespace plugdnn;

// C = A B, where A is m x k, B is k x n, and all three are row-major.
struct Sizes {
    Dim m, n, k;
};

// A kernel is shared by every thread that runs its primitive, so `execute` changes nothing in it.
class Matmul : public Kernel {
public:
    Matmul(Sizes sizes, bool has_relu, int workers) : sizes_(sizes), has_relu_(has_relu), workers_(workers) {}

    void execute(const Execution& execution) const override {
        const Buffers buffers{
            execution.data<const float>(DNNL_ARG_SRC), execution.data<const float>(DNNL_ARG_WEIGHTS),
            execution.data<const float>(DNNL_ARG_BIAS), execution.data<float>(DNNL_ARG_DST)};
        // The core's threads share out the rows.
        parallel_for(execution, workers_, sizes_.m, [&](Dim row, int /*worker*/) {
            Dim column = 0;
            for (; column + strip <= sizes_.n; column += strip) compute<strip>(buffers, row, column);
            for (; column < sizes_.n; ++column) compute<1>(buffers, row, column);
        });
    }

private:
    static constexpr int strip = 32; // Columns whose sums fit in vector registers.

    struct Buffers {
        const float *a, *b;
        const float* bias; // Null if there is none.
        float* c;
    };

    template <int width>
    void compute(const Buffers& buffers, Dim row, Dim column) const {
        std::array<float, width> sums{};
        if (buffers.bias) std::copy_n(buffers.bias + column, width, sums.begin());
        for (Dim depth = 0; depth < sizes_.k; ++depth) {
            const float factor = buffers.a[row * sizes_.k + depth];
            const float* weights = buffers.b + depth * sizes_.n + column;
            for (int lane = 0; lane < width; ++lane) sums[lane] += factor * weights[lane];
        }
        float* result = buffers.c + row * sizes_.n + column;
        // Written so that NaN stays NaN.
        for (int lane = 0; lane < width; ++lane) result[lane] = has_relu_ && sums[lane] < 0 ? 0 : sums[lane];
    }

    Sizes sizes_;
    bool has_relu_;
    int workers_;
};

bool is_relu(const PostOp& step) { return step.algorithm == dnnl_eltwise_relu && step.alpha == 0; }

// The core has validated the problem. What this declines goes to the next implementation in rank.
Outcome plan_matmul(const Planner& planner) {
    const ProblemView problem = planner.problem();
    if (problem[DNNL_ARG_DST].rank != 2) return planner.decline("batches are not supported");
    if (!problem.all_tensors([](const Tensor& tensor) { return tensor.type == dnnl_f32; }))
        return planner.decline("only f32 is supported");
    if (!std::all_of(problem.post_ops().begin(), problem.post_ops().end(), is_relu))
        return planner.decline("only ReLU can be fused");

    // Layouts that the user left open are ours to choose. The others are ours to check.
    for (const Argument& argument : problem.arguments())
        planner.choose_layout(argument.id, row_major(*argument.tensor));
    if (!problem.all_tensors(is_row_major)) return planner.decline("only row-major layouts are supported");

    const Sizes sizes{problem[DNNL_ARG_DST].dims[0], problem[DNNL_ARG_DST].dims[1],
                      problem[DNNL_ARG_SRC].dims[1]};
    const Tensor& bias = problem[DNNL_ARG_BIAS];
    if (problem.has(DNNL_ARG_BIAS) && (bias.dims[0] != 1 || bias.dims[1] != sizes.n))
        return planner.decline("the bias must be one row");

    constexpr double flops_per_second = 20e9;
    const double seconds = 2.0 * double(sizes.m) * double(sizes.n) * double(sizes.k) / flops_per_second;
    const int workers = workers_for(seconds, planner.threads());
    planner.estimate_seconds(seconds / workers);
    return std::make_unique<Matmul>(sizes, !problem.post_ops().empty(), workers);
}

} // namespace

// The core offers an implementation only problems whose features it lists: here, eltwise post-ops.
PLUGDNN_PLUGIN(plugin) { plugin.add(dnnl_matmul, "strips", plugdnn_feature_eltwise, plan_matmul); }

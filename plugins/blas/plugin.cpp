// blas: matrix products on a BLAS library, which runs them on its own threads.
#include <optional>
#include <plugdnn/sdk.hpp>
#include <plugdnn/sdk/lowering/matrix_product.hpp>

#include "library.hpp"
#include "shared_object.hpp"

namespace plugdnn::blas {
namespace {

constexpr std::array factors{scales_of(DNNL_ARG_SRC), scales_of(DNNL_ARG_WEIGHTS)};

// Zero along an axis that is broadcast.
Dim step_of(const Tensor& tensor, int axis) { return tensor.dims[axis] > 1 ? tensor.strides[axis] : 0; }

// The last axis before the matrix is BLAS's batch.
std::optional<GemmCall::Matrix> as_matrix(const std::optional<Tensor>& found) {
    if (!found || !is_strided(*found)) return std::nullopt;
    const Tensor& tensor = *found;
    for (const bool transposed : {false, true}) {
        const int outer = tensor.rank - (transposed ? 1 : 2), inner = tensor.rank - (transposed ? 2 : 1);
        const Dim length = std::max<Dim>(tensor.dims[inner], 1);
        const bool is_empty = volume(tensor) == 0;
        const Dim leading = tensor.dims[outer] > 1 && !is_empty ? tensor.strides[outer] : length;
        if ((length == 1 || is_empty || tensor.strides[inner] == 1) && leading >= length)
            return GemmCall::Matrix{nullptr, tensor.type, leading, transposed,
                                    tensor.rank > 2 ? step_of(tensor, tensor.rank - 3) : 0};
    }
    return std::nullopt;
}

// Where a tensor's part starts, for an index over the first `axes` axes of the result.
Dim offset_in(const Tensor& tensor, const Tensor& result, int axes, Dim index) {
    Dim offset = 0;
    for (int axis = axes - 1; axis >= 0; index /= result.dims[axis--])
        offset += index % result.dims[axis] * step_of(tensor, axis);
    return offset;
}

class ProductKernel final : public Kernel {
public:
    ProductKernel(const MatrixProduct& product, const GemmCall& call, const Routine& routine)
        : product_(product), call_(call), routine_(routine) {}

    void execute(const Execution& execution) const override {
        const ProblemView problem = execution.problem();
        GemmCall call = call_;
        for (const int id : factors)
            if (problem.has(id)) call.alpha *= *execution.data<float>(id);
        if (problem.has(DNNL_ARG_BIAS)) start_from_bias(execution);
        const Routine* meant = meant_routine(call);

        const Tensor& result = problem[product_.c.id];
        const int outer_axes = problem.kind() == dnnl_matmul ? result.rank - 3 : 0;
        for (Dim index = 0; index < product_.batch / call.batch; ++index) {
            const auto data = [&](int id) {
                const Tensor& tensor = problem[id];
                return execution.data(id) +
                       bytes_of(tensor.type, offset_in(tensor, result, outer_axes, index));
            };
            call.a.data = data(product_.a.id);
            call.b.data = data(product_.b.id);
            call.c.data = data(product_.c.id);
            (meant ? *meant : routine_).run(call);
        }
    }

private:
    // As frameworks do it: the product is then added.
    void start_from_bias(const Execution& execution) const {
        const Tensor& result = execution.problem()[DNNL_ARG_DST];
        for (Dim row = 0; row < product_.batch * product_.m; ++row)
            std::copy_n(
                execution.data<float>(DNNL_ARG_BIAS), product_.n,
                execution.data<float>(DNNL_ARG_DST) + offset_in(result, result, result.rank - 1, row));
    }

    MatrixProduct product_;
    GemmCall call_; // Without its data.
    Routine routine_;
};

// Null if GEMM's alpha and beta can do all that comes after the product.
const char* unsupported_step(ProblemView problem, const MatrixProduct& product) {
    for (const Argument& argument : problem.arguments()) {
        const Tensor& tensor = *argument.tensor;
        if (argument.id == DNNL_ARG_DIFF_BIAS) return "BLAS gives no gradient of a bias";
        if ((argument.id & DNNL_ARG_ATTR_SCALES) && (!is_one_of(argument.id, factors[0], factors[1]) ||
                                                     volume(tensor) != 1 || tensor.type != dnnl_f32))
            return "BLAS scales only the whole product";
    }
    const auto post_ops = problem.post_ops();
    if (post_ops.size() > 1 ||
        (!post_ops.empty() && (post_ops[0].zero_point != 0 || post_ops[0].type != dnnl_f32)))
        return "BLAS takes one plain sum as a post-op";
    if (!problem.has(DNNL_ARG_BIAS)) return nullptr;
    const Tensor& bias = problem[DNNL_ARG_BIAS];
    const bool is_row = is_strided(bias) && volume(bias) == product.n &&
                        bias.dims[bias.rank - 1] == product.n &&
                        step_of(bias, bias.rank - 1) == Dim{product.n > 1};
    return is_row && bias.type == dnnl_f32 && post_ops.empty()
               ? nullptr
               : "a bias must be one row of f32, without a sum";
}

Outcome plan(const Planner& planner) {
    const ProblemView problem = planner.problem();
    planner.choose_default_layouts();
    const MatrixProduct product(problem);
    const DataType type = problem[product.a.id].type;
    if (!is_one_of(type, dnnl_f32, dnnl_bf16, dnnl_f16) || problem[product.b.id].type != type ||
        problem[product.c.id].type != dnnl_f32)
        return planner.decline("BLAS multiplies f32, bf16 or f16 by the same type, into f32");
    if (const char* reason = unsupported_step(problem, product)) return planner.decline(reason);
    const auto a = as_matrix(product.matrix(product.a)), b = as_matrix(product.matrix(product.b)),
               c = as_matrix(product.matrix(product.c));
    if (!a || !b || !c || c->transposed) return planner.decline("unsupported layouts");

    const Tensor& result = problem[product.c.id];
    const Dim batch = problem.kind() == dnnl_matmul && result.rank > 2 ? result.dims[result.rank - 3] : 1;
    if (std::max({product.m, product.n, product.k, batch, a->leading, b->leading, c->leading, a->batch_stride,
                  b->batch_stride, c->batch_stride}) > INT32_MAX)
        return planner.decline("a size may not fit the library's integers");
    const float beta =
        problem.post_ops().empty() ? float(problem.has(DNNL_ARG_BIAS)) : problem.post_ops()[0].scale;
    const GemmCall call{product.m, product.n, product.k, 1, *a, *b, beta, *c, batch};
    try {
        const Routine routine = routine_for(call);
        planner.name_kernel(SharedObject::holding(routine.address).file_name() + ":" + routine.name);
        return std::make_unique<ProductKernel>(product, call, routine);
    } catch (const Error& error) {
        return planner.decline(error.what());
    }
}

} // namespace
} // namespace plugdnn::blas

// The library is looked for with the first problem, because a program may load its own at any time.
PLUGDNN_PLUGIN(plugin) {
    using namespace plugdnn;
    constexpr uint32_t understood =
        uint32_t{plugdnn_feature_sum} | plugdnn_feature_scales | plugdnn_feature_empty_tensors;
    for (const dnnl_primitive_kind_t kind : {dnnl_matmul, dnnl_inner_product})
        plugin.add(kind, "gemm", understood, blas::plan);
}

#include "matmul/matmul.hpp"

#include <plugdnn/sdk/parallel.hpp>
#include <plugdnn/sdk/values.hpp>

#include "gemm/gemm.hpp"
#include "matmul/operands.hpp"
#include "matmul/quantization.hpp"
#include "reorder/reorder.hpp"

namespace plugdnn::jit {
namespace {

// A tensor of the product: used where it lies, or through a copy in scratch memory.
struct Staged {
    int id = 0;
    bool dequantizes = false;
    std::optional<Reorder> reorder;
    ScratchSlot copy;

    void* data(const Execution& execution) const {
        return reorder ? execution.scratch(copy) : execution.data(id);
    }

    void copy_in(const Execution& execution) const {
        Reorder::Buffers buffers{execution.data(id), data(execution)};
        buffers[stream::from_scales] = execution.data(scales_of(id));
        buffers[stream::from_zero_points] = execution.data(zero_points_of(id));
        reorder->run(execution, buffers);
    }
};

int32_t source_zero_point(const Execution& execution) {
    constexpr int id = zero_points_of(DNNL_ARG_SRC);
    const void* value = execution.data(id);
    return value ? static_cast<int32_t>(load_value(value, execution.problem()[id].type, 0)) : 0;
}

void transpose(Matrix& matrix) { std::swap(matrix.row_stride, matrix.column_stride); }

class MatmulKernel final : public Kernel {
public:
    MatmulKernel(const Planner& planner, Target target)
        : target_(target), problem_(planner.problem()), product_(problem_) {}

    // Returns why it cannot, or null.
    const char* plan(const Planner& planner) {
        GemmProblem gemm{.m = product_.m, .n = product_.n, .k = product_.k};
        gemm.a.type = problem_[product_.a.id].type;
        gemm.b.type = problem_[product_.b.id].type;
        if (!are_product_types(gemm.a.type, gemm.b.type, problem_[product_.c.id].type))
            return "unsupported data types";
        const auto quantization = assign_quantization(problem_, gemm);
        if (!quantization) return "cannot keep integer sums exact with these zero points";
        staged_ = {{{product_.a.id, quantization->dequantizes_a},
                    {product_.b.id, quantization->dequantizes_b},
                    {product_.c.id}}};
        choose_product_layouts(planner, target_, product_);

        if (!stage(planner, Role::a, gemm.a) || !stage(planner, Role::b, gemm.b) ||
            !stage(planner, Role::c, gemm.c))
            return no_reorder;
        if (problem_.has(DNNL_ARG_DIFF_BIAS) && !plan_bias_gradient(planner, gemm))
            return "unsupported bias gradient";
        // C' = B' A' serves a transposed result, and makes a long row of a single column.
        swapped_ = gemm.c.row_stride == 1 && (gemm.c.column_stride != 1 || (gemm.n == 1 && gemm.m > 1)) &&
                   can_swap(gemm);
        if (!swapped_ && gemm.c.column_stride != 1 && !stage_copy(planner, Role::c, gemm.c))
            return no_reorder;

        auto epilogue = arrange(gemm, quantization->epilogue_parts);
        if (!epilogue) return Epilogue::unsupported;
        gemm_.emplace(target_, gemm, planner.threads(), std::move(*epilogue));
        scratch_ = planner.book_scratch(
            std::max(gemm_->scratch_bytes(), bias_gradient_ ? bias_gradient_->scratch_bytes() : 0));
        planner.estimate_seconds(gemm_->seconds() + copy_seconds_ +
                                 (bias_gradient_ ? bias_gradient_->seconds() : 0));
        return nullptr;
    }

    void prepare() override {
        gemm_->prepare();
        for (Staged& staged : staged_)
            if (staged.reorder) staged.reorder->prepare();
        if (!bias_gradient_) return;
        bias_gradient_->prepare();
        ones_.assign(product_.k, 1.f);
    }

    void execute(const Execution& execution) const override {
        const auto& [a, b, c] = staged_;
        for (const Staged* input : {&a, &b})
            if (input->reorder) input->copy_in(execution);

        GemmData data{.a = a.data(execution),
                      .b = b.data(execution),
                      .c = c.data(execution),
                      .scratch = execution.scratch(scratch_)};
        if (bias_gradient_)
            (*bias_gradient_)(execution,
                              {ones_.data(), data.a, execution.data(DNNL_ARG_DIFF_BIAS), data.scratch});
        if (problem_.has_feature(features::quantization)) {
            data.a_zero_point = source_zero_point(execution);
            data.b_scales = execution.data(scales_of(DNNL_ARG_WEIGHTS));
            data.b_zero_points = execution.data(zero_points_of(DNNL_ARG_WEIGHTS));
        }
        if (swapped_) std::swap(data.a, data.b);
        (*gemm_)(execution, data);
        if (c.reorder) (*c.reorder)(execution, data.c, execution.data(c.id));
    }

private:
    static constexpr const char* no_reorder = "no reorder reads or writes these layouts";

    MatrixProduct::Operand operand(Role role) const {
        return role == Role::a ? product_.a : role == Role::b ? product_.b : product_.c;
    }

    bool stage(const Planner& planner, Role role, Matrix& matrix) {
        if (staged_[static_cast<int>(role)].dequantizes) return stage_copy(planner, role, matrix);
        const auto tensor = product_.matrix(operand(role));
        const auto in_place = tensor ? as_matrix(*tensor, role, target_) : std::nullopt;
        matrix = in_place.value_or(matrix);
        return in_place || stage_copy(planner, role, matrix);
    }

    bool stage_copy(const Planner& planner, Role role, Matrix& matrix) {
        Staged& staged = staged_[static_cast<int>(role)];
        const Tensor& original = problem_[staged.id];
        Tensor copy = usable_layout(problem_, target_, product_, role);
        ReorderOptions options;
        if (staged.dequantizes) {
            const auto find = [&](int id) { return problem_.has(id) ? &problem_[id] : nullptr; };
            options.operands[stream::from_scales] = find(scales_of(staged.id));
            options.operands[stream::from_zero_points] = find(zero_points_of(staged.id));
            copy = with_order(with_type(copy, dnnl_f32),
                              problem_.kind() == dnnl_matmul ? row_major_order() : axis_order(copy));
        }
        staged.reorder = role == Role::c ? Reorder::plan(target_, copy, original)
                                         : Reorder::plan(target_, original, copy, options);
        if (!staged.reorder) return false;
        staged.copy = planner.book_scratch(byte_span(copy));
        copy_seconds_ +=
            staged.reorder->seconds() / workers_for(staged.reorder->seconds(), planner.threads());

        Tensor view = copy;
        if (problem_.kind() == dnnl_inner_product) {
            view = row_major({copy.dims[0], volume(shape_of(copy).subspan(1))}, copy.type);
            if (operand(role).transposed) view = swap_axes(view, 0, 1);
        }
        const auto usable = as_matrix(view, role, target_);
        matrix = usable.value_or(matrix);
        return usable.has_value();
    }

    // The sums of A's rows are a row of ones times A transposed.
    bool plan_bias_gradient(const Planner& planner, const GemmProblem& gemm) {
        const Tensor& gradient = problem_[DNNL_ARG_DIFF_BIAS];
        if (!is_row_major(gradient) || !are_product_types(dnnl_f32, gemm.a.type, gradient.type)) return false;
        GemmProblem sums{.m = 1, .n = gemm.m, .k = gemm.k, .b = gemm.a, .c = {.type = gradient.type}};
        transpose(sums.b);
        bias_gradient_.emplace(target_, sums, planner.threads());
        return true;
    }

    static bool can_swap(const GemmProblem& gemm) {
        return !gemm.is_quantized() && !gemm.b.is_packed() &&
               are_product_types(gemm.b.type, gemm.a.type, gemm.c.type);
    }

    // Gives the product its batch and its final orientation, and returns the epilogue that fits them.
    std::optional<Epilogue> arrange(GemmProblem& gemm, unsigned epilogue_parts) const {
        const Tensor& result = problem_[product_.c.id];
        const int rank = problem_.kind() == dnnl_matmul ? result.rank : 2;
        const auto epilogue = [&](uint32_t rows, uint32_t columns) {
            if (problem_.is_backward()) return std::optional(Epilogue());
            return Epilogue::of(problem_, {rows, columns}, epilogue_parts);
        };
        gemm.batch_rank = rank - 2;
        std::copy_n(result.dims, rank - 2, gemm.batch_shape.begin());
        if (swapped_) {
            std::swap(gemm.m, gemm.n);
            std::swap(gemm.a, gemm.b);
            for (Matrix* matrix : {&gemm.a, &gemm.b, &gemm.c}) transpose(*matrix);
            return epilogue(axes(rank - 1), axes(rank - 2));
        }
        // Products that share B are one taller product, if their rows follow each other.
        GemmProblem taller = gemm;
        while (taller.batch_rank > 0 && taller.m > 0 && join_last_batch_axis(taller)) {
        }
        if (taller.batch_rank < gemm.batch_rank) {
            if (auto joined = epilogue(axis_range(taller.batch_rank, rank - 1), axes(rank - 1))) {
                gemm = taller;
                return joined;
            }
        }
        return epilogue(axes(rank - 2), axes(rank - 1));
    }

    static bool join_last_batch_axis(GemmProblem& gemm) {
        const int axis = gemm.batch_rank - 1;
        if (const Dim count = gemm.batch_shape[axis]; count > 1) {
            const auto follows = [&](const Matrix& matrix) {
                return matrix.column_stride == 1 &&
                       (gemm.m == 1 || matrix.batch_strides[axis] == gemm.m * matrix.row_stride);
            };
            if (gemm.b.batch_strides[axis] != 0 || !follows(gemm.a) || !follows(gemm.c)) return false;
            for (Matrix* matrix : {&gemm.a, &gemm.c})
                matrix->row_stride = matrix->batch_strides[axis] / gemm.m;
            gemm.m *= count;
        }
        --gemm.batch_rank;
        return true;
    }

    Target target_;
    ProblemView problem_;
    MatrixProduct product_;
    std::array<Staged, 3> staged_; // by role
    double copy_seconds_ = 0;
    bool swapped_ = false;
    std::optional<Gemm> gemm_, bias_gradient_;
    std::vector<float> ones_;
    ScratchSlot scratch_;
};

} // namespace

Outcome plan_matmul(const Planner& planner, Target target) {
    auto kernel = std::make_unique<MatmulKernel>(planner, target);
    const char* reason = kernel->plan(planner);
    return reason ? planner.decline(reason) : std::move(kernel);
}

} // namespace plugdnn::jit

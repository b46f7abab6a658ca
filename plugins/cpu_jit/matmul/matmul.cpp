#include "matmul/matmul.hpp"

#include <plugdnn/sdk/values.hpp>

#include "compose/restaging.hpp"
#include "gemm/gemm.hpp"
#include "matmul/operands.hpp"
#include "matmul/quantization.hpp"

namespace plugdnn::jit {
namespace {

void transpose(Matrix& matrix) { std::swap(matrix.row_stride, matrix.column_stride); }

bool can_swap(const GemmProblem& gemm) {
    return !gemm.is_quantized() && !gemm.b.is_packed() && bit_width(gemm.b.type) >= 8 &&
           are_product_types(gemm.b.type, gemm.a.type, gemm.c.type);
}

// C' = B' A' serves a transposed result, and makes a long row of a single column.
bool is_better_swapped(const GemmProblem& gemm) {
    return gemm.c.row_stride == 1 && (gemm.c.column_stride != 1 || (gemm.n == 1 && gemm.m > 1)) &&
           can_swap(gemm);
}

// It also reads transposed weights in place, and transposes A and C instead, which may be far smaller.
// But only B is widened fast.
bool may_pay_to_swap(const GemmProblem& gemm) {
    return gemm.b.column_stride != 1 && bit_width(gemm.b.type) >= bit_width(gemm.a.type) &&
           gemm.n * gemm.k >= 64 * 64 && gemm.m < gemm.n && can_swap(gemm);
}

// Products that share B are one taller product, if their rows follow each other.
bool join_last_batch_axis(GemmProblem& gemm) {
    if (gemm.batch_rank == 0 || gemm.m == 0) return false;
    const int axis = gemm.batch_rank - 1;
    if (const Dim count = gemm.batch_shape[axis]; count != 1) {
        const auto follows = [&](const Matrix& matrix) {
            return matrix.column_stride == 1 &&
                   (gemm.m == 1 || matrix.batch_strides[axis] == gemm.m * matrix.row_stride);
        };
        if (gemm.b.batch_strides[axis] != 0 || !follows(gemm.a) || !follows(gemm.c)) return false;
        for (Matrix* matrix : {&gemm.a, &gemm.c}) matrix->row_stride = matrix->batch_strides[axis] / gemm.m;
        gemm.m *= count;
    }
    --gemm.batch_rank;
    return true;
}

// Finds the matrices of the product, and has those tensors copied that are of no use where they lie.
bool find_matrices(Restaging& restaging, const Machine& machine, const InputQuantization& quantization,
                   GemmProblem& gemm) {
    const auto find = [&](Role role, Matrix& matrix) {
        const MatrixProduct product(restaging.problem());
        const auto tensor = product.matrix(operand_of(product, role));
        const auto found = tensor ? as_matrix(*tensor, role, machine) : std::nullopt;
        matrix = found.value_or(matrix);
        return found && (role != Role::c || matrix.column_stride == 1 || is_better_swapped(gemm));
    };
    const auto find_or_copy = [&](Role role, Matrix& matrix, bool dequantizes) {
        if (!dequantizes && find(role, matrix)) return true;
        const MatrixProduct product(restaging.problem());
        restaging.require(operand_of(product, role).id,
                          usable_layout(restaging.problem(), machine, product, role,
                                        dequantizes ? matrix.type : dnnl_data_type_undef),
                          dequantizes);
        return find(role, matrix);
    };
    return find_or_copy(Role::a, gemm.a, quantization.dequantizes_a) &&
           find_or_copy(Role::b, gemm.b, quantization.dequantizes_b) && find_or_copy(Role::c, gemm.c, false);
}

// A product with its batch and in its final orientation.
struct Arrangement {
    Gemm gemm;
    bool swapped;
};

// Empty if the epilogue does not fit.
std::optional<Arrangement> arrange(const Machine& machine, ProblemView problem, GemmProblem gemm,
                                   bool swapped, unsigned epilogue_parts) {
    const int rank = problem.kind() == dnnl_matmul ? problem[DNNL_ARG_DST].rank : 2;
    const auto epilogue_of = [&](const GemmProblem& product) {
        EpilogueAxes along{axis_range(product.batch_rank, rank - 1), axes(rank - 1)};
        if (swapped) std::swap(along.rows, along.columns);
        return problem.is_backward() ? Epilogue() : Epilogue::of(problem, along, epilogue_parts);
    };
    gemm.batch_rank = rank - 2;
    std::copy_n(problem[DNNL_ARG_DST].dims, rank - 2, gemm.batch_shape.begin());
    GemmProblem taller = gemm;
    while (join_last_batch_axis(taller)) continue;
    std::optional<Epilogue> epilogue = epilogue_of(taller);
    if (epilogue) {
        gemm = taller;
    } else if (epilogue = epilogue_of(gemm); !epilogue) {
        return std::nullopt;
    }
    if (swapped) {
        std::swap(gemm.m, gemm.n);
        std::swap(gemm.a, gemm.b);
        for (Matrix* matrix : {&gemm.a, &gemm.b, &gemm.c}) transpose(*matrix);
    }
    return Arrangement{Gemm(machine, gemm, std::move(*epilogue)), swapped};
}

// An inner product's bias gradient, the sums of A's rows, is a row of ones times A transposed.
GemmProblem sums_of_rows(const GemmProblem& gemm, DataType type) {
    GemmProblem sums{.m = 1, .n = gemm.m, .k = gemm.k, .b = gemm.a, .c = {.type = type}};
    transpose(sums.b);
    return sums;
}

class MatmulKernel final : public Kernel {
public:
    MatmulKernel(const Planner& planner, const Machine& machine, const GemmProblem& gemm,
                 Arrangement arrangement, const std::optional<GemmProblem>& bias_gradient)
        : gemm_(std::move(arrangement.gemm)), depth_(gemm.k), quantized_(gemm.is_quantized()) {
        const MatrixProduct product(planner.problem());
        a_ = arrangement.swapped ? product.b.id : product.a.id;
        b_ = arrangement.swapped ? product.a.id : product.b.id;
        c_ = product.c.id;
        gradient_ = product.a.id;
        if (bias_gradient) bias_gradient_ = std::make_unique<Gemm>(machine, *bias_gradient);
        scratch_ = planner.book_scratch(
            std::max(gemm_.scratch_bytes(), bias_gradient_ ? bias_gradient_->scratch_bytes() : 0));
    }

    double seconds() const { return gemm_.seconds() + (bias_gradient_ ? bias_gradient_->seconds() : 0); }

    void prepare() override {
        gemm_.prepare();
        if (!bias_gradient_) return;
        bias_gradient_->prepare();
        ones_.assign(depth_, 1.f);
    }

    void execute(const Execution& execution) const override {
        GemmData data{execution.data(a_), execution.data(b_), execution.data(c_),
                      execution.scratch(scratch_)};
        if (quantized_) {
            constexpr int zero_point = zero_points_of(DNNL_ARG_SRC);
            if (const void* value = execution.data(zero_point))
                data.a_zero_point =
                    static_cast<int32_t>(load_value(value, execution.problem()[zero_point].type, 0));
            data.a_scales = execution.data(scales_of(DNNL_ARG_SRC));
            data.b_scales = execution.data(scales_of(DNNL_ARG_WEIGHTS));
            data.b_zero_points = execution.data(zero_points_of(DNNL_ARG_WEIGHTS));
        }
        gemm_(execution, data);
        if (bias_gradient_)
            (*bias_gradient_)(execution, {ones_.data(), execution.data(gradient_),
                                          execution.data(DNNL_ARG_DIFF_BIAS), data.scratch});
    }

private:
    Gemm gemm_;
    int a_, b_, c_; // arguments
    Dim depth_;
    bool quantized_;
    ScratchSlot scratch_;

    std::unique_ptr<Gemm> bias_gradient_;
    int gradient_; // the argument that it sums
    std::vector<float> ones_;
};

Outcome plan_product(const Planner& planner, const Machine& machine) {
    const ProblemView problem = planner.problem();
    const MatrixProduct product(problem);
    GemmProblem gemm{.m = product.m, .n = product.n, .k = product.k};
    gemm.a.type = problem[product.a.id].type;
    gemm.b.type = problem[product.b.id].type;
    const Tensor& diff_bias = problem[DNNL_ARG_DIFF_BIAS];
    if (!are_product_types(gemm.a.type, gemm.b.type, problem[product.c.id].type) ||
        (diff_bias.rank > 0 && !are_product_types(dnnl_f32, gemm.a.type, diff_bias.type)))
        return planner.decline("unsupported data types");
    const auto quantization = assign_quantization(machine, problem, gemm);
    if (!quantization) return planner.decline("cannot keep integer sums exact with these zero points");

    choose_product_layouts(planner, machine, product);
    Restaging restaging(planner, machine);
    if (!find_matrices(restaging, machine, *quantization, gemm))
        return planner.decline("unsupported layouts");
    for (const Argument& argument : problem.arguments()) {
        const bool is_operand =
            argument.id >= DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE || argument.id == DNNL_ARG_BIAS;
        if ((is_operand && argument.tensor->block_count > 0) || argument.id == DNNL_ARG_DIFF_BIAS)
            restaging.require(argument.id, row_major(*argument.tensor));
    }

    const auto bias_gradient =
        diff_bias.rank > 0 ? std::optional(sums_of_rows(gemm, diff_bias.type)) : std::nullopt;
    const auto arranged = [&](bool swapped) {
        return arrange(machine, restaging.problem(), gemm, swapped, quantization->epilogue_parts);
    };
    auto best = arranged(is_better_swapped(gemm));
    if (!best) return planner.decline(Epilogue::unsupported);
    if (!best->swapped && may_pay_to_swap(gemm))
        if (auto other = arranged(true); other && other->gemm.seconds() < best->gemm.seconds())
            best = std::move(other);
    auto kernel = std::make_unique<MatmulKernel>(planner, machine, gemm, std::move(*best), bias_gradient);
    planner.estimate_seconds(kernel->seconds() + restaging.seconds());
    return restaging.around(std::move(kernel));
}

// Scales and zero points that a block of columns shares are first copied for each column. Four-bit data can
// be read in place or rearranged only from the start of a byte, so it may have to be widened to bytes.
Outcome plan_simplified(const Planner& planner, const Machine& machine, bool widens) {
    const ProblemView problem = planner.problem();
    const Tensor& weights = problem[DNNL_ARG_WEIGHTS];
    const auto is_in_blocks = [&](const Tensor& values) {
        const Dim count = shape_of(values).back(), columns = shape_of(weights).back();
        constexpr Dim least_group = 8;
        return problem.kind() == dnnl_matmul && count > 1 && count < columns &&
               volume(values) / count * columns * least_group <= volume(weights);
    };
    return plan_on_copies(planner, machine, plan_product, [&](Restaging& copies) {
        for (const auto& [id, access, tensor] : problem.arguments()) {
            const bool quantizes_weights =
                is_one_of(id, scales_of(DNNL_ARG_WEIGHTS), zero_points_of(DNNL_ARG_WEIGHTS));
            if (bit_width(tensor->type) == 4) {
                if (widens && access == plugdnn_read && !is_any(*tensor))
                    copies.require(id, with_type(*tensor, is_integer(tensor->type) ? dnnl_s8 : dnnl_f8_e4m3));
            } else if (quantizes_weights && is_in_blocks(*tensor) && volume(*tensor) > 0) {
                copies.spread(id, shape_of(weights).back(), tensor->type);
            }
        }
    });
}

} // namespace

Outcome plan_matmul(const Planner& planner, const Machine& machine) {
    Outcome kernel = plan_simplified(planner, machine, false);
    return kernel ? std::move(kernel) : plan_simplified(planner, machine, true);
}

} // namespace plugdnn::jit

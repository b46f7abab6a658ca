// The product driver on random shapes, types and layouts, cut for any number of threads. The data are small
// integers, so every result is exact.

#include "gemm/gemm.hpp"

#include <gtest/gtest.h>

#include <plugdnn/sdk/values.hpp>

#include "harness/random.hpp"
#include "jit_gemm/support.hpp"

namespace plugdnn::jit {
namespace {

harness::Random random_numbers(1, 0);
Dim between(Dim low, Dim high) { return random_numbers.between(low, high); }
bool one_in(int count) { return between(1, count) == 1; }

// Random values, and the same in a matrix's memory.
class Filled {
public:
    Filled(const Matrix& matrix, Dim rows, Dim columns, int limit = 127)
        : matrix_(matrix), columns_(columns), memory_(bytes_of(matrix.type, span(rows, columns))) {
        const bool is_unsigned = is_one_of(matrix.type, dnnl_u8, dnnl_u4);
        limit = std::min(limit, bit_width(matrix.type) == 4 ? 7 : 127);
        for (Dim i = 0; i < rows * columns; ++i) {
            values_.push_back(int(between(-limit - 1, limit)) + (is_unsigned ? limit + 1 : 0));
            store_value(memory_.data(), matrix.type, offset(i / columns, i % columns), values_.back());
        }
    }

    std::byte* data() const { return memory_.data(); }
    const int* row(Dim index) const { return values_.data() + index * columns_; }
    double stored(Dim row, Dim column) const { return load_value(data(), matrix_.type, offset(row, column)); }

private:
    Dim offset(Dim row, Dim column) const {
        if (!matrix_.is_packed()) return row * matrix_.row_stride + column * matrix_.column_stride;
        const Dim group = matrix_.grouped ? 32 / bit_width(matrix_.type) : 1, width = matrix_.panel_width;
        return column / width * matrix_.panel_stride + (row / group * width + column % width) * group +
               row % group;
    }

    Dim span(Dim rows, Dim columns) const {
        if (matrix_.is_packed()) return ceil_div(columns, matrix_.panel_width) * matrix_.panel_stride;
        return rows * columns == 0 ? 0 : offset(rows - 1, columns - 1) + 1;
    }

    Matrix matrix_;
    Dim columns_;
    GuardedBuffer memory_;
    std::vector<int> values_;
};

Matrix strided(DataType type, Dim rows, Dim columns, bool transposed) {
    const bool far_apart = (transposed ? columns : rows) <= 8 && one_in(8);
    const Dim stride =
        round_up((transposed ? rows : columns) + between(1, 3), 2) + (far_apart ? Dim{1} << 32 : 0);
    return {.type = type, .row_stride = transposed ? 1 : stride, .column_stride = transposed ? stride : 1};
}

GemmProblem random_problem(const Machine& machine, Dim scale = 1) {
    static constexpr std::pair<DataType, DataType> types[] = {
        {dnnl_f32, dnnl_f32},         {dnnl_f32, dnnl_f32},     {dnnl_bf16, dnnl_bf16},
        {dnnl_f16, dnnl_f16},         {dnnl_u8, dnnl_s8},       {dnnl_s8, dnnl_s8},
        {dnnl_s8, dnnl_u8},           {dnnl_u8, dnnl_u8},       {dnnl_f32, dnnl_s8},
        {dnnl_bf16, dnnl_u4},         {dnnl_f32, dnnl_s4},      {dnnl_s8, dnnl_s4},
        {dnnl_f32, dnnl_bf16},        {dnnl_bf16, dnnl_s4},     {dnnl_bf16, dnnl_s8},
        {dnnl_u8, dnnl_s4},           {dnnl_s8, dnnl_u4},       {dnnl_bf16, dnnl_f8_e4m3},
        {dnnl_f8_e4m3, dnnl_f8_e5m2}, {dnnl_f32, dnnl_f8_e4m3}, {dnnl_bf16, dnnl_f4_e2m1}};
    const auto [a, b] = types[between(0, std::size(types) - 1)];
    const auto size = [&](Dim large) {
        return between(1, one_in(3) ? 4 : one_in(3) ? large : 40) * (one_in(3) ? 1 : scale);
    };
    GemmProblem problem{.m = size(150), .n = size(300), .k = one_in(20) ? 0 : size(5000)};
    problem.k = scale > 1 ? problem.k : std::min(problem.k, 1000000 / (problem.m * problem.n));
    if (bit_width(b) <= 8 && problem.k > 0 && one_in(2)) {
        const Dim depth = one_in(2) ? 8 * between(1, 4) : 0;
        problem.k = round_up(problem.k, std::max<Dim>(2 * depth, 1));
        if (depth > 0) problem.b_scales = {{dnnl_f16, one_in(2)}, depth};
        if (is_integer(b) && one_in(2)) problem.b_zero_points = {{dnnl_s8, one_in(2)}, between(0, 2) * depth};
        if (problem.can_sum_groups_as_integers(machine) && one_in(2))
            problem.a_scales = {{dnnl_bf16}, between(1, 2) * depth};
    }
    problem.a = strided(a, problem.m, problem.k, one_in(4));
    const BLayout layout = bit_width(b) == 8 && one_in(2) ? BLayout::grouped : best_b_layout(a, b);
    problem.b = one_in(3) ? packed_matrix(b, problem.k, best_panel_width(machine, problem.n),
                                          depth_group(b, is_integer(a) ? best_b_layout(a, b) : layout))
                          : strided(b, problem.k, problem.n, one_in(2));
    problem.a_zero_point =
        (problem.sums_integers() || problem.can_sum_groups_as_integers(machine)) && one_in(3);
    problem.may_round_to_bf16 = one_in(2);
    problem.may_round_scaled_b = one_in(2);
    problem.c = strided(one_in(4) ? dnnl_bf16 : problem.sum_type(), problem.m, problem.n, one_in(4));
    problem.accumulates = problem.c.type != dnnl_bf16 && !problem.transposes_c() && one_in(3);
    return problem;
}

void check(const Machine& machine, const GemmProblem& problem, int threads) {
    SCOPED_TRACE(testing::Message() << int(machine.lanes) << " lanes: " << problem.m << "x" << problem.n
                                    << "x" << problem.k << ", types " << problem.a.type << ":"
                                    << problem.b.type);
    static plugdnn_host one_after_another{.parallel = [](const plugdnn_execution*, int32_t workers,
                                                         void (*task)(void*, int32_t), void* context) {
        while (workers-- > 0) task(context, workers);
    }};
    detail::host_table = &one_after_another;
    const auto [m, n, k] = std::tuple(problem.m, problem.n, problem.k);
    const int limit = problem.sums_integers() ? 127 : 3;
    const Filled a(problem.a, m, k, limit), b(problem.b, k, n, limit), c(problem.c, m, n);
    const auto group_values = [&](const GemmProblem::Quantization& kind) {
        const Dim columns = kind.per_column ? n : 1;
        return Filled({kind ? kind.type : dnnl_f32, columns}, kind.depth ? k / kind.depth : 1, columns, 3);
    };
    const Filled scales = group_values(problem.b_scales), zero_points = group_values(problem.b_zero_points);
    const Dim a_groups = problem.a_scales ? k / problem.a_scales.depth : 1;
    const Filled a_scales({dnnl_bf16, a_groups}, m, a_groups, 1);
    const int a_zero_point = problem.a_zero_point ? int(between(-9, 9)) : 0;

    Gemm gemm(machine.with_cores(threads), problem);
    gemm.prepare();
    const GuardedBuffer scratch(Dim(gemm.scratch_bytes()));
    const plugdnn_problem no_arguments{};
    const plugdnn_execution call{.threads = threads};
    gemm(Execution(no_arguments, call), {a.data(), b.data(), c.data(), scratch.data(), a_zero_point,
                                         scales.data(), zero_points.data(), a_scales.data()});

    const auto value = [](const Filled& values, const GemmProblem::Quantization& kind, Dim depth, Dim column,
                          int otherwise) {
        return kind ? values.row(kind.depth ? depth / kind.depth : 0)[kind.per_column ? column : 0]
                    : otherwise;
    };
    std::vector<int> weights(k);
    const Dim column_step = 1 + m * n * k / 4'000'000; // A large product is sampled.
    for (Dim column = n - 1; column >= 0; column -= column_step) {
        for (Dim i = 0; i < k; ++i)
            weights[i] = (b.row(i)[column] - value(zero_points, problem.b_zero_points, i, column, 0)) *
                         value(scales, problem.b_scales, i, column, 1);
        for (Dim row = 0; row < m; ++row) {
            Dim sum = problem.accumulates ? c.row(row)[column] : 0;
            const int *x = a.row(row), *w = weights.data();
            for (Dim group = 0; group < a_groups; ++group) {
                const int scale = problem.a_scales ? a_scales.row(row)[group] : 1;
                for (const int* end = x + k / a_groups; x != end;)
                    sum += (*x++ - a_zero_point) * *w++ * scale;
            }
            uint32_t rounded = 0;
            store_value(&rounded, problem.c.type, 0, problem.c.type == dnnl_s32 ? double(sum) : float(sum));
            ASSERT_EQ(c.stored(row, column), load_value(&rounded, problem.c.type, 0))
                << "at " << row << ", " << column;
        }
    }
}

TEST(Gemm, MatchesItsDefinition) {
    for (const Machine& machine : runnable_machines())
        for (int index = 0; index < 500 && !HasFailure(); ++index)
            check(machine, random_problem(machine), int(between(1, 9)));
}

// With tiny caches, small products take the paths of huge ones.
TEST(Gemm, MatchesItsDefinitionBeyondTheCaches) {
    for (Machine machine : runnable_machines()) {
        for (int index = 0; index < 250 && !HasFailure(); ++index) {
            machine.caches = {1 << 10, 4 << between(10, 12), 4 << between(13, 17)};
            check(machine, random_problem(machine), int(between(1, 9)));
        }
    }
}

// These fetch ahead, and have threads that share the depth.
TEST(Gemm, MergesThePartsOfALongDepth) {
    const auto product = [](DataType type, Dim m, Dim n, Dim k, bool transposed_b) {
        const Matrix b{type, transposed_b ? 1 : n, transposed_b ? k : 1};
        return GemmProblem{m, n, k, {type, k}, b, {dnnl_f32, n}};
    };
    for (const Machine& machine : runnable_machines()) {
        check(machine, product(dnnl_f32, 256, 64, 2048, true), 2);
        check(machine, product(dnnl_f32, 64, 256, 4096, false), 8);
        check(machine, product(dnnl_bf16, 128, 32, 8192, false), 2);
    }
}

// Fetching ahead takes registers.
TEST(Gemm, GeneratesCodeForProductsBeyondTheCaches) {
    for (const Machine& machine : runnable_machines()) {
        for (int index = 0; index < 500; ++index) {
            const GemmProblem problem = random_problem(machine, 256);
            EXPECT_NO_THROW(Gemm(machine.with_cores(int(between(1, 9))), problem).prepare())
                << problem.m << "x" << problem.n << "x" << problem.k;
        }
    }
}

TEST(Gemm, MatchesItsDefinitionOnAmx) {
    auto machine = amx_machine();
    if (!machine) GTEST_SKIP() << "needs AMX";
    machine->bf16_dots = false; // as on every processor that has it
    const Matrix square{.type = dnnl_bf16, .row_stride = 256};
    EXPECT_TRUE(choose_blocking(*machine, {256, 256, 256, square, square, square}).tile.amx());
    for (int checked = 0; checked < 300 && !HasFailure();) {
        const GemmProblem problem = random_problem(*machine);
        const int threads = int(between(1, 9));
        if (!choose_blocking(machine->with_cores(threads), problem).tile.amx()) continue;
        check(*machine, problem, threads);
        ++checked;
    }
}

} // namespace
} // namespace plugdnn::jit

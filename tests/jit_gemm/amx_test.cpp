// What is particular to AMX: the thread's state, the padding of depth, and the ukernel's unpadded B.

#include <gtest/gtest.h>

#include <cmath>
#include <oneapi/dnnl/dnnl.hpp>
#include <oneapi/dnnl/dnnl_ukernel.hpp>
#include <plugdnn/sdk/values.hpp>

#include "jit_gemm/support.hpp"

namespace plugdnn::jit {
namespace {

// Two products of bf16 ones, but for an infinity at the end of A's first row and of B's first column.
std::vector<float> multiply_ones(Dim m, Dim n, Dim k) {
    const Dim pairs = ceil_div(k, 2);
    const GuardedBuffer a(m * k * 2), b(pairs * n * 4);
    for (Dim i = 0; i < m * k; ++i) store_value(a.data(), dnnl_bf16, i, i == k - 1 ? INFINITY : 1);
    for (Dim i = 0; i < k * n; ++i)
        store_value(b.data(), dnnl_bf16, (i / n / 2 * n + i % n) * 2 + i / n % 2,
                    i == (k - 1) * n ? INFINITY : 1);

    using Type = dnnl::memory::data_type;
    dnnl::ukernel::brgemm product(m, n, k, 2, k, n, n, Type::bf16, Type::bf16, Type::f32);
    product.finalize();
    product.generate();
    std::vector<float> c(m * n);
    product.execute(a.data(), b.data(), {{0, 0}, {0, 0}}, c.data(), nullptr);
    return c;
}

class Amx : public testing::Test {
    void SetUp() override {
        if (!amx_machine()) GTEST_SKIP() << "needs AMX";
    }
};

TEST_F(Amx, PadsWithoutMakingNanOrReadingBeyondItsOperands) {
    for (const auto [m, n, k] : {std::array<Dim, 3>{35, 45, 67}, {17, 50, 94}, {64, 9, 31}, {49, 33, 48}}) {
        const std::vector<float> c = multiply_ones(m, n, k);
        for (Dim i = 0; i < m * n; ++i)
            ASSERT_EQ(c[i], i < n || i % n == 0 ? INFINITY : float(2 * k))
                << m << "x" << n << "x" << k << " at " << i;
    }
}

void multiply_as_primitive() {
    const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
    const dnnl::memory::desc square({64, 64}, dnnl::memory::data_type::bf16, dnnl::memory::format_tag::ab);
    const dnnl::memory input(square, engine), output(square, engine);
    dnnl::matmul(dnnl::matmul::primitive_desc(engine, square, square, square))
        .execute(dnnl::stream(engine),
                 {{DNNL_ARG_SRC, input}, {DNNL_ARG_WEIGHTS, input}, {DNNL_ARG_DST, output}});
}

TEST_F(Amx, FreesTheRegisters) {
    multiply_ones(64, 64, 64);
    EXPECT_NE(present_amx_shapes(), AmxShapes{});
    dnnl::ukernel::brgemm::release_hw_context();
    EXPECT_EQ(present_amx_shapes(), AmxShapes{});
    multiply_as_primitive();
    EXPECT_EQ(present_amx_shapes(), AmxShapes{});
}

TEST_F(Amx, KeepsTheApplicationsShapes) {
    const AmxScope scope(true);
    AmxShapes own{1};
    own[16] = 8; // the first register's width and height
    own[48] = 3;
    asm volatile("ldtilecfg %0" : : "m"(own));
    multiply_ones(64, 64, 64);
    multiply_as_primitive();
    EXPECT_EQ(present_amx_shapes(), own);
}

} // namespace
} // namespace plugdnn::jit

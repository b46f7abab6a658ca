// What is particular to AMX: the thread's state, the padding of depth, and the ukernel's unpadded B.

#include <gtest/gtest.h>

#include <cmath>
#include <oneapi/dnnl/dnnl_ukernel.hpp>
#include <plugdnn/sdk/values.hpp>

#include "jit_gemm/support.hpp"

namespace plugdnn::jit {
namespace {

using Shapes = std::array<uint8_t, 64>;

Shapes present_shapes() {
    Shapes shapes;
    asm volatile("sttilecfg %0" : "=m"(shapes));
    return shapes;
}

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
        if (!amx_target()) GTEST_SKIP() << "needs AMX";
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

TEST_F(Amx, LeavesTheThreadsStateAsItWas) {
    multiply_ones(64, 64, 64);
    EXPECT_EQ(present_shapes(), Shapes{});

    const AmxScope scope(true);
    Shapes own{1};
    own[16] = 8; // the first register's width and height
    own[48] = 3;
    asm volatile("ldtilecfg %0" : : "m"(own));
    multiply_ones(64, 64, 64);
    EXPECT_EQ(present_shapes(), own);
}

} // namespace
} // namespace plugdnn::jit

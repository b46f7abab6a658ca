// The BLAS-style calls, the thread pool interop and the ukernels, against plain loops.
#include <plugdnn/plugdnn.h>
#include <cmath>
#include <oneapi/dnnl/dnnl_threadpool.hpp>
#include <oneapi/dnnl/dnnl_ukernel.hpp>
#include <thread>
#include <utility>

#include "expectations.hpp"

using namespace dnnl;
using Dim = memory::dim;

namespace {

// A matrix whose stored rows have a gap of two after them.
template <class Element>
struct Matrix {
    Matrix(Dim height, Dim width, char order = 'N', int period = 7)
        : transposition(order),
          rows(height),
          columns(width),
          leading((order == 'T' ? height : width) + 2),
          values(pattern<Element>((order == 'T' ? width : height) * leading, period)) {}
    Element& at(Dim row, Dim column) {
        return values[transposition == 'T' ? column * leading + row : row * leading + column];
    }

    char transposition;
    Dim rows, columns, leading;
    std::vector<Element> values;
};

// `c`, with each element replaced by `finish(row, column, its element of (a - a_offset)(b - b_offset),
// itself)`.
template <class A, class B, class C, class Finish>
std::vector<C> expected(Matrix<A> a, Matrix<B> b, Matrix<C> c, Finish finish, int a_offset = 0,
                        int b_offset = 0) {
    for (Dim row = 0; row < c.rows; ++row) {
        for (Dim column = 0; column < c.columns; ++column) {
            double sum = 0;
            for (Dim k = 0; k < a.columns; ++k)
                sum += (double(a.at(row, k)) - a_offset) * (double(b.at(k, column)) - b_offset);
            c.at(row, column) = C(finish(row, column, sum, c.at(row, column)));
        }
    }
    return c.values;
}

template <class Element>
std::vector<Element> converted(const std::vector<float>& values, Type type) {
    const Dims shape{Dim(values.size())};
    return reordered<Element>(values, plain(shape), plain(shape, type));
}

TEST(Gemm, FloatsInEveryTransposition) {
    for (const std::string_view order : {"NN", "NT", "TN", "TT"}) {
        for (const auto& [alpha, beta] : {std::pair{1.F, 0.F}, {2.F, 1.F}, {-0.5F, 3.F}, {0.F, 2.F}}) {
            Matrix<float> a(5, 19, order[0]), b(19, 37, order[1], 11), c(5, 37), from_bf16 = c;
            const auto right =
                expected(a, b, c, [alpha = alpha, beta = beta](Dim, Dim, double sum, float old) {
                    return alpha * sum + beta * old;
                });
            ASSERT_EQ(sgemm(order[0], order[1], 5, 37, 19, alpha, a.values.data(), a.leading, b.values.data(),
                            b.leading, beta, c.values.data(), c.leading),
                      status::success);
            EXPECT_EQ(c.values, right) << order << " " << alpha;
            dnnl_gemm_bf16bf16f32(order[0], order[1], 5, 37, 19, alpha,
                                  converted<uint16_t>(a.values, Type::bf16).data(), a.leading,
                                  converted<uint16_t>(b.values, Type::bf16).data(), b.leading, beta,
                                  from_bf16.values.data(), c.leading);
            EXPECT_EQ(from_bf16.values, right) << order << " " << alpha;
        }
    }
}

TEST(Gemm, ZeroFactorsReadNothingAndEmptySumsAreZero) {
    const float nan = NAN, two = 2;
    float c = nan;
    sgemm('N', 'N', 1, 1, 1, 1, &two, 1, &two, 1, 0, &c, 1);
    EXPECT_EQ(c, 4);
    sgemm('N', 'N', 1, 1, 1, 0, &nan, 1, &nan, 1, 0.5F, &c, 1);
    EXPECT_EQ(c, 2);
    sgemm('N', 'N', 1, 1, 0, 1, nullptr, 1, nullptr, 1, 0, &c, 1);
    EXPECT_EQ(c, 0);
    EXPECT_EQ(sgemm('N', 'N', 0, 1, 1, 1, nullptr, 1, &two, 1, 0, nullptr, 1), status::success);
}

TEST(Gemm, MistakesAreInvalid) {
    std::array<float, 4> data{};
    const auto multiply = [&](char order, Dim m, const float* a, Dim lda) {
        error::wrap_c_api(dnnl_sgemm(order, 'N', m, 2, 2, 1, a, lda, data.data(), 2, 0, data.data(), 2),
                          "sgemm");
    };
    EXPECT_INVALID("transa", multiply('X', 2, data.data(), 2));
    EXPECT_INVALID("negative", multiply('N', -2, data.data(), 2));
    EXPECT_INVALID("lda is 1", multiply('N', 2, data.data(), 1));
    EXPECT_INVALID("null", multiply('N', 2, nullptr, 2));
}

TEST(Gemm, IntegersWithEveryKindOfOffset) {
    const auto offsets = pattern<int32_t>(21, 101);
    for (const char kind : {'F', 'C', 'R'}) {
        for (const float beta : {0.F, 1.F, 2.F}) {
            Matrix<int8_t> a(6, 33, 'T', 251), b(33, 21, 'N', 253);
            Matrix<int32_t> c(6, 21);
            const auto finish = [&](Dim row, Dim column, double sum, int32_t old) {
                return sum + beta * double(old) + offsets[row * int(kind == 'C') + column * int(kind == 'R')];
            };
            const auto right = expected(a, b, c, finish, -3, 5);
            ASSERT_EQ(
                gemm_s8s8s32('T', 'N', kind, 6, 21, 33, 1, a.values.data(), a.leading, -3, b.values.data(),
                             b.leading, 5, beta, c.values.data(), c.leading, offsets.data()),
                status::success);
            EXPECT_EQ(c.values, right) << kind;
        }
    }
}

TEST(Gemm, IntegersAreExactBeyondWhatAFloatHolds) {
    constexpr Dim depth = 2001;
    const std::vector<uint8_t> a(depth, 255);
    const std::vector<int8_t> b(depth, 127);
    const int32_t offset = 0, odd = 100000001;
    int32_t c = 0;
    gemm_u8s8s32('N', 'N', 'F', 1, 1, depth, 1, a.data(), depth, 2, b.data(), 1, -2, 0, &c, 1, &offset);
    EXPECT_EQ(c, depth * 253 * 129);
    int32_t shifted = 0;
    gemm_u8s8s32('N', 'N', 'R', 1, 1, depth, 1, a.data(), depth, 2, b.data(), 1, -2, 0, &shifted, 1, &odd);
    EXPECT_EQ(shifted, c + odd);
    gemm_u8s8s32('N', 'N', 'F', 1, 1, depth, 2, a.data(), depth, 0, b.data(), 1, 0, 1, &c, 1, &offset);
    EXPECT_EQ(c, depth * 253 * 129 + 2 * depth * 255 * 127);
    gemm_u8s8s32('N', 'N', 'F', 1, 1, depth, 1000, a.data(), depth, 0, b.data(), 1, 0, 0, &c, 1, &offset);
    EXPECT_EQ(c, INT32_MAX);
    c = -odd;
    gemm_u8s8s32('N', 'N', 'F', 1, 1, depth, 1, a.data(), depth, 0, b.data(), 1, 0, 1, &c, 1, &offset);
    EXPECT_EQ(c, depth * 255 * 127 - odd);
    const int32_t largest = INT32_MAX;
    c = -largest;
    gemm_u8s8s32('N', 'N', 'F', 1, 1, depth, 1, a.data(), depth, 0, b.data(), 1, 0, 1, &c, 1, &largest);
    EXPECT_EQ(c, depth * 255 * 127);
}

TEST(Gemm, ScalesManyIntegers) {
    Matrix<uint8_t> a(90, 70);
    Matrix<int8_t> b(70, 101, 'T', 253);
    Matrix<int32_t> c(90, 101);
    const auto offsets = pattern<int32_t>(101, 101);
    const auto finish = [&](Dim, Dim column, double sum, int32_t old) {
        return std::nearbyint(0.25 * sum - 0.5 * old + offsets[column]);
    };
    const auto right = expected(a, b, c, finish, 3, -7);
    gemm_u8s8s32('N', 'T', 'R', 90, 101, 70, 0.25F, a.values.data(), a.leading, 3, b.values.data(), b.leading,
                 -7, -0.5F, c.values.data(), c.leading, offsets.data());
    EXPECT_TRUE(c.values == right);
}

// Starts a thread for each piece, and if it is asynchronous does not wait for them.
class Pool : public threadpool_interop::threadpool_iface {
public:
    explicit Pool(bool asynchronous) : asynchronous_(asynchronous) {}
    int get_num_threads() const override { return 3; }
    bool get_in_parallel() const override { return std::this_thread::get_id() != owner_; }
    uint64_t get_flags() const override { return asynchronous_ ? ASYNCHRONOUS : 0; }
    void wait() override { threads_.clear(); }
    void parallel_for(int count, const std::function<void(int, int)>& body) override {
        ++uses;
        for (int piece = 0; piece < count; ++piece) threads_.emplace_back(body, piece, count);
        if (!asynchronous_) wait();
    }

    int uses = 0;

private:
    bool asynchronous_;
    std::thread::id owner_ = std::this_thread::get_id();
    std::vector<std::jthread> threads_;
};

TEST(Threadpool, RunsGemmsAndPrimitives) {
    constexpr Dim size = 384;
    std::vector<float> ones(size * size, 1);
    const std::vector<float> right(ones.size(), size);
    for (const bool asynchronous : {false, true}) {
        Pool pool(asynchronous);
        std::vector<float> c(ones.size());
        threadpool_interop::sgemm('N', 'N', size, size, size, 1, ones.data(), size, ones.data(), size, 0,
                                  c.data(), size, &pool);
        EXPECT_TRUE(c == right);
        EXPECT_GT(std::exchange(pool.uses, 0), 0);

        stream queue = threadpool_interop::make_stream(cpu(), &pool);
        EXPECT_EQ(threadpool_interop::get_threadpool(queue), &pool);
        // The limit belongs to the thread that describes the primitive.
        const Desc square = plain({size, size});
        matmul product;
        std::jthread([&] {
            dnnl_threadpool_interop_set_max_concurrency(pool.get_num_threads());
            product = matmul({cpu(), square, square, square});
        }).join();
        c.assign(c.size(), 0);
        const memory input(square, cpu(), ones.data());
        product.execute(
            queue,
            {{DNNL_ARG_SRC, input}, {DNNL_ARG_WEIGHTS, input}, {DNNL_ARG_DST, {square, cpu(), c.data()}}});
        queue.wait();
        EXPECT_TRUE(c == right);
        EXPECT_GT(pool.uses, 0);
    }
}

// A 7 x 24 by 24 x 19 product as a batch of two along K, with B packed from its transpose.
struct BatchedProduct {
    static constexpr Dim m = 7, n = 19, k = 12, ldb = 32;

    BatchedProduct(Type a_type, Type b_type, Type c_type)
        : kernel(m, n, k, 2, a.leading, ldb, n + 2, a_type, b_type, c_type) {
        for (float& value : a.values) value += 3; // So that it fits an unsigned type.
        a_bytes = converted<uint8_t>(a.values, a_type);
        const auto size = Dim(memory::data_type_size(b_type));
        b_bytes.resize(2 * k * ldb * size);
        ukernel::transform pack(2 * k, n, ukernel::pack_type::trans, b.leading, ldb, b_type, b_type);
        pack.generate();
        pack.execute(converted<uint8_t>(b.values, b_type).data(), b_bytes.data());
        offsets = {{k * size, k * ldb * size}, {0, 0}};
    }

    Matrix<float> a{m, 2 * k}, b{2 * k, n, 'T', 11};
    ukernel::brgemm kernel;
    std::vector<uint8_t> a_bytes, b_bytes;
    ukernel::brgemm::batch_offsets offsets;
};

template <class Sum>
void expect_product(Type a_type, Type b_type, Type c_type, bool adds) {
    BatchedProduct product(a_type, b_type, c_type);
    product.kernel.set_add_C(adds);
    ASSERT_TRUE(product.kernel.finalize());
    product.kernel.generate();
    EXPECT_FALSE(product.kernel.is_execute_postops_valid());
    Matrix<Sum> c(product.m, product.n);
    const auto right = expected(product.a, product.b, c,
                                [&](Dim, Dim, double sum, Sum old) { return adds ? sum + old : sum; });
    product.kernel.execute(product.a_bytes.data(), product.b_bytes.data(), product.offsets, c.values.data(),
                           nullptr);
    EXPECT_EQ(c.values, right) << int(a_type);
}

TEST(Ukernel, MultipliesInEveryType) {
    for (const bool adds : {false, true}) {
        for (const Type type : {Type::f32, Type::bf16, Type::f16})
            expect_product<float>(type, type, Type::f32, adds);
        for (const Type type : {Type::u8, Type::s8}) expect_product<int32_t>(type, Type::s8, Type::s32, adds);
    }
    EXPECT_EQ(ukernel::brgemm::get_B_pack_type(Type::f32, Type::f32), ukernel::pack_type::no_trans);
    EXPECT_EQ(ukernel::brgemm::get_B_pack_type(Type::u8, Type::s8), ukernel::pack_type::pack32);
    EXPECT_EQ(ukernel::brgemm::get_B_pack_type(Type::f32, Type::s8), ukernel::pack_type::undef);
}

TEST(Ukernel, AppliesScalesAndPostOps) {
    BatchedProduct product(Type::u8, Type::s8, Type::s32);
    ukernel::brgemm& kernel = product.kernel;
    Matrix<int32_t> c(product.m, product.n);
    Matrix<float> d(product.m, product.n);
    post_ops steps;
    steps.append_eltwise(algorithm::eltwise_relu, 0, 0);
    steps.append_binary(algorithm::binary_add, plain({1, product.n}));
    kernel.set_add_C(true);
    kernel.set_post_ops(d.leading, Type::f32, steps);
    kernel.set_A_scales(0);
    kernel.set_B_scales(2);
    kernel.set_D_scales(0);
    ASSERT_TRUE(kernel.finalize() && kernel.is_execute_postops_valid());
    kernel.generate();

    const float a_scale = 2, d_scale = 4;
    const auto b_scales = pattern<float>(product.n), addend = pattern<float>(product.n, 13);
    const void* inputs[] = {addend.data()};
    ukernel::attr_params params;
    const auto run = [&] {
        kernel.execute(product.a_bytes.data(), product.b_bytes.data(), product.offsets, c.values.data(),
                       d.values.data(), nullptr, params);
    };
    EXPECT_INVALID("scales of src", run());
    params.set_A_scales(&a_scale);
    params.set_B_scales(b_scales.data());
    params.set_D_scales(&d_scale);
    params.set_post_ops_args(inputs);
    const auto right = expected(product.a, product.b, d, [&](Dim row, Dim column, double sum, float) {
        return (std::max(0.0, (sum + c.at(row, column)) * a_scale * b_scales[column]) + addend[column]) /
               d_scale;
    });
    run();
    EXPECT_EQ(d.values, right);
}

TEST(Ukernel, PacksPanelsOfColumns) {
    const std::array<int8_t, 6> rows{1, 2, 3, 4, 5, 6};
    std::vector<int8_t> packed(16, 99);
    ukernel::transform pack(2, 3, ukernel::pack_type::no_trans, 3, 2, Type::s8, Type::s8);
    EXPECT_INVALID("generated", pack.execute(rows.data(), packed.data()));
    pack.generate();
    pack.execute(rows.data(), packed.data());
    EXPECT_EQ(packed, (std::vector<int8_t>{1, 4, 0, 0, 2, 5, 0, 0, 3, 6, 0, 0, 0, 0, 0, 0}));
}

TEST(Ukernel, MistakesAreErrors) {
    constexpr Type f32 = Type::f32;
    EXPECT_INVALID("lda", ukernel::brgemm(2, 2, 4, 1, 3, 2, 2, f32, f32, f32));
    EXPECT_FALSE(ukernel::brgemm(2, 2, 2, 1, 2, 2, 2, Type::u8, Type::s8, f32).finalize());
    ukernel::brgemm kernel(2, 2, 2, 1, 2, 2, 2, f32, f32, f32);
    EXPECT_INVALID("not been finalized", kernel.generate());
    kernel.finalize();
    EXPECT_INVALID("already finalized", kernel.set_add_C(true));
    EXPECT_INVALID("pair of offsets", kernel.execute(nullptr, nullptr, {}, nullptr, nullptr));
}

} // namespace

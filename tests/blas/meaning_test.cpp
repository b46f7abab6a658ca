// The entry points against plain loops. This program has no BLAS, so they serve every call.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <plugdnn/plugdnn.h>

#include <cmath>
#include <plugdnn/sdk/values.hpp>

#include "routine.hpp"
#include "support/process.hpp"

namespace {
std::string last_complaint;
}

extern "C" void xerbla_(const char* name, const int* place, size_t length) {
    last_complaint = std::string(name, length) + std::to_string(*place);
}

namespace plugdnn::blas {
namespace {

void* entry_point(const char* name) { return dlsym(dlopen(ENTRY_POINTS, RTLD_NOW), name); }

template <class... Arguments>
void call(const char* name, Arguments... arguments) {
    reinterpret_cast<void (*)(Arguments...)>(entry_point(name))(arguments...);
}

// A batch of matrices of small integers, with gaps after each row and each matrix.
struct Matrices {
    Matrices(DataType type, Dim rows, Dim columns, bool transposed, Dim batch)
        : view{nullptr, type, (transposed ? rows : columns) + 3, transposed} {
        view.batch_stride = (transposed ? columns : rows) * view.leading + 6;
        bytes.resize(bytes_of(type, batch * view.batch_stride));
        view.data = bytes.data();
        for (Dim index = 0; index < batch * view.batch_stride; ++index)
            store_value(bytes.data(), type, index, double(index * index % 11 - 5));
    }

    Dim place(Dim matrix, Dim row, Dim column) const {
        return matrix * view.batch_stride +
               (view.transposed ? column * view.leading + row : row * view.leading + column);
    }
    double at(Dim matrix, Dim row, Dim column) const {
        return load_value(bytes.data(), view.type, place(matrix, row, column));
    }

    GemmCall::Matrix view;
    std::vector<std::byte> bytes;
};

void expect_product(const Routine& routine, bool transposes_a, bool transposes_b, float alpha, float beta) {
    const Dim m = routine.form == Form::gemv ? 1 : 7, n = 37, k = 19, batch = 3;
    const Matrices a(routine.type, m, k, transposes_a, batch), b(routine.type, k, n, transposes_b, batch);
    Matrices c(dnnl_f32, m, n, false, batch), right = c;
    for (Dim index = 0; index < batch * m * n; ++index) {
        const Dim matrix = index / n / m, row = index / n % m, column = index % n;
        double sum = 0;
        for (Dim step = 0; step < k; ++step) sum += a.at(matrix, row, step) * b.at(matrix, step, column);
        const Dim place = c.place(matrix, row, column);
        store_value(right.bytes.data(), dnnl_f32, place,
                    alpha * sum + beta * c.at(matrix, row, column) + 0.0);
        if (beta == 0) store_value(c.bytes.data(), dnnl_f32, place, NAN);
    }
    const GemmCall product{m, n, k, alpha, a.view, b.view, beta, c.view, batch};
    if (!routine.takes(product)) return;
    routine.run(product);
    for (Dim index = 0; index < batch * c.view.batch_stride; ++index)
        ASSERT_EQ(load_value(c.bytes.data(), dnnl_f32, index),
                  load_value(right.bytes.data(), dnnl_f32, index))
            << routine.name << " " << transposes_a << transposes_b << " " << alpha << " " << beta;
}

TEST(Meaning, EveryNameMultipliesInEveryTransposition) {
    const Routine routines[] = {
#define ROUTINE(name, form, convention, type, integers) \
    {#name, Form::form, Convention::convention, dnnl_##type, Integers::integers, entry_point(#name)},
#include "routines.def"
    };
    for (const Routine& routine : routines) {
        ASSERT_NE(routine.address, nullptr) << routine.name;
        for (const auto& [alpha, beta] : {std::pair{1.F, 0.F}, {-0.5F, 3.F}, {0.F, 0.F}})
            for (int turned = 0; turned < 4; ++turned)
                expect_product(routine, turned & 1, turned & 2, alpha, beta);
    }
}

TEST(Meaning, AnAlphaOfZeroReadsNeitherFactor) {
    const float* const nowhere = nullptr;
    std::array<float, 3> c{1, 2, 3};
    call("cblas_sgemm", row_major_order, not_transposed, transposed, 1, 3, 9, 0.F, nowhere, 9, nowhere, 9,
         2.F, c.data(), 3);
    call("cblas_sgemv", row_major_order, not_transposed, 2, 9, 0.F, nowhere, 9, nowhere, -1, 10.F, c.data(),
         -2);
    EXPECT_EQ(c, (std::array<float, 3>{20, 4, 60}));
}

TEST(Meaning, AnEmptySumScalesTheResultOfGemmButNotOfGemv) {
    const float* const nowhere = nullptr;
    float c = 3;
    call("cblas_sgemv", row_major_order, not_transposed, 1, 0, 1.F, nowhere, 1, nowhere, 1, 2.F, &c, 1);
    EXPECT_EQ(c, 3);
    call("cblas_sgemm", row_major_order, not_transposed, not_transposed, 1, 1, 0, 1.F, nowhere, 1, nowhere, 1,
         2.F, &c, 1);
    EXPECT_EQ(c, 6);
}

TEST(Meaning, NegativeIncrementsRunBackwards) {
    const std::array<float, 4> a{1, 2, 3, 4};
    const std::array<float, 3> x{10, NAN, 1};
    std::array<float, 2> y{NAN, NAN};
    call("cblas_sgemv", row_major_order, not_transposed, 2, 2, 1.F, a.data(), 2, x.data(), -2, 0.F, y.data(),
         -1);
    EXPECT_EQ(y, (std::array<float, 2>{43, 21}));
}

TEST(Meaning, GroupsMayBeScatteredSharedOrEmpty) {
    const std::array<float, 4> values{2, 3, 5, 7};
    std::array<float, 5> results{};
    const float* v = values.data();
    float* r = results.data();
    const std::array a{v, v + 3, v + 1, v, v + 1}, b{v + 2, v + 2, v + 3, v + 2, v + 2};
    const std::array c{r + 2, r, r + 1, r + 3, r + 4};
    const std::array<int, 3> options{not_transposed, transposed, transposed}, ones{1, 1, 1}, sizes{3, 0, 2};
    const std::array<float, 3> alpha{1, 0, 10}, beta{};
    call("cblas_sgemm_batch", column_major_order, options.data(), options.data(), ones.data(), ones.data(),
         ones.data(), alpha.data(), a.data(), ones.data(), b.data(), ones.data(), beta.data(), c.data(),
         ones.data(), 3, sizes.data());
    EXPECT_EQ(results, (std::array<float, 5>{35, 21, 10, 100, 150}));
}

TEST(Meaning, StridedBatchesMayShareOrOverlap) {
    const std::array<float, 4> values{2, 3, 5, 7};
    const auto products = [&](int stride_a, int stride_b) {
        std::array<float, 2> c{};
        call("cblas_sgemm_batch_strided", row_major_order, not_transposed, not_transposed, 1, 1, 2, 1.F,
             values.data(), 2, stride_a, values.data(), 1, stride_b, 0.F, c.data(), 1, 1, 2);
        return std::pair(c[0], c[1]);
    };
    EXPECT_EQ(products(0, 2), std::pair(13.F, 31.F));
    EXPECT_EQ(products(0, 0), std::pair(13.F, 13.F));
    EXPECT_EQ(products(1, 2), std::pair(13.F, 50.F));
}

TEST(Meaning, CallsFollowASelectionThatChanges) {
    const auto served_by = [](const char* backends) {
        plugdnn_set_backends(backends);
        dnnl_set_verbose(1);
        ::testing::internal::CaptureStdout();
        float value = 1, result = 0;
        call("cblas_sgemm", row_major_order, not_transposed, not_transposed, 1, 1, 1, 1.F, &value, 1, &value,
             1, 0.F, &result, 1);
        dnnl_set_verbose(0);
        return ::testing::internal::GetCapturedStdout();
    };
    EXPECT_CONTAINS(served_by("cpu_ref"), "cpu_ref:");
    EXPECT_CONTAINS(served_by(nullptr), "cpu_jit:");
}

TEST(Meaning, BadArgumentsGoToXerbla) {
    const int two = 2, one = 1, zero = 0;
    float value = 1;
    call("sgemm_", "N", "N", &two, &two, &two, &value, &value, &two, &value, &one, &value, &value, &two);
    EXPECT_EQ(last_complaint, "SGEMM 10");
    call("sgemv_", "T", &one, &one, &value, &value, &one, &value, &zero, &value, &value, &one);
    EXPECT_EQ(last_complaint, "SGEMV 8");
    EXPECT_EQ(value, 1);
}

} // namespace
} // namespace plugdnn::blas

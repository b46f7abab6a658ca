// The vector layer, on every instruction set that this processor can run.

#include "vector/vector.hpp"

#include <gtest/gtest.h>
#include <sys/prctl.h>

#include <cstring>
#include <functional>
#include <numeric>
#include <plugdnn/sdk/values.hpp>

#include "jit_gemm/support.hpp"

namespace plugdnn::jit {
namespace {

struct Arguments {
    const void* in;
    void* out;
    int64_t count;
};
using Generator = std::function<void(const Int& in, const Int& out)>;

void run(Isa isa, const Generator& generator, const Arguments& arguments) {
    struct Description {
        const Generator* generator;
        int serial;
    };
    static int serial = 0;
    Code<Arguments>(
        isa, Description{&generator, ++serial}, +[](const Description& description) {
            (*description.generator)(argument(&Arguments::in), argument(&Arguments::out));
        })(arguments);
}

std::vector<Isa> instruction_sets() {
    std::vector<Isa> found;
    for (const Isa isa : runnable_machines()) found.push_back(isa);
    if (found.back().lanes > 8) found.push_back(found.back().narrowed());
    return found;
}

bool same(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

class VectorLayer : public testing::TestWithParam<Isa> {
protected:
    // Checks an operation on the vectors a = 0, 1, ... and b = lanes, lanes + 1, ...
    static void expect_lanes(const std::function<Vec(Vec&, Vec&)>& operation,
                             const std::function<int(int)>& expected) {
        std::array<float, 32> in{}, out{};
        for (int i = 0; i < 32; ++i) in[i] = float(i);
        run(GetParam(),
            [&](const Int& from, const Int& to) {
                Vec a = load(at(from)), b = load(at(from, lanes() * 4));
                store(at(to), operation(a, b));
            },
            {in.data(), out.data()});
        for (int lane = 0; lane < width; ++lane) EXPECT_EQ(out[lane], expected(lane)) << "lane " << lane;
    }

    void SetUp() override { width = GetParam().lanes; }
    static inline int width;
};

TEST_P(VectorLayer, ConvertsEveryTypeWithEveryTail) {
    const float values[] = {2.5f, -3.5f, NAN,     300.f,       -1e10f, INFINITY, 1.00390625f, 3e9f,
                            7.5f, -8.6f, 65520.f, 1.01171875f, 127.5f, -128.5f,  0.49f,       -INFINITY};
    for (const DataType type :
         {dnnl_f32, dnnl_bf16, dnnl_f16, dnnl_s32, dnnl_s8, dnnl_u8, dnnl_s4, dnnl_u4}) {
        for (int step = 0; step < 2 * (width + 1); ++step) {
            const int count = step / 2;
            const auto tail = [&] { return step % 2 ? Tail(count) : Tail(Int(argument(&Arguments::count))); };
            const GuardedBuffer memory(bytes_of(type, count));
            std::byte* tensor = memory.data();
            std::array<float, 16> loaded{}, rounded{};
            run(GetParam(), [&](const Int& in, const Int& out) { store(type, at(out), at(in), tail()); },
                {values, tensor, count});
            run(GetParam(),
                [&](const Int& in, const Int& out) { store(at(out), load(type, at(in), tail())); },
                {tensor, loaded.data(), count});
            run(GetParam(),
                [&](const Int& in, const Int& out) { store(at(out), decode(type, encode(type, at(in)))); },
                {values, rounded.data()});
            for (int lane = 0; lane < width; ++lane) {
                uint32_t element = 0;
                store_value(&element, type, 0, values[lane]);
                const auto expected = float(load_value(&element, type, 0));
                ASSERT_TRUE(same(loaded[lane], lane < count ? expected : 0) && same(rounded[lane], expected))
                    << "type " << type << ", step " << step << ", lane " << lane << ": " << loaded[lane];
            }
            if (count != 1 || bit_width(type) == 4) continue;
            run(GetParam(), [&](const Int& in, const Int& out) { store(at(out), broadcast(type, at(in))); },
                {tensor, rounded.data()});
            EXPECT_EQ(rounded[width - 1], loaded[0]);
        }
    }
}

TEST_P(VectorLayer, Computes) {
    expect_lanes([](Vec& a, Vec& b) { return a * b + 1.f - (2.f - a); },
                 [](int i) { return i * (i + width) - 1 + i; });
    expect_lanes([](Vec& a, Vec& b) { return fnma(a, 2.f, fms(a, b, 3.f)); },
                 [](int i) { return i * (i + width) - 3 - 2 * i; });
    expect_lanes([](Vec& a, Vec& b) { return select((a > 2.f) & ~(a >= 5.f), b, 0.f - a); },
                 [](int i) { return i == 3 || i == 4 ? i + width : -i; });
    expect_lanes([](Vec& a, Vec& b) { return Tail(3).fill(a, b); },
                 [](int i) { return i < 3 ? i : i + width; });
    expect_lanes([](Vec& a, Vec& b) { return select_bits(per_lane([](int i) { return -(i % 2); }), a, b); },
                 [](int i) { return i % 2 ? i : i + width; });
    expect_lanes([](Vec& a, Vec&) { return keep(is_nan(reduce_max(a / a)) & Mask::of_bits(Int(6)), 1.f); },
                 [](int i) { return i == 1 || i == 2; });
    expect_lanes(
        [](Vec& a, Vec& b) {
            repeat(Int(3), [&] {
                a = fma(a, 2.f, 1.f);
                b = fma(a, a, b);
                b = fma(a, b, 1.f) - b * a;
            });
            return a + b;
        },
        [](int i) { return 8 * i + 8; });
}

TEST_P(VectorLayer, MovesLanes) {
    expect_lanes([](Vec& a, Vec& b) { return even_lanes(a, b); }, [](int i) { return 2 * i; });
    expect_lanes([](Vec& a, Vec& b) { return interleave_low(a, b); },
                 [](int i) { return i / 2 + i % 2 * width; });
    expect_lanes([](Vec& a, Vec& b) { return interleave_high(a, b); },
                 [](int i) { return (i + width) / 2 + i % 2 * width; });
    expect_lanes([](Vec& a, Vec& b) { return permute(per_lane([](int i) { return 3 * i; }), a, b); },
                 [](int i) { return 3 * i % (2 * width); });
    expect_lanes([](Vec& a, Vec&) { return reduce(a, operator+); },
                 [](int) { return width * (width - 1) / 2; });
    expect_lanes([](Vec& a, Vec& b) { return broadcast_lane(a, 5) + broadcast_lane(b, 0); },
                 [](int) { return 5 + width; });
    for (int n = 0; n <= width; ++n)
        expect_lanes([&](Vec& a, Vec& b) { return slide(a, b, n); }, [&](int i) { return i + n; });

    const auto rows = [](const Vec& first) {
        std::vector<Vec> all;
        all.reserve(width);
        for (int row = 0; row < width; ++row) all.push_back(first + float(100 * row));
        return all;
    };
    expect_lanes([&](Vec& a, Vec&) { return reduce_each(rows(a)); },
                 [](int i) { return width * (width - 1) / 2 + 100 * i * width; });
    for (int n = 0; n < width; ++n)
        expect_lanes([&](Vec& a, Vec&) { return Vec(transpose(rows(a))[n]); },
                     [&](int i) { return n + 100 * i; });
}

TEST_P(VectorLayer, BranchesAndReachesFarAddresses) {
    constexpr int64_t far = int64_t{1} << 40;
    int64_t result[2] = {};
    run(GetParam(),
        [&](const Int&, const Int& out) {
            const Address sum = spill(far);
            Int i = 0;
            loop_while(i < argument(&Arguments::count), [&] {
                when(
                    shares_bits(i, 1), [&] { add_to(sum, i * i); }, [&] { add_to(sum, min(i, 4) << 1); });
                i += 1;
            });
            std::vector<Int> callee_saved(8, i);
            const Int before = out - far;
            store_int(at(before, far), sum);
            store_int(at(before, far + 8), callee_saved.back());
        },
        {nullptr, result, 7});
    EXPECT_EQ(result[0], far + 35 + 20);
    EXPECT_EQ(result[1], 7);
}

TEST_P(VectorLayer, GrowsItsBuffer) {
    expect_lanes(
        [](Vec& a, Vec&) {
            for (int i = 0; i < 20000; ++i) a += 1.f;
            return a;
        },
        [](int i) { return i + 20000; });
}

TEST_P(VectorLayer, WorksWherePagesCannotBecomeExecutable) {
    constexpr int set_mdwe = 65;
    const auto child = [] {
        prctl(set_mdwe, 1, 0, 0, 0);
        expect_lanes([](Vec& a, Vec& b) { return b - a; }, [](int) { return width; });
        _exit(HasFailure());
    };
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    EXPECT_EXIT(child(), testing::ExitedWithCode(0), "");
}

TEST_P(VectorLayer, TellsDescriptionsApartByEveryByte) {
    struct Description {
        struct Step {
            uint8_t bytes[16];
        };
        bool before;
        alignas(4) Step steps[20];
        bool after;
    };
    const auto generate = +[](const Description& description) {
        store_int(at(argument(&Arguments::out)),
                  std::accumulate(description.steps[0].bytes, description.steps[0].bytes + 16, 0));
    };
    for (int byte = 0; byte < 16; ++byte) {
        Description description{};
        description.steps[0].bytes[byte] = byte + 1;
        int64_t sum = 0;
        Code<Arguments>(GetParam(), description, generate)({.out = &sum});
        EXPECT_EQ(sum, byte + 1);
    }
}

INSTANTIATE_TEST_SUITE_P(InstructionSets, VectorLayer, testing::ValuesIn(instruction_sets()));

} // namespace
} // namespace plugdnn::jit

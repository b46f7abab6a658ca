// The reorder planner against the definition of a layout, on random pairs of layouts and every machine.

#include "reorder/reorder.hpp"

#include <gtest/gtest.h>

#include <cstring>
#include <plugdnn/sdk/layout.hpp>
#include <plugdnn/sdk/values.hpp>
#include <random>

#include "jit_gemm/support.hpp"
#include "support/machines.hpp"

namespace plugdnn::jit {
namespace {

// Filled with a pattern, so that an element that is left alone shows.
class Guarded : public GuardedBuffer {
public:
    explicit Guarded(const Tensor& tensor)
        : GuardedBuffer(margin + byte_span(tensor)), size_(margin + byte_span(tensor)) {
        std::memset(GuardedBuffer::data(), 0x11, size_);
    }

    std::byte* data() const { return GuardedBuffer::data() + margin; }
    std::vector<std::byte> all_bytes() const {
        return {GuardedBuffer::data(), GuardedBuffer::data() + size_};
    }

private:
    static constexpr Dim margin = 64;
    Dim size_;
};

class ReorderTest : public testing::TestWithParam<const char*> {
protected:
    void SetUp() override {
        const auto found = host_machine(GetParam());
        if (!found) GTEST_SKIP() << "this processor lacks the instruction set";
        machine = *found;
    }

    template <class Value>
    Value pick(std::initializer_list<Value> options) {
        return options.begin()[random() % options.size()];
    }

    Tensor random_layout(Shape shape, DataType type) {
        AxisOrder order = row_major_order();
        if (random() % 3) std::shuffle(order.begin(), order.begin() + Dim(shape.size()), random);
        std::vector<Block> blocks(pick({0, 0, 0, 1, 1, 2}));
        for (Block& block : blocks) block = {int(random() % shape.size()), pick<Dim>({2, 4, 4, 8, 12, 16})};
        Tensor tensor = with_order(any_tensor(shape, type), order, blocks);
        if (random() % 10 == 0)
            for (Dim& stride : tensor.strides) stride *= 2;
        return tensor;
    }

    std::vector<Dim> random_shape() {
        std::vector<Dim> shape(1 + random() % 4);
        do {
            for (Dim& size : shape) size = pick<Dim>({1, 2, 3, 3, 4, 5, 7, 8, 9, 16, 17, 32, 49, 70, 300});
        } while (volume(shape) > 6000);
        return shape;
    }

    // Checks every byte of the destination: values, padding, gaps, and what lies before it.
    void check(const Tensor& from, const Tensor& to, const ReorderOptions& options = {}) {
        auto reorder = Reorder::plan(machine, from, to, options);
        ASSERT_TRUE(reorder);
        reorder->prepare();
        const Tensor* scales = options.operands[buffer::from_scales];
        const Guarded source(from), actual(to), expected(to), factors(scales ? *scales : from);
        for (Dim i = 0; scales && i < volume(*scales); ++i)
            store_value(factors.data(), dnnl_f32, i, 1 << i % 3);
        Index index{};
        if (same_shape(from, to)) {
            do store_value(expected.data(), to.type, plugdnn::offset_of(to, index), 0);
            while (has_padding(to) && advance(index, padded_shape_of(to)));
        }
        do {
            store_value(source.data(), from.type, plugdnn::offset_of(from, index),
                        double(random() % 400) - 200);
            double value = load_value(source.data(), from.type, plugdnn::offset_of(from, index));
            Index place{}, group{};
            for (int axis = 0; axis < from.rank; ++axis) {
                place[axis] = index[axis] + options.start[axis];
                if (scales) group[axis] = index[axis] / (from.dims[axis] / scales->dims[axis]);
            }
            if (scales) value *= load_value(factors.data(), dnnl_f32, plugdnn::offset_of(*scales, group));
            store_value(expected.data(), to.type, plugdnn::offset_of(to, place), value);
        } while (advance(index, shape_of(from)));
        for (const Dim part : {2, 0, 1})
            reorder->run_part(part, 3, {source.data(), actual.data(), nullptr, factors.data()});
        ASSERT_TRUE(actual.all_bytes() == expected.all_bytes());
    }

    Machine machine;
    std::mt19937 random{1 + unsigned(GetParam() == std::string_view("avx512"))};
};

TEST_P(ReorderTest, MovesAnyLayoutToAnyOther) {
    for (int round = 0; round < 700 && !HasFailure(); ++round) {
        SCOPED_TRACE(round);
        const auto type = [&] {
            return pick({dnnl_f32, dnnl_f32, dnnl_bf16, dnnl_f16, dnnl_s32, dnnl_s8, dnnl_u8});
        };
        const std::vector<Dim> shape = random_shape();
        const Tensor from = random_layout(shape, type());
        const Tensor to = random_layout(shape, random() % 2 ? from.type : type());
        if (element_span(to) < 40000) check(from, to);
    }
}

TEST_P(ReorderTest, ScalesByGroupsAlongAnyAxes) {
    for (int round = 0; round < 150 && !HasFailure(); ++round) {
        SCOPED_TRACE(round);
        const std::vector<Dim> shape = random_shape();
        std::vector<Dim> groups = shape;
        for (Dim& size : groups) size = pick<Dim>({1, size, size % 2 ? size : size / 2});
        const Tensor scales = row_major(groups, dnnl_f32),
                     to = random_layout(shape, pick({dnnl_s8, dnnl_f32}));
        if (element_span(to) < 40000)
            check(random_layout(shape, dnnl_s8), to, {.operands = {nullptr, nullptr, nullptr, &scales}});
    }
}

TEST_P(ReorderTest, PacksWeightsInSeveralPieces) {
    for (const auto& [tag, type] : {std::pair{"ABcd16b16a", dnnl_f32},
                                    {"ABcd4b16a4b", dnnl_s8},
                                    {"AcdB64a2b", dnnl_bf16},
                                    {"Acdb24a", dnnl_f32}}) {
        const Tensor plain = row_major({70, 50, 3, 3}, type), packed = *with_tag(plain, tag);
        check(plain, packed);
        check(packed, plain);
    }
}

TEST_P(ReorderTest, WritesAPartThatStartsWithinABlock) {
    const Tensor whole = *with_tag(row_major({2, 96, 5, 5}, dnnl_f32), "aBcd16b");
    check(*with_tag(row_major({2, 61, 5, 5}, dnnl_f32), "aBcd8b"), whole, {.start = {0, 11}});
}

TEST_P(ReorderTest, ConvertsAndMovesFourBitRows) {
    const Tensor nibbles = row_major({6, 70}, dnnl_s4);
    check(nibbles, with_type(nibbles, dnnl_f32));
    check(with_type(nibbles, dnnl_f32), nibbles);
    check(nibbles, *with_tag(nibbles, "Ba8b"));
    const Tensor odd_rows = with_strides(row_major({6, 37}, dnnl_s4), std::array<Dim, 2>{40, 1});
    check(odd_rows, odd_rows);
    check(with_type(odd_rows, dnnl_f32), odd_rows);
}

TEST_P(ReorderTest, RoundsEveryBf16ToEightBitFloatsAndReadsThemBack) {
    std::vector<uint16_t> source(65536), back(source.size());
    std::iota(source.begin(), source.end(), 0);
    const Tensor wide = row_major({Dim(source.size())}, dnnl_bf16);
    for (const DataType type : {dnnl_f8_e5m2, dnnl_f8_e4m3}) {
        std::vector<uint8_t> codes(source.size());
        Reorder narrow(machine, wide, with_type(wide, type)), widen(machine, with_type(wide, type), wide);
        narrow.prepare();
        widen.prepare();
        narrow(source.data(), codes.data());
        widen(codes.data(), back.data());
        for (Dim i = 0; i < wide.dims[0]; ++i) {
            uint8_t code = 0;
            store_value(&code, type, 0, load_value(source.data(), dnnl_bf16, i));
            const double expected = load_value(&code, type, 0),
                         actual = load_value(back.data(), dnnl_bf16, i);
            ASSERT_TRUE(std::isnan(expected) ? std::isnan(actual) : actual == expected && codes[i] == code)
                << i;
        }
    }
}

TEST_P(ReorderTest, KeepsEveryBitWithinOneType) {
    const Tensor from = row_major({19, 21}, dnnl_s32);
    std::vector<uint32_t> source(19 * 21), result(source.size());
    for (uint32_t& bits : source) bits = random() | 0x7f800001; // as f32 it would be NaN, and it exceeds 2^24
    Reorder reorder(machine, from, *with_tag(from, "ba"));
    reorder.prepare();
    reorder(source.data(), result.data());
    for (size_t i = 0; i < source.size(); ++i) ASSERT_EQ(result[i % 21 * 19 + i / 21], source[i]);
}

TEST_P(ReorderTest, HasWorkForSixtyFourThreads) {
    const Tensor image = row_major({1, 64, 112, 112}, dnnl_f32);
    for (const char* tag : {"abcd", "acdb", "aBcd8b"})
        EXPECT_GE(Reorder(machine.with_cores(64), image, *with_tag(image, tag)).parts(), 64) << tag;
}

INSTANTIATE_TEST_SUITE_P(InstructionSets, ReorderTest, testing::Values("avx2", "avx512"));

} // namespace
} // namespace plugdnn::jit

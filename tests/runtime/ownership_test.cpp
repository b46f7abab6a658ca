// What is private stays with its owner: opaque layouts and workspaces.
#include <gtest/gtest.h>

#include <numeric>
#include <plugdnn/plugdnn.hpp>

#include "support/process.hpp"

namespace plugdnn {
namespace {

using dnnl::memory;

class Ownership : public ::testing::Test {
protected:
    dnnl::engine engine{dnnl::engine::kind::cpu, 0};
    dnnl::stream stream{engine};
    memory::desc plain{{3, 4}, memory::data_type::f32, memory::format_tag::ab};
    dnnl::primitive_desc matmul = from_text(engine, "matmul --wtag=any 2x3:3x4", "secretive");

    static dnnl::primitive_attr selecting(const std::string& backends) {
        dnnl::primitive_attr attributes;
        set_backends(attributes, backends);
        return attributes;
    }
};

TEST_F(Ownership, TheOwnerSuppliesTheReordersEvenWhenItIsNotSelected) {
    const memory::desc packed(matmul.weights_desc().get_blob());
    ASSERT_EQ(packed.get_format_kind(), memory::format_kind::opaque);
    std::vector<float> values(12);
    std::vector<float> restored(12);
    std::iota(values.begin(), values.end(), 1.F);
    memory from(plain, engine, values.data());
    memory middle(packed, engine);
    memory to(plain, engine, restored.data());

    const dnnl::reorder::primitive_desc packing(from, middle, selecting("cpu_ref"));
    EXPECT_STREQ(packing.impl_info_str(), "secretive:pack");
    dnnl::reorder(packing).execute(stream, from, middle);
    dnnl::reorder(middle, to).execute(stream, middle, to);
    EXPECT_EQ(static_cast<const float*>(middle.get_data_handle())[1], 5);
    EXPECT_EQ(restored, values);
}

TEST_F(Ownership, OnlyTheOwnerIsAskedAboutItsLayout) {
    const dnnl::matmul::primitive_desc again(engine, matmul.src_desc(), matmul.weights_desc(),
                                             matmul.dst_desc());
    for (const Verdict& verdict : explain(again))
        EXPECT_TRUE(verdict.implementation.starts_with("secretive:"));
}

TEST_F(Ownership, ABackwardPassGoesToThePluginThatWroteTheWorkspace) {
    const memory::desc image({1, 2, 4, 4}, memory::data_type::f32, memory::format_tag::nchw);
    const memory::desc pooled({1, 2, 2, 2}, memory::data_type::f32, memory::format_tag::nchw);
    const memory::dims two{2, 2};
    const memory::dims none{0, 0};
    for (const std::string plugin : {"secretive", "cpu_ref"}) {
        const dnnl::pooling_forward::primitive_desc forward(engine, dnnl::prop_kind::forward_training,
                                                            dnnl::algorithm::pooling_max, image, pooled, two,
                                                            two, none, none, none, selecting(plugin));
        dnnl::pooling_backward::primitive_desc backward(engine, dnnl::algorithm::pooling_max, image, pooled,
                                                        two, two, none, none, none, forward);
        EXPECT_TRUE(std::string(backward.impl_info_str()).starts_with(plugin));
        EXPECT_EQ(backward.workspace_desc(), forward.workspace_desc());
        EXPECT_FALSE(backward.next_impl());
    }
}

TEST_F(Ownership, APlanThatLeavesALayoutOpenCountsAsARefusal) {
    EXPECT_STREQ(matmul.impl_info_str(), "secretive:packed");
    EXPECT_CONTAINS(explain(matmul).front().refusal, "gave weights no valid layout");
}

TEST_F(Ownership, AKernelsExceptionBecomesAStatusWithItsReason) {
    try {
        dnnl::primitive(matmul).execute(stream, {{DNNL_ARG_SRC, {matmul.src_desc(), engine}},
                                                 {DNNL_ARG_WEIGHTS, {matmul.weights_desc(), engine}},
                                                 {DNNL_ARG_DST, {matmul.dst_desc(), engine}}});
        FAIL();
    } catch (const dnnl::error& error) {
        EXPECT_EQ(error.status, dnnl_runtime_error);
        EXPECT_CONTAINS(error.what(), "secretive:packed: the accelerator is on fire");
    }
}

} // namespace
} // namespace plugdnn

// Choosing back ends for the whole process while it runs.
#include <gtest/gtest.h>

#include <plugdnn/plugdnn.hpp>

namespace plugdnn {
namespace {

std::string first_plugin(const std::string& backends = {}) {
    const std::string name =
        from_text({dnnl::engine::kind::cpu, 0}, "matmul 2x3:3x4", backends).impl_info_str();
    return name.substr(0, name.find(':'));
}

TEST(ProcessSelection, ItHoldsForProblemsSeenBeforeUntilItIsLifted) {
    EXPECT_EQ(first_plugin(), "cpu_jit");
    set_backends("cpu_ref");
    EXPECT_EQ(first_plugin(), "cpu_ref");
    EXPECT_EQ(first_plugin("*"), "cpu_jit");
    EXPECT_THROW(set_backends("cpu_rfe"), dnnl::error);
    EXPECT_STREQ(plugdnn_get_backends(), "cpu_ref");
    set_backends("");
    EXPECT_EQ(first_plugin(), "cpu_jit");
    EXPECT_STREQ(plugdnn_get_backends(), "");
}

} // namespace
} // namespace plugdnn

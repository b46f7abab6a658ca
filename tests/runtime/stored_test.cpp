// Stored descriptors open whole where they still hold, and are refused with the reason where they do not.
#include <gtest/gtest.h>

#include <plugdnn/plugdnn.hpp>

#include "support/process.hpp"

namespace plugdnn::testing {
namespace {

using dnnl::memory;
using Blob = std::vector<uint8_t>;

const dnnl::engine engine(dnnl::engine::kind::cpu, 0);

memory::desc stored_desc(const std::string& name) {
    const std::string bytes = read_text(STORED_FILES "/" + name + ".blob");
    return memory::desc(Blob(bytes.begin(), bytes.end()));
}

TEST(Blobs, ThoseOfTheFirstReleaseOpenWhole) {
    const memory::desc blocked({2, 19, 3, 5}, memory::data_type::bf16, memory::format_tag::nChw8c);
    EXPECT_EQ(stored_desc("blocked"), blocked);
    EXPECT_EQ(stored_desc("part"), blocked.submemory_desc({1, 8, 2, 5}, {1, 8, 1, 0}));
    EXPECT_EQ(stored_desc("run-time"),
              memory::desc({DNNL_RUNTIME_DIM_VAL, 7}, memory::data_type::f32, memory::format_tag::ba));
    const memory::desc winograd = stored_desc("winograd");
    EXPECT_EQ(winograd.get_format_kind(), memory::format_kind::opaque);
    const memory::desc plain({32, 32, 3, 3}, memory::data_type::f32, memory::format_tag::oihw);
    EXPECT_NO_THROW(dnnl::reorder::primitive_desc(engine, winograd, engine, plain));
}

TEST(Blobs, AnOpaqueLayoutIsRefusedOnceItsOwnersHaveChanged) {
    const memory::desc opaque =
        from_text(engine, "matmul --wtag=any 2x3:3x4", "secretive:packed").weights_desc();
    Blob blob = opaque.get_blob();
    EXPECT_EQ(memory::desc(blob), opaque);
    const std::string version = plugdnn_version(); // The plugin's too.
    const auto stamp = std::ranges::search(blob, version);
    ASSERT_FALSE(stamp.empty());
    stamp[0] = '9';
    EXPECT_THROW(memory::desc{blob}, dnnl::error);
    EXPECT_CONTAINS(plugdnn_last_error(),
                    "of the layouts of the plugin secretive, which now has version " + version);
}

} // namespace
} // namespace plugdnn::testing

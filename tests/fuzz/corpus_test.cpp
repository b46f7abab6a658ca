// The fuzzers' seeds and findings. A file named "bad-..." must be refused, and every other accepted.
#include <gtest/gtest.h>

#include "parsers.hpp"
#include "support/process.hpp"

namespace plugdnn {
namespace {

TEST(Corpus, EachInputGetsItsAnswer) {
    int inputs = 0;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(CORPUS)) {
        if (!entry.is_regular_file()) continue;
        const bool valid = !entry.path().filename().string().starts_with("bad-");
        EXPECT_EQ(fuzz::feed(entry.path().parent_path().filename(), testing::read_text(entry)), valid)
            << entry.path();
        ++inputs;
    }
    EXPECT_GT(inputs, 0);
}

} // namespace
} // namespace plugdnn

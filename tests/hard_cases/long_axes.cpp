// A primitive's own memory, and so the work of creating it, does not grow with an axis.
#include <malloc.h>

#include <regex>

#include "support/worked_example.hpp"

namespace plugdnn::testing {
namespace {

size_t heap_bytes() {
    const auto heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

// The problem has N for a long size, and M for another with which it has no common divisor.
dnnl::primitive create(const std::string& pattern, Dim size) {
    std::string problem = std::regex_replace(pattern, std::regex("N"), std::to_string(size));
    problem = std::regex_replace(problem, std::regex("M"), std::to_string(size + size / 2 + 1));
    const harness::Descriptor best = implementations_of(problem).at(0);
    EXPECT_FALSE(std::string(best.impl_info_str()).starts_with("cpu_ref")) << problem;
    return dnnl::primitive(best);
}

TEST(Values, NoTableGrowsWithAnAxis) {
    std::vector<std::string> patterns{"shuffle --group=2 2xNx3",
                                      "shuffle --group=2 --tag=aBx8b 2xNx3",
                                      "eltwise --alg=tanh --tag=aBx8b 2xNx3",
                                      "reorder --stag=abc --dtag=cba 3xNx5",
                                      "reorder --stag=ab --dtag=BA8b8a NxM",
                                      "concat --axis=1 --stag=aBx8b --dtag=aBx8b 2xMx3:2xNx3",
                                      "conv --dir=fwd_i g8mb1ic8iwNoc8kw3pw1",
                                      "conv --dir=fwd_i mb1ic4iwNoc8kw3pw1",
                                      "conv --dir=bwd_w mb2ic4iwNoc8kw3pw1",
                                      "conv --dir=bwd_w mb2ic4ihNiw3oc8kh3kw3ph1pw1",
                                      "matmul 5xN:Nx7",
                                      "conv --dir=bwd_d mb1ic4ihNiw3oc8kh3kw3ph1pw1"};
    for (const std::string window :
         {"pool --alg=avg_np mb1ic2iwNkw3pw1", "pool --alg=max mb2ic16ihNiw3kh3kw2sh2",
          "pool --alg=max mb1ic2iwNkwN", "pool --alg=max mb1ic16idNih30iw3kd2kh2kw2",
          "resampling --alg=linear mb1ic2iwNowM", "resampling --alg=nearest mb2ic9ihNiw2ohMow4",
          "lrn --alg=across mb2icNiw3", "lrn --alg=within mb1ic2iwN"})
        for (const char* variant :
             {" --dir=fwd_d --tag=abx", " --dir=bwd_d --tag=axb", " --dir=fwd_i --tag=aBx8b"})
            patterns.push_back(window + variant);

    for (const std::string& pattern : patterns) {
        create(pattern, 20); // Loads the plugin, and builds its programs.
        const size_t before = heap_bytes();
        const dnnl::primitive primitive = create(pattern, 2'000'000);
        EXPECT_LT(heap_bytes(), before + (1 << 20)) << pattern;
    }
}

} // namespace
} // namespace plugdnn::testing

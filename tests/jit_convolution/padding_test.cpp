// A tap that falls on padding takes no part in a sum, even if its other factor is not finite.

#include "support/agreement.hpp"

namespace plugdnn::harness {
namespace {

// The first and the last element of the weights, or of the gradient, each meet the padding at one corner.
void expect_padding_is_skipped(const std::string& problem, double special) {
    SCOPED_TRACE(problem);
    const Descriptor reference = from_text(cpu, problem, "cpu_ref");
    const int factor = problem_of(reference).has(DNNL_ARG_WEIGHTS) ? DNNL_ARG_WEIGHTS : DNNL_ARG_DIFF_DST;
    for (const bool is_last : {false, true}) {
        const TrialOptions options{.adjust_input = [&](int id, HostTensor& values) {
            if (id == factor) values.set(is_last ? values.size() - 1 : 0, special);
        }};
        const Result expected = Trial(reference, options).run();
        for (const Descriptor& candidate : ranked_list(cpu, problem, "cpu_jit")) {
            const Difference difference = compare(expected, Trial(candidate, options).run());
            EXPECT_TRUE(difference.agrees) << candidate.impl_info_str() << ": " << difference.explanation;
        }
    }
}

void expect_all_skip_padding(const Texts& options, const Texts& shapes) {
    for (const std::string& option : options)
        for (const std::string& shape : shapes)
            for (const double special : {double(INFINITY), double(NAN)})
                expect_padding_is_skipped(std::string(option).append(" ").append(shape), special);
}

TEST(Padding, IsSkippedOnPlainData) {
    expect_all_skip_padding(
        {"conv --tag=abx --attr-post-ops=sum", "conv --tag=abx --dir=bwd_d", "conv --tag=abx --dir=bwd_wb",
         "conv --tag=abx --dir=bwd_wb --dt=bf16", "deconv --tag=abx"},
        {"mb2ic3ih9iw64oc4kh3ph1", "mb1ic1ih28oc20kh5ph2", "mb1ic3ih8iw70oc16kh3sh2ph1",
         "mb1ic2ih6iw50oc3kh3", "g4mb1ic4ih9iw40oc4kh3ph1", "g4mb1ic4ih9iw41oc4kh3sh2ph1"});
}

TEST(Padding, IsSkippedInFoldedLines) {
    expect_all_skip_padding({"conv --dir=fwd_i --dt=bf16 --stag=axb --dtag=axb"},
                            {"mb1ic1ih40iw51oc16kh7ph3", "mb1ic3ih60oc32kh3sh2ph1"});
}

// Where the processor has no AMX, ctest runs this under the emulator too.
TEST(DirectConvolution, SkipsPaddingOnAmx) {
    expect_all_skip_padding({"conv --dt=bf16 --stag=axb --dtag=axb --attr-post-ops=relu",
                             "conv --dt=bf16 --stag=axb --dtag=axb --attr-post-ops=sum",
                             "conv --dt=bf16 --stag=axb --dtag=axb --dir=bwd_d"},
                            {"mb1ic64ih13oc48kh3ph1"});
}

} // namespace
} // namespace plugdnn::harness

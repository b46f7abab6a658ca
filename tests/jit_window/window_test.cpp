// Pooling, resampling and LRN on each form of tile, against cpu_ref; and values that tiles could lose.

#include <cfloat>

#include "support/agreement.hpp"
#include "support/worked_example.hpp"

namespace plugdnn::harness {
namespace {

const std::string window = "cpu_jit";
const Texts passes{"--dir=fwd_i", "--dir=fwd_d", "--dir=bwd_d"};
const Texts layouts{"--tag=abx", "--tag=axb", "--tag=aBx8b", "--tag=aBx16b"};

TEST(Window, PoolsAnyGeometry) {
    expect_all_agree(window, {{"pool --alg=max", "pool --alg=avg_np"},
                              passes,
                              layouts,
                              {"mb2ic21ih9iw71kh3sh2ph1", "mb1ic3ih14iw40kh13sh1ph6", "mb1ic420ih5kh4sh1ph0",
                               "mb1ic9iw75kw3sw1dw1pw2", "mb1ic10id5ih19kd2kh17sd2sh2pd0ph0"}});
}

TEST(Window, PoolsEveryType) {
    expect_all_agree(window, {{"pool --dir=fwd_i"},
                              {"--alg=max", "--alg=avg_p"},
                              {"--dt=bf16", "--dt=f16", "--dt=s8", "--dt=u8",
                               "--dt=u8:f32 --attr-post-ops=relu+add:f32:2"},
                              {"--tag=abx", "--tag=axb"},
                              {"mb1ic72ih6iw37kh3sh1ph1", "mb1ic32iw7kw3sw1pw0", "mb2ic12ih19kh19sh1ph0"}});
}

TEST(Window, Resamples) {
    expect_all_agree(window, {{"resampling --alg=linear", "resampling --alg=nearest"},
                              {"--dir=fwd_i", "--dir=bwd_d", "--dir=fwd_i --dt=bf16 --attr-post-ops=sum"},
                              layouts,
                              {"mb1ic140ih4iw9oh8ow27", "mb2ic3ih9iw100oh4ow37", "mb1ic9id3ih3od5oh7"}});
}

TEST(Window, FusesPostOps) {
    expect_all_agree(
        window,
        {{"pool --alg=max mb2ic80ih5iw29kh3sh2ph1", "pool --alg=avg_np mb2ic32ih9iw41kh3kw35ph1",
          "pool --alg=max mb1ic16iw2ow3kw2sw1dw2pw2", "resampling --alg=linear mb2ic272ih3iw5oh4ow21"},
         {"--dir=fwd_i", "--dir=fwd_i --dt=bf16", "--dir=fwd_i --dt=u8:s8"},
         {"--tag=axb", "--tag=aBx8b"},
         {"--attr-post-ops=mul:f32:3+hardswish:0.2:0.5+add:f32:13"}});
    expect_all_agree(window, {{"resampling --dir=fwd_i --alg=nearest --attr-post-ops=sum:0.5"},
                              layouts,
                              {"mb2ic176ih7oh3", "mb1ic48ih3oh7"}});
}

// These are long enough for runs made to measure.
TEST(Window, TakesLargeImages) {
    expect_all_agree(window,
                     {{"pool --alg=max mb1ic32ih99kh3sh2ph1", "resampling --alg=linear mb1ic32ih37oh99"},
                      {"--dir=fwd_i", "--dir=bwd_d"},
                      {"--tag=axb"}});
}

// Their steady middles are gone through in laps.
TEST(Window, TakesLongAxes) {
    expect_all_agree(
        window, {{"pool --alg=max mb1ic2iw30001kw3sw2pw1", "pool --alg=avg_np mb1ic9iw9013kw4sw1dw1pw3",
                  "pool --alg=avg_p mb1ic2ih9001iw3kh3kw2sh1ph1pw0", "pool --alg=max mb1ic2iw900kw101sw1pw50",
                  "pool --alg=max mb1ic1id90ih100iw2kd3kh3kw2sd1sh1pd1ph1pw0",
                  "resampling --alg=linear mb1ic2iw9000ow13500", "lrn --alg=across mb2ic9001iw2ls5alpha2"},
                 {"--dir=fwd_d", "--dir=bwd_d"},
                 {"--tag=abx", "--tag=axb", "--tag=aBx8b"}});
}

// These are listed during the call.
TEST(Window, TakesLongAxesThatDoNotRepeat) {
    expect_all_agree(
        window,
        {{"resampling --alg=linear mb1ic2iw9001ow12007", "resampling --alg=nearest mb1ic17iw9001ow8501",
          "resampling --alg=linear mb1ic2ih9001iw2oh8501ow3", "pool --alg=max mb1ic2iw70003kw70001sw1pw0"},
         {"--dir=fwd_d", "--dir=bwd_d"},
         {"--tag=abx", "--tag=axb"}});
}

TEST(Window, FusesPostOpsAlongLongAxes) {
    expect_all_agree(
        window, {{"pool --alg=avg_p mb1ic16iw9001kw3sw1pw1", "pool --alg=max mb1ic16ih9001iw2kh3kw1sh1ph1pw0",
                  "resampling --alg=linear mb1ic16iw9001ow8501"},
                 {"--dir=fwd_i --tag=axb --attr-post-ops=add:f32:per_tensor:axb"}});
}

TEST(Window, JoinsShortRows) {
    expect_all_agree(window,
                     {{"pool --alg=max mb2ic5ih7kh7", "pool --alg=avg_p mb2ic5ih6iw14kh2sh2ph0",
                       "resampling --alg=nearest mb1ic3id2ih3od3oh7", "pool --alg=max mb2ic20ih7kh3sh2ph1"},
                      passes,
                      {"--tag=abx", "--tag=axb"}});
}

TEST(Window, Normalizes) {
    expect_all_agree(window, {{"lrn --alg=across", "lrn --alg=within"},
                              passes,
                              layouts,
                              {"mb2ic50ih9ls5alpha2beta0.75k1", "mb1ic7ih3iw40ls4alpha1beta0.6k2"}});
}

// Every window has one NaN, at another tap each time.
TEST(Window, MaximumKeepsANanAtAnyTap) {
    std::vector<double> source(64, 1);
    for (int window_number = 0; window_number < 16; ++window_number)
        source[window_number * 4 + window_number % 4] = NAN;
    for (const std::string& layout : layouts)
        for (const char* pass : {" --dir=fwd_i", " --dir=fwd_d"})
            testing::expect_mapping("pool --alg=max " + layout + pass + " mb1ic24iw128kw4sw4pw0", source,
                                    {NAN});
}

TEST(Window, MaximumKeepsInfinities) {
    for (const std::string& layout : layouts)
        testing::expect_mapping("pool --alg=max " + layout + " mb1ic24iw64kw2sw2pw0",
                                {-INFINITY, -INFINITY, INFINITY, -INFINITY}, {-INFINITY, INFINITY});
}

TEST(Window, MaximumOfPaddingAloneIsTheLowestNumber) {
    for (const std::string& layout : layouts)
        testing::expect_mapping("pool --alg=max " + layout + " mb1ic9iw2ow3kw2sw1dw2pw2", {5, 6},
                                {6, -FLT_MAX, 5});
}

TEST(Window, GradientGoesToTheFirstOfEqualMaxima) {
    for (const std::string& layout : layouts)
        testing::expect_values("pool --alg=max --dir=bwd_d " + layout + " mb1ic24ih2iw2kh2sh2ph0",
                               {{DNNL_ARG_SRC, {0, 7, 7, 7}}, {DNNL_ARG_DIFF_DST, {3}}},
                               {{DNNL_ARG_DIFF_SRC, {0, 3, 0, 0}}});
}

TEST(Window, InfinitySpoilsOnlyItsOwnNeighbours) {
    for (const std::string& layout : layouts)
        testing::expect_mapping("resampling --alg=linear " + layout + " mb1ic16iw2ow6", {3, INFINITY},
                                {3, 3, INFINITY, INFINITY, INFINITY, INFINITY});
}

TEST(Window, LargeIntegersStayExact) {
    constexpr double odd = 1000000007;
    for (const std::string& layout : layouts) {
        const std::string options = " --dt=s32 " + layout;
        const auto expect_exactly = [&](const std::string& problem, const std::vector<double>& results) {
            testing::expect_mapping(problem + options, {odd, odd + 8}, results, 0);
        };
        for (const std::string shape : {" mb1ic9iw2kw2pw0", " mb2ic20ih5iw900kh2kw2sh1sw2ph0pw0"}) {
            expect_exactly("pool --alg=max --dir=fwd_i" + shape, {odd + 8});
            expect_exactly("pool --alg=max --dir=fwd_d --attr-post-ops=linear:1:1" + shape, {odd + 9});
            expect_exactly("pool --alg=avg_np --dir=fwd_i" + shape, {odd + 4});
        }
        expect_exactly("resampling --alg=nearest mb1ic9iw2ow4", {odd, odd, odd + 8, odd + 8});
        expect_exactly("resampling --alg=linear mb1ic9iw2ow4", {odd, odd + 2, odd + 6, odd + 8});
    }
}

TEST(Window, LongGradientKeepsItsDigits) {
    testing::expect_values("resampling --alg=nearest --dir=bwd_d mb1ic2ih1oh400", {{DNNL_ARG_DIFF_DST, {.1}}},
                           {{DNNL_ARG_DIFF_SRC, {16000}}});
}

TEST(Window, LongAverageKeepsItsDigits) {
    for (const std::string& layout : layouts)
        testing::expect_mapping("pool --alg=avg_p --dir=fwd_i " + layout + " mb1ic2ih400kh400sh1ph0", {.1},
                                {.1});
}

} // namespace
} // namespace plugdnn::harness

// RNNs large enough for each way of sharing the work, against cpu_ref; and the hand-over within a crew.

#include <thread>

#include "rnn/crew.hpp"
#include "support/agreement.hpp"
#include "support/worked_example.hpp"

namespace plugdnn::harness {
namespace {

const std::string recurrent = "cpu_jit";
const Texts passes{"rnn --dir=fwd_i", "rnn --dir=bwd_dw"};

TEST(Rnn, SharesStepsAmongACrew) {
    expect_all_agree(recurrent,
                     {passes,
                      {"--alg=lstm --with-peephole=true t3mb1sic330slc20", "--alg=gru t3mb2sic400slc9",
                       "--alg=lbr_augru --direction=sum l2t2mb1sic300", "--activation=tanh t3mb1sic700slc3",
                       "--alg=lstm --with-projection=true t3mb2sic150slc8dhc420dic150"}});
}

TEST(Rnn, SharesTheBatchAndTheDirections) {
    expect_all_agree(recurrent, {passes,
                                 {"--alg=lstm", "--alg=augru"},
                                 {"--direction=sum l2t5mb23sic20", "--direction=concat t2mb800sic5slc3",
                                  "--direction=right2left --stag=bac t30mb13sic18slc7"}});
}

TEST(Rnn, OverlapsLayers) {
    expect_all_agree(recurrent,
                     {{"rnn --dir=fwd_i", "rnn --dir=fwd_d"},
                      {"--alg=lstm l3t101mb1sic24", "--alg=gru --direction=concat l8t47mb1sic17"}});
}

TEST(Rnn, ReadsWeightsInAnyLayout) {
    expect_all_agree(recurrent, {passes,
                                 {"--wtag=abcde", "--wtag=abdec", "--wtag=abdEc32e", "--wtag=edcba"},
                                 {"--alg=lstm t1mb1sic256slc33", "--alg=gru t7mb2sic130slc33"}});
}

TEST(Rnn, TakesAFirstStateOfAnotherSize) {
    expect_all_agree(
        recurrent,
        {passes, {"--alg=lstm t1mb1sic900slc9dhc300dic300", "--alg=lstm t1mb3sic7slc9dhc300dic300"}});
}

TEST(Rnn, TakesHalfPrecision) {
    expect_all_agree(recurrent,
                     {{"rnn --dir=fwd_i --dt=bf16", "rnn --dir=fwd_i --dt=f16", "rnn --dir=bwd_dw --dt=bf16"},
                      {"--alg=lstm t3mb1sic331slc21", "--alg=gru --wtag=abcde l2t7mb5sic35"}});
}

TEST(Rnn, DifferentiatesALeakyRelu) {
    expect_all_agree(recurrent, {{"rnn --dir=bwd_dw --activation=relu --alpha=0.25"}, {"l2t3mb3sic19"}});
}

TEST(Rnn, KeepsANanInItsOwnRow) {
    testing::expect_values("rnn --activation=relu t2mb2sic1",
                           {{DNNL_ARG_SRC_LAYER, {NAN, 1, 2, 3}},
                            {DNNL_ARG_SRC_ITER, {0}},
                            {DNNL_ARG_WEIGHTS_LAYER, {1}},
                            {DNNL_ARG_WEIGHTS_ITER, {2}},
                            {DNNL_ARG_BIAS, {0}}},
                           {{DNNL_ARG_DST_LAYER, {NAN, 1, NAN, 5}}});
}

// Each piece checks that every piece of the phase before is done, and counts itself.
class CrewTest : public ::testing::Test {
protected:
    static constexpr int size = 3, phases = 500;

    void run_member(int member) {
        jit::rnn::Crew crew(pieces_.data(), size, member);
        for (int phase = 0; phase < phases; ++phase) {
            crew.phase([&](int piece) {
                for (int other = 0; other < size && phase > 0; ++other) EXPECT_EQ(runs_[phase - 1][other], 1);
                ++runs_[phase][piece];
            });
        }
    }

    void expect_each_piece_ran_once() const {
        for (const auto& phase : runs_) EXPECT_EQ(phase, (std::array{1, 1, 1}));
    }

private:
    std::array<jit::rnn::Crew::Piece, size> pieces_;
    std::array<std::array<int, size>, phases> runs_{};
};

TEST_F(CrewTest, OneMemberFinishesAloneAndLateOnesRepeatNothing) {
    run_member(1);
    expect_each_piece_ran_once();
    run_member(0);
    expect_each_piece_ran_once();
}

TEST_F(CrewTest, MembersKeepInStep) {
    {
        const std::jthread second([&] { run_member(1); }), third([&] { run_member(2); });
        run_member(0);
    }
    expect_each_piece_ran_once();
}

} // namespace
} // namespace plugdnn::harness

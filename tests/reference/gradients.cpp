// Every backward pass of cpu_ref against finite differences of its forward pass.
#include <gtest/gtest.h>

#include "harness/random.hpp"
#include "harness/trial.hpp"

namespace plugdnn::harness {
namespace {

using Inputs = std::map<int, HostTensor>;

// Runs on the values that `inputs` has, and adds to it those that it lacked.
Result run_with(const Descriptor& descriptor, Inputs& inputs) {
    const auto substitute = [&](int id, HostTensor& values) {
        values = inputs.try_emplace(id, values).first->second;
    };
    return Trial(descriptor, {.adjust_input = substitute}).run();
}

double dot(const HostTensor& a, const HostTensor& b) {
    double sum = 0;
    for (Dim position = 0; position < a.size(); ++position) sum += a[position] * b[position];
    return sum;
}

// The function whose gradient with respect to the results is the backward pass's input.
double loss(const Descriptor& forward, Inputs inputs) {
    double sum = 0;
    for (const auto& [id, output] : run_with(forward, inputs))
        if (inputs.contains(gradient_of(id))) sum += dot(output.values, inputs.at(gradient_of(id)));
    return sum;
}

// A step in a random direction involves every element of the gradient at once.
void expect_slope(const Descriptor& forward, const Inputs& inputs, int id, const Output& gradient,
                  Random& random) {
    constexpr double step = 1e-5;
    Inputs ahead = inputs, behind = inputs;
    double predicted = 0, size = 0;
    for (Dim position = 0; position < gradient.values.size(); ++position) {
        const double move = step * (2 * random.fraction() - 1);
        ahead.at(id).set(position, inputs.at(id)[position] + move);
        behind.at(id).set(position, inputs.at(id)[position] - move);
        const double term = gradient.values[position] * (ahead.at(id)[position] - behind.at(id)[position]);
        predicted += term;
        size += std::abs(term);
    }
    EXPECT_GT(size, 0) << gradient.name << " is all zero";
    EXPECT_NEAR(loss(forward, ahead) - loss(forward, behind), predicted, 1e-5 * size) << gradient.name;
}

void expect_gradients(const std::string& problem) {
    SCOPED_TRACE(problem);
    const Descriptor backward =
        from_text(dnnl::engine(dnnl::engine::kind::cpu, 0), problem + " --dt=f64", "cpu_ref");
    const Descriptor forward = forward_of(backward);
    Inputs inputs;
    run_with(forward, inputs);
    Random random(0, 0);
    for (const auto& [id, gradient] : run_with(backward, inputs))
        for (int direction = 0; direction < 2; ++direction)
            expect_slope(forward, inputs, primal_of(id), gradient, random);
}

TEST(Gradients, Convolutions) {
    for (const std::string primitive : {"conv", "deconv"})
        for (const char* pass : {" --dir=bwd_d ", " --dir=bwd_wb "})
            for (const char* sizes :
                 {"mb2ic3iw9oc4kw3sw2pw1", "g2mb2ic6ih7iw6oc4kh3kw2sh2sw1dh1ph2pw0", "g5mb1ic5ih6oc5kh3ph1",
                  "mb1ic2id4ih3iw5oc3kd2kh3kw3sd2sh1sw3pd0ph1pw1", "mb1ic70iw70oc67kw2"})
                expect_gradients(primitive + pass + sizes);
}

TEST(Gradients, InnerProduct) {
    for (const std::string pass : {"ip --dir=bwd_d ", "ip --dir=bwd_wb "})
        for (const char* sizes : {"mb3ic7oc5", "mb2ic3ih2iw4oc5", "mb66ic70oc65"})
            expect_gradients(pass + sizes);
}

TEST(Gradients, Attention) {
    for (const char* options : {"", "--flags=CBZ --with-lengths=true", "--cap=1.5 --with-scale=true",
                                "--flags=Z --mask=full", "--flags=Z --window=3 --mask=pad --mask-dt=u8"})
        expect_gradients(std::string("sdpa --dir=bwd_dw b2h4kv2q5s7d3dv4 ") + options);
}

TEST(Gradients, Eltwise) {
    for (const std::string function : {"relu --alpha=0.25",
                                       "tanh",
                                       "elu --alpha=1.5",
                                       "square",
                                       "abs",
                                       "sqrt",
                                       "linear --alpha=3 --beta=1",
                                       "soft_relu --alpha=-2",
                                       "hardsigmoid --alpha=0.2 --beta=0.5",
                                       "logistic",
                                       "exp",
                                       "gelu_tanh",
                                       "swish --alpha=1.5",
                                       "log",
                                       "clip --alpha=-1 --beta=2",
                                       "clip_v2 --alpha=-1 --beta=2",
                                       "pow --alpha=2 --beta=1.5",
                                       "gelu_erf",
                                       "mish",
                                       "hardswish --alpha=0.2 --beta=0.5",
                                       "relu_dst --alpha=0.25",
                                       "tanh_dst",
                                       "elu_dst --alpha=1.5",
                                       "sqrt_dst",
                                       "logistic_dst",
                                       "exp_dst",
                                       "clip_v2_dst --alpha=-1 --beta=2"})
        expect_gradients("eltwise --dir=bwd_d 3x17 --alg=" + function);
}

TEST(Gradients, Prelu) {
    for (const std::string weights : {"1x1x1", "1x5x1", "2x1x4", "2x5x4"})
        expect_gradients("prelu --dir=bwd_dw 2x5x4:" + weights);
}

TEST(Gradients, Softmax) {
    for (const std::string options : {"--axis=1", "--axis=2", "--alg=log --axis=0"})
        expect_gradients("softmax --dir=bwd_d 3x5x4 " + options);
}

TEST(Gradients, Normalizations) {
    for (const std::string flags : {"", "CH", "GCH", "CHR", "CHA"})
        expect_gradients("bnorm --dir=bwd_dw mb3ic4ih3iw2 --flags=" + flags);
    for (const std::string flags : {"", "CH", "GC", "CM"})
        expect_gradients("lnorm --dir=bwd_dw 2x3x7 --flags=" + flags);
    for (const std::string flags : {"", "CH", "GCH"})
        expect_gradients("gnorm --dir=bwd_dw g2mb2ic6iw5 --flags=" + flags);
}

TEST(Gradients, LocalResponse) {
    for (const std::string options : {"--alg=across --ls=5", "--alg=across --ls=4", "--alg=within --ls=3"})
        expect_gradients("lrn --dir=bwd_d --alpha=2 mb2ic7ih4iw3 " + options);
}

TEST(Gradients, Pooling) {
    for (const std::string algorithm : {"max ", "avg_p ", "avg_np "})
        for (const char* sizes :
             {"mb2ic3iw9kw3sw2pw1", "mb1ic2ih7iw6kh3kw2sh1sw2dh1dw0ph2pw1", "mb1ic1id4kd2sd2"})
            expect_gradients("pool --dir=bwd_d --alg=" + algorithm + sizes);
}

TEST(Gradients, Resampling) {
    for (const std::string algorithm : {"nearest ", "linear "})
        for (const char* sizes : {"mb2ic2iw3ow17", "mb1ic2ih9iw4oh4ow6", "mb1ic1id2ih3iw11od5oh3ow2"})
            expect_gradients("resampling --dir=bwd_d --alg=" + algorithm + sizes);
}

TEST(Gradients, Shuffle) { expect_gradients("shuffle --dir=bwd_d --group=3 --axis=1 2x12x3"); }

TEST(Gradients, RecurrentCells) {
    for (const std::string cell :
         {"vanilla_rnn --activation=tanh", "vanilla_rnn --activation=relu --alpha=0.25",
          "vanilla_rnn --activation=logistic", "vanilla_lstm", "vanilla_lstm --with-peephole=true",
          "vanilla_gru", "lbr_gru", "vanilla_augru", "lbr_augru"})
        for (const char* shape :
             {" --direction=left2right l1t3mb2sic4slc3", " --direction=right2left l2t2mb2sic3",
              " --direction=concat l2t3mb2sic3", " --direction=sum l1t2mb3sic3slc5"})
            expect_gradients("rnn --dir=bwd_dw --flags=O --alg=" + cell + shape);
    expect_gradients(
        "rnn --dir=bwd_dw --flags=O --alg=vanilla_lstm --with-projection=true l2t3mb2sic3slc3dhc5dic3");
}

} // namespace
} // namespace plugdnn::harness

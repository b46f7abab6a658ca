// Problems as text: trace lines and the short form.
#include <plugdnn/plugdnn.hpp>

#include <random>

#include "expectations.hpp"

using namespace dnnl;
using plugdnn::canonical_problem;
using plugdnn::to_text;

namespace {

void expect_same_problem(const_dnnl_op_desc_t a, const_dnnl_op_desc_t b) {
    const auto same_bytes = [](const auto* x, const auto* y, size_t count = 1) {
        const auto* bytes = reinterpret_cast<const char*>(x);
        return std::equal(bytes, bytes + count * sizeof *x, reinterpret_cast<const char*>(y));
    };
    const auto scalars = [](const_dnnl_op_desc_t p) {
        return std::tuple(p->kind, p->propagation, p->algorithm, p->features, p->argument_count,
                          p->post_op_count, p->fpmath_mode, p->fpmath_on_integers, p->accumulation_mode,
                          p->deterministic, p->rnn_data_scale, p->rnn_data_shift,
                          p->rnn_weights_scales.values[0]);
    };
    ASSERT_TRUE(scalars(a) == scalars(b));
    EXPECT_TRUE(same_bytes(&a->parameters, &b->parameters));
    EXPECT_TRUE(same_bytes(a->post_ops, b->post_ops, a->post_op_count));
    EXPECT_TRUE(a->kind != dnnl_sum || same_bytes(a->sum_scales, b->sum_scales, a->argument_count - 1));
    for (size_t slot = 0; slot < a->argument_count; ++slot)
        EXPECT_TRUE(a->arguments[slot].id == b->arguments[slot].id &&
                    same_bytes(a->arguments[slot].tensor, b->arguments[slot].tensor))
            << "argument " << a->arguments[slot].id;
}

TEST(Text, EveryProblemReadsBackAsItself) {
    for (const primitive_desc& original : catalog()) {
        const std::string text = to_text(original);
        SCOPED_TRACE(text);
        EXPECT_EQ(canonical_problem(text), text);
        const primitive_desc copy = plugdnn::from_text(cpu(), text, original.impl_info_str());
        expect_same_problem(original.query_op_desc(), copy.query_op_desc());
        EXPECT_EQ(original.src_desc(), copy.src_desc());
    }
}

TEST(Text, TracesAreWrittenAsOneDnnWritesThem) {
    const Desc image({2, 16, 5, 5}, Type::f32, Tag::nChw8c);
    const memory data(image, cpu());
    const eltwise_forward::primitive_desc desc(cpu(), prop_kind::forward_inference, algorithm::eltwise_elu,
                                               image, image, 0.5F);
    testing::internal::CaptureStdout();
    set_verbose(1);
    std::fill_n(data.map_data<float>(), image.get_size() / sizeof(float), 0);
    eltwise_forward(desc).execute(stream(cpu()), {{DNNL_ARG_SRC, data}, {DNNL_ARG_DST, data}});
    set_verbose(0);
    const std::string output = testing::internal::GetCapturedStdout();
    const size_t line = output.find(
        std::string("onednn_verbose,v1,primitive,exec,cpu,eltwise,") + desc.impl_info_str() +
        ",forward_inference,data:f32::blocked:aBcd8b::f0,,alg:eltwise_elu alpha:0.5 beta:0,2x16x5x5,");
    ASSERT_NE(line, std::string::npos) << output;
    EXPECT_EQ(canonical_problem(output.substr(line)), to_text(desc));
}

// Trace lines in the styles of several releases, each with the short form of the same problem.
const std::pair<const char*, const char*> twins[] = {
    {"onednn_verbose,v1,1693533460193.346924,primitive,exec,cpu,convolution,jit:avx2,forward_training,src:"
     "f32:a:blocked:abcd::f0 wei:f32:a:blocked:Acdb8a::f0 bia:f32::blocked:a::f0 "
     "dst:f32:a:blocked:aBcd8b::f0,attr-scratchpad:user,alg:convolution_direct,mb4_ic3oc64_"
     "ih112oh56kh7sh2dh0ph3_iw112ow56kw7sw2dw0pw3,2.48\r\n",
     "conv mb4ic3ih112oc64kh7sh2ph3n\"stem\""},
    {"dnnl_verbose,exec,cpu,convolution,jit:avx2,backward_data,src_bf16::blocked:acdb:f0 "
     "wei_bf16:a:blocked:abcde:f0 bia_undef::undef::f0 "
     "dst_bf16:a:blocked:acdb:f0,,alg:convolution_direct,mb2_g2ic8oc8_ih5oh5kh3sh1dh0ph1_iw5ow5kw3sw1dw0pw1,"
     "0.1",
     "--conv --dir=BWD_D --dt=bf16 --stag=nhwc g2ic8ih5oc8oh5kh3"},
    {"onednn_verbose,exec,cpu,pooling_v2,jit:avx,forward_inference,src_f32::blocked:aBcd8b:f0 "
     "dst_f32::blocked:aBcd8b:f0 "
     "ws_undef::undef::f0,,alg:pooling_avg_exclude_padding,mb1ic8_ih7oh3kh3sh2dh0ph0_iw7ow3kw3sw2dw0pw0,0.1",
     "pool --dir=FWD_I --tag=aBx8b --alg=avg_np mb1ic8ih7kh3sh2"},
    {"dnnl_verbose,exec,cpu,logsoftmax,ref:any,forward_training,data_f32::blocked:ab:f0 "
     "diff_undef::undef::f0,,axis:1,4x10,0.1",
     "softmax --alg=LOGSOFTMAX --dtag=ab 4x10"},
    {"dnnl_verbose,exec,cpu,batch_normalization,bnorm_jit:avx2,backward,data_f32::blocked:abcd:f0 "
     "diff_f32::blocked:abcd:f0,,flags:S,mb2ic4ih3iw3,0.1",
     "bnorm --dir=BWD_DW --flags=CH ic4ih3"},
    {"onednn_verbose,primitive,exec,cpu,matmul,gemm:jit,undef,src_u8::blocked:ab::f0 wei_s8::blocked:ba::f0 "
     "bia_f32::blocked:ab::f0_mask2 dst_f8_e4m3::blocked:ab::f0,attr-scales:src0:0+wei:2 "
     "attr-zero-points:src0:0 attr-post-ops:eltwise_clip:0:3e+38+sum+binary_add:f32:2 ,,4x8:8x6,0.1",
     "matmul --dt=u8:s8:f8_e4m3 --wtag=ba --bia-dt=f32 --attr-scales=src:common:0.5+wei:per_oc "
     "--attr-zero-points=src:common --attr-post-ops=clip:0:3e38+sum+add:f32:per_oc 4x8:8x6"},
    {"deconvolution,,forward_inference,src:f32:a:blocked:abc::f0 wei:f32:a:blocked:abc::f0 "
     "dst:f32:a:blocked:abc::f0,,alg:deconvolution_direct,mb2_ic4oc3_iw5ow9kw3sw2dw0pw1",
     "deconv --dir=FWD_I ic4oc3iw5kw3sw2pw1"},
    {"inner_product,,backward_weights,src:f32::blocked:ab::f0 wei:f32:a:blocked:ab::f0 "
     "bia:f32::blocked:a::f0 dst:f32:a:blocked:ab::f0,,,mb2ic4oc3",
     "ip --dir=BWD_WB --stag=nc ic4oc3"},
    {"rnn,,forward_inference,src_layer:f32::blocked:abc::f0 src_iter:f32::blocked:abcd::f0 "
     "wei_layer:f32:a:blocked:abcde:64x64x16x4x1:f0 wei_iter:f32:a:blocked:abcde::f0 "
     "bias:f32::blocked:abcd::f0 dst_layer:f32::blocked:abc::f0 "
     "dst_iter:f32::blocked:abcd::f0,,alg:vanilla_lstm direction:bidirectional_concat activation:undef "
     "flags:,l1t3mb2sic4slc4dhc4dic4",
     "rnn --alg=VANILLA_LSTM --direction=concat t3sic4"},
    {"layer_normalization,,forward_inference,src:f32::blocked:ab::f0 dst:f32:a:blocked:ab::f0 "
     "stats:undef::undef::: scale:f32::blocked:a::f0,,flags:CM,8x6",
     "lnorm --dir=FWD_I --flags=CM 8x6"},
    {"group_normalization,,forward_training,src:f32::blocked:acb::f0 "
     "dst:f32::blocked:acb::f0,,flags:,g2mb2ic4iw3",
     "gnorm --tag=axb g2ic4iw3"},
    {"lrn,,forward_training,data:f32::blocked:abcd::f0,,alg:lrn_within_channel,mb2ic4ih3iw3ls3beta0.75",
     "lrn --alg=WITHIN ic4ih3ls3"},
    {"eltwise,,backward_data,data:f32::blocked:ab::f0 "
     "diff:f32::blocked:ab::f0,,alg:eltwise_tanh_use_dst_for_bwd alpha:0 beta:0,2x3",
     "eltwise --dir=BWD_D --alg=tanh_dst 2x3"},
    {"binary,,undef,src:f32::blocked:ab::f0 src:s8::blocked:ab::f0 "
     "dst:f32:a:blocked:ab::f0,,alg:binary_mul,2x3:1x3",
     "binary --alg=MUL --sdt=f32:s8 2x3:1x3"},
    {"prelu,,forward_training,data:f32::blocked:ab::f0 wei:f32::blocked:ab::f0,,,2x3:1x3", "prelu 2x3:1x3"},
    {"reduction,,undef,src:f32::blocked:ab::f0 dst:f32:a:blocked:ab::f0,,alg:reduction_mean p:1 "
     "eps:0,2x3:2x1",
     "reduction --alg=mean 2x3:2x1"},
    {"resampling,,forward_training,src:f32::blocked:abcd::f0 "
     "dst:f32::blocked:abcd::f0,,alg:resampling_linear,mb2ic3_ih4oh8_iw4ow8",
     "resampling --alg=linear ic3ih4oh8"},
    {"shuffle,,forward_training,data:f32::blocked:ab::f0,,axis:1 group:2,3x4", "shuffle --group=2 3x4"},
    {"reorder,,undef,src:f32::blocked:ab:8x1:f0 dst:s8:p:blocked:aB4b::f1:s8m1,,,2x3",
     "reorder --strides=8x1: --ddt=s8 --dtag=aB4b 2x3"},
    {"concat,,undef,src:f32::blocked:ab::f0 src:f32::blocked:ab::f0 dst:f32:a:blocked:ab::f0,,axis:0,2x3:1x3",
     "concat --axis=0 2x3:1x3"},
    {"sum,,undef,src:f32::blocked:ab::f0 src:f32::blocked:ab::f0 src:f32::blocked:ab::f0 "
     "dst:f32:a:blocked:ab::f0,,scales:1:2:3,2x3",
     "sum --scales=1:2:3 2x3"},
};

TEST(Text, TraceLinesAndShortFormsMeet) {
    for (const auto& [line, short_form] : twins)
        EXPECT_EQ(canonical_problem(line), canonical_problem(short_form));
}

TEST(Text, MistakesNameTheirCause) {
    const std::pair<const char*, const char*> mistakes[] = {
        {" \r\n", "empty"},
        {"convolve ic1", "one of the primitives"},
        {"conv", "no sizes"},
        {"conv ic4ih5oc4", "lack kh"},
        {"conv ic4ih5oc4kh7", "does not fit"},
        {"conv g3ic4ih5oc4kh3", "groups"},
        {"conv ic4ih5oc4kh3sh0", "positive"},
        {"conv ic4ih5oc4kh3zz1", "no option or size named 'zz'"},
        {"conv --dir=UP ic4ih5oc4kh3", "unknown direction"},
        {"matmul --dt=f31 2x3:3x4", "unknown data type 'f31'"},
        {"matmul --dt=f32,bf16 2x3:3x4", "several values"},
        {"matmul --stag=nchw 2x3:3x4", "does not fit"},
        {"matmul --attr-post-ops=rule 2x3:3x4", "unknown post-op 'rule'"},
        {"matmul 2x3", "too few shapes"},
        {"matmul 2x3:4x5", "cannot be multiplied"},
        {"eltwise 99999999999999999999x2", "must be an integer"},
        {"onednn_verbose,v1,primitive,exec,cpu,reorder,jit:uni,undef,src:f32::blocked:ab::f0 dst:f3",
         "ends before"},
        {"reorder,,undef,src:f32::blocked:ab::f0,,,2x3", "lacks the tensor dst"},
    };
    for (const auto& mistake : mistakes)
        EXPECT_INVALID(mistake.second, canonical_problem(mistake.first)) << mistake.first;
    EXPECT_INVALID("limited to", canonical_problem(std::string(size_t{2} << 20, 'x')));
    EXPECT_UNSUPPORTED(
        "no primitive",
        canonical_problem("onednn_verbose,v1,primitive,exec,cpu,teleport,ref,undef,,,,1x2,0.1"));
    EXPECT_UNSUPPORTED(
        "attr-magic",
        canonical_problem(
            "shuffle,,forward_training,data:f32::blocked:ab::f0,attr-magic:0.5,axis:1 group:2,3x4"));
}

// Whatever a damaged text becomes, it is an error with a cause or a problem that reads back as itself.
TEST(Text, DamagedTextsAreErrorsOrProblems) {
    std::vector<std::string> texts;
    for (const primitive_desc& desc : catalog()) texts.push_back(to_text(desc));
    for (const auto& [line, short_form] : twins) texts.insert(texts.end(), {line, short_form});
    constexpr std::string_view alphabet = "0019*x:,_ -+/abAfp";
    std::mt19937 random(texts.size()); // The same on every run.
    for (int round = 0; round < 20000; ++round) {
        std::string text = texts[random() % texts.size()];
        text.replace(random() % text.size(), random() % 4, random() % 3,
                     alphabet[random() % alphabet.size()]);
        const char* result = nullptr;
        const dnnl_status_t status = plugdnn_canonical_problem(text.c_str(), &result);
        if (status == dnnl_success) {
            const std::string once = result;
            ASSERT_EQ(canonical_problem(once), once) << text;
        } else {
            ASSERT_TRUE(status == dnnl_invalid_arguments || status == dnnl_unimplemented)
                << text << ": " << plugdnn_last_error();
        }
    }
}

} // namespace

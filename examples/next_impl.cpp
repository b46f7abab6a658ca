// Lists the implementations of a convolution in rank order, then runs the first whose name starts with the
// argument:  next_impl [PREFIX]
#include <cstdio>
#include <oneapi/dnnl/dnnl.hpp>
#include <string_view>
#include <vector>

using namespace dnnl;

namespace {

constexpr memory::dim channels = 32, side = 16, taps = 3;

convolution_forward::primitive_desc describe(const engine& cpu) {
    const auto f32 = memory::data_type::f32;
    const memory::desc image({1, channels, side, side}, f32, memory::format_tag::nhwc);
    // With `any`, each implementation chooses the layout that suits it.
    const memory::desc weights({channels, channels, taps, taps}, f32, memory::format_tag::any);
    return {cpu,
            prop_kind::forward_inference,
            algorithm::convolution_auto,
            image,
            weights,
            image,
            {1, 1},
            {1, 1},
            {1, 1}};
}

// Convolves ones with ones, and returns the result's first corner.
float run(const convolution_forward::primitive_desc& desc, const engine& cpu) {
    std::vector<float> image(channels * side * side, 1), filters(channels * channels * taps * taps, 1),
        result(image.size());
    const memory given({desc.weights_desc().get_dims(), memory::data_type::f32, memory::format_tag::oihw},
                       cpu, filters.data());
    const memory weights(desc.weights_desc(), cpu);
    stream queue(cpu);
    reorder(given, weights).execute(queue, given, weights);
    convolution_forward(desc).execute(queue, {{DNNL_ARG_SRC, memory(desc.src_desc(), cpu, image.data())},
                                              {DNNL_ARG_WEIGHTS, weights},
                                              {DNNL_ARG_DST, memory(desc.dst_desc(), cpu, result.data())}});
    queue.wait();
    return result[0];
}

} // namespace

int main(int argc, char** argv) try {
    const std::string_view wanted = argc > 1 ? argv[1] : "";
    const engine cpu(engine::kind::cpu, 0);
    convolution_forward::primitive_desc candidate = describe(cpu), chosen;
    do {
        const std::string_view name = candidate.impl_info_str();
        std::printf("%-32s about %.1f us\n", candidate.impl_info_str(),
                    candidate.query_f64(query::time_estimate_f64) * 1e6);
        // A copy of the handle would move on with it. One made from the C descriptor stays.
        if (!chosen && name.substr(0, wanted.size()) == wanted)
            chosen = convolution_forward::primitive_desc(candidate.get());
    } while (candidate.next_impl());

    if (!chosen) {
        std::fprintf(stderr, "no implementation's name starts with %s\n", argv[1]);
        return 2;
    }
    std::printf("%s gives %g at the corner\n", chosen.impl_info_str(), run(chosen, cpu));
    return 0;
} catch (const std::exception& failure) {
    std::fprintf(stderr, "%s\n", failure.what());
    return 1;
}

// The geometry and the cost models of direct convolution, without running anything.

#include <gtest/gtest.h>

#include <set>

#include "convolution/direct/channels/by_channels.hpp"
#include "convolution/direct/gradient/weights_gradient.hpp"
#include "convolution/direct/pixels/by_pixels.hpp"
#include "harness/descriptors.hpp"
#include "plan/caches.hpp"
#include "support/machines.hpp"

namespace plugdnn::jit {
namespace {

Stencil stencil_of(const std::string& problem) {
    const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
    return Stencil(Convolution(harness::problem_of(from_text(cpu, problem, "cpu_ref"))));
}

using Product = std::array<Dim, 3>; // input, output and tap

std::multiset<Product> products_by_definition(const WindowAxis& axis) {
    std::multiset<Product> products;
    for (Dim output = 0; output < axis.out; ++output)
        for (Dim tap = 0; tap < axis.kernel; ++tap)
            if (const Dim input = axis.input_position(output, tap); input >= 0 && input < axis.in)
                products.insert({input, output, tap});
    return products;
}

std::multiset<Product> products_by_spans(const Stencil& stencil) {
    std::multiset<Product> products;
    for (Dim phase = 0; phase < stencil.phases(); ++phase) {
        const PhaseAxis axis = stencil.phase(phase)[pixel::width];
        EXPECT_LE(axis.kernel, stencil.largest_phase()[pixel::width].kernel);
        for_each_span(axis, {0, axis.out}, [&](const Span& span) {
            for (Dim output = span.outputs.begin; output < span.outputs.end; ++output) {
                for (Dim tap = span.taps.begin; tap < span.taps.end; ++tap) {
                    Product product{axis.input_position(output, tap), axis.target_position(output),
                                    axis.kernel_position(tap)};
                    if (stencil.backward) std::swap(product[0], product[1]);
                    products.insert(product);
                }
            }
        });
    }
    return products;
}

TEST(Stencil, MakesEachRealProductOnceAndNoOther) {
    for (const char* pass : {"fwd_i", "bwd_d"}) {
        Stencil stencil = stencil_of(std::string("conv --dir=") + pass + " mb1ic1iw1oc1kw1");
        const std::array<Dim, 5> ranges{7, 5, 4, 3, 8};
        for (Dim each = 0; each < volume(ranges); ++each) {
            const Index size = unravel(each, ranges);
            WindowAxis& axis = stencil.window[pixel::width];
            axis = {.in = size[0] + 1,
                    .kernel = size[1] + 1,
                    .stride = size[2] + 1,
                    .step = size[3] + 1,
                    .padding = size[4] - 1};
            if (axis.in + 2 * axis.padding < axis.reach()) continue;
            axis.out = (axis.in + 2 * axis.padding - axis.reach()) / axis.stride + 1;
            ASSERT_EQ(products_by_spans(stencil), products_by_definition(axis)) << pass << " " << each;
        }
    }
}

constexpr int many_threads = 64;

// The share of the threads' time that equal pieces keep busy.
double evenness(Dim pieces) { return double(pieces) / double(round_up(pieces, many_threads)); }

std::vector<Workload> large_workloads(const std::string& pass) {
    std::vector<Workload> workloads;
    for (const char* shape :
         {"mb1ic64ih56oc64kh3ph1", "mb1ic512ih7oc512kh3ph1", "mb3ic256ih14oc1024kh1",
          "mb5ic3ih224oc64kh7sh2ph3", "mb1ic80iw3000oc384kw3pw1", "g32mb7ic128ih56oc128kh3ph1"})
        for (const Machine& machine : {zen3, zen5})
            workloads.push_back(
                {stencil_of("conv --dir=" + pass + " " + shape), machine.with_cores(many_threads)});
    return workloads;
}

TEST(DirectBlocking, SplitsDataPassesEvenlyOverManyThreads) {
    for (const Workload& workload : large_workloads("fwd_i")) {
        const ChannelBlocking channels = block_by_channels(workload);
        EXPECT_EQ(channels.workers, many_threads);
        EXPECT_GE(evenness(channels.pieces()), 0.85);
        const std::optional<PixelBlocking> pixels = block_by_pixels(workload);
        ASSERT_TRUE(pixels);
        EXPECT_GE(evenness(pixels->grid.pieces()), 0.75);
        EXPECT_LE(pixels->in_place ? 0 : pixels->planes.bytes, worker_scratch_limit);
    }
}

TEST(DirectBlocking, SplitsWeightGradientsEvenlyOverManyThreads) {
    for (const Workload& workload : large_workloads("bwd_w")) {
        const GradientBlocking blocking = block_weights_gradient(workload, true);
        EXPECT_GE(evenness(blocking.tasks.pieces()), 0.75);
        const Stencil& stencil = workload.stencil;
        const Dim weights =
            stencil.groups * stencil.target_channels * stencil.source_channels * stencil.taps();
        EXPECT_LE((blocking.tasks[0].parts - 1) * bytes_of(dnnl_f32, weights),
                  many_threads * worker_scratch_limit);
    }
}

TEST(DirectBlocking, WalksNarrowPanelsAndPlainDataByLines) {
    const Machine machine = zen5;
    EXPECT_EQ(block_by_channels({stencil_of("conv g16mb1ic256ih14oc256kh3ph1"), machine.with_cores(2)}).walk,
              WalkKind::lines);
    const Workload plain{stencil_of("conv mb1ic100ih7oc70kh3ph1"), machine.with_cores(2)};
    EXPECT_TRUE(block_plain_by_channels(plain, 2 * block_by_channels(plain).cycles));
}

TEST(DirectBlocking, ChoosesAmxForDenseLayers) {
    const Machine machine = sapphire_rapids;
    Workload workload{stencil_of("conv mb2ic64ih13oc48kh3ph1"), machine.with_cores(2), dnnl_bf16, dnnl_bf16,
                      dnnl_bf16};
    EXPECT_EQ(block_by_channels(workload).walk, WalkKind::flat);
    EXPECT_TRUE(block_weights_gradient(workload, false).tile.amx());
    workload.stencil = stencil_of("conv mb2ic70ih9oc33kh1");
    EXPECT_TRUE(block_by_channels(workload).tile.amx());
}

TEST(DirectBlocking, KeepsATinyProblemOnOneThread) {
    const Workload workload{stencil_of("conv mb1ic8ih4oc8kh3ph1"), zen3.with_cores(many_threads)};
    EXPECT_EQ(block_by_channels(workload).workers, 1);
    EXPECT_EQ(block_by_pixels(workload)->workers, 1);
}

} // namespace
} // namespace plugdnn::jit

// The options of ONEDNN_VERBOSE.
#include <plugdnn/plugdnn.hpp>

#include "support/new_process.hpp"
#include "support/process.hpp"

namespace plugdnn::testing {
namespace {

using dnnl::memory;

// A call that works, two mistakes, a refusal, and a plugin that fails.
std::string trace_of_mishaps() {
    const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
    const auto square = [](memory::dim size) {
        return memory::desc({size, size}, memory::data_type::f32, memory::format_tag::ab);
    };
    const memory data(square(2), cpu), result(square(2), cpu);
    const std::unordered_map<int, memory> arguments{
        {DNNL_ARG_SRC, data}, {DNNL_ARG_WEIGHTS, data}, {DNNL_ARG_DST, result}};
    ::testing::internal::CaptureStdout();
    EXPECT_THROW(dnnl::matmul::primitive_desc(cpu, square(2), square(3), square(2)), dnnl::error);
    const dnnl::primitive product(from_text(cpu, "matmul 2x2:2x2"));
    product.execute(dnnl::stream(cpu), arguments);
    EXPECT_THROW(product.execute(dnnl::stream(cpu), {}), dnnl::error);
    from_text(cpu, "matmul --attr-post-ops=relu 2x2:2x2", "secretive,*");
    const dnnl::primitive burning(from_text(cpu, "matmul 2x2:2x2", "secretive:packed"));
    EXPECT_THROW(burning.execute(dnnl::stream(cpu), arguments), dnnl::error);
    return ::testing::internal::GetCapturedStdout();
}

constexpr std::string_view executed = "primitive,exec,cpu,matmul,";
constexpr std::string_view misdescribed = "primitive,create:check,matmul,";
constexpr std::string_view miscalled = "primitive,exec:check,matmul,matmul: src is missing";
constexpr std::string_view refused = "primitive,create:dispatch,matmul,secretive:packed,does not take";
constexpr std::string_view failed = "primitive,error,matmul,secretive:packed: the accelerator is on fire";

void expect_lines(const char* options, const std::vector<std::string_view>& expected) {
    expect_in_new_process([&] {
        setenv("ONEDNN_VERBOSE", options, 1);
        const std::string trace = trace_of_mishaps();
        for (const std::string_view line : {executed, misdescribed, miscalled, refused, failed})
            EXPECT_EQ(trace.find(line) != std::string::npos, std::ranges::count(expected, line) > 0)
                << options << ": " << line << " in\n"
                << trace;
    });
}

TEST(Verbose, EachOptionShowsItsOwnLines) {
    expect_lines("", {});
    expect_lines("error", {failed});
    expect_lines("check", {misdescribed, miscalled});
    expect_lines("dispatch", {refused});
    expect_lines("1", {executed, failed});
    expect_lines("all", {executed, misdescribed, miscalled, refused, failed});
}

TEST(Verbose, AFilterNamesPrimitivesOrAllOfThem) {
    expect_lines("profile_exec,filter=prim", {executed});
    expect_lines("profile_exec,dispatch,filter=conv|mat", {executed, refused});
    expect_lines("all,filter=graph", {});
}

} // namespace
} // namespace plugdnn::testing

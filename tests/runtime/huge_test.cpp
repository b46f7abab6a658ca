// Tensors past 2^31 elements. Their pages stay untouched, and so cost nothing, but for the few that
// hold a value and the outputs.
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <map>
#include <plugdnn/plugdnn.hpp>
#include <plugdnn/sdk/values.hpp>

#include "harness/descriptors.hpp"
#include "support/process.hpp"

namespace plugdnn {
namespace {

// Zeros, in the descriptor's layout.
class Sparse {
public:
    Sparse(const harness::Descriptor& descriptor, int id)
        : tensor_(harness::problem_of(descriptor)[id]),
          data_(mmap(nullptr, byte_span(tensor_), PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)),
          memory_(descriptor.query_md(dnnl::query::exec_arg_md, id), descriptor.get_engine(), data_) {
        madvise(data_, byte_span(tensor_), MADV_HUGEPAGE);
    }
    Sparse(const Sparse&) = delete;
    Sparse& operator=(const Sparse&) = delete;
    ~Sparse() { munmap(data_, byte_span(tensor_)); }

    const dnnl::memory& memory() const { return memory_; }
    double last() const { return load_value(data_, tensor_.type, element_span(tensor_) - 1); }
    double first() const { return load_value(data_, tensor_.type, 0); }
    void set_last(double value) { store_value(data_, tensor_.type, element_span(tensor_) - 1, value); }

private:
    Tensor tensor_;
    void* data_;
    dnnl::memory memory_;
};

// The last element of each input is 3, so only the last of the output is not zero.
void expect_last(const std::string& problem, double expected) {
    if (testing::sanitized) GTEST_SKIP() << "too slow under a sanitizer";
    const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
    const harness::Descriptor descriptor = from_text(engine, problem, "cpu_jit");
    std::map<int, Sparse> tensors;
    std::unordered_map<int, dnnl::memory> arguments;
    for (const Argument& argument : harness::problem_of(descriptor).arguments()) {
        Sparse& tensor = tensors.try_emplace(argument.id, descriptor, argument.id).first->second;
        if (argument.access == plugdnn_read) tensor.set_last(3);
        arguments[argument.id] = tensor.memory();
    }
    dnnl::primitive(descriptor).execute(dnnl::stream(engine), arguments);
    EXPECT_EQ(tensors.at(DNNL_ARG_DST).last(), expected) << problem;
    EXPECT_EQ(tensors.at(DNNL_ARG_DST).first(), 0) << problem;
}

TEST(Huge, Reorder) { expect_last("reorder --sdt=u8 --ddt=s8 --stag=ab --dtag=ba 47000x47000", 3); }
TEST(Huge, Eltwise) { expect_last("eltwise --dt=s8 --alg=relu 2200000001", 3); }
TEST(Huge, Binary) { expect_last("binary --alg=mul --sdt=u8:u8 --ddt=u8 47000x47000:1x47000", 9); }
TEST(Huge, Reduction) { expect_last("reduction --alg=sum 47000x47000:47000x1", 3); }
TEST(Huge, Matmul) { expect_last("matmul --stag=ab --wtag=ab --dtag=ab 47000x47000:47000x2", 9); }
TEST(Huge, Convolution) {
    expect_last("conv --dir=FWD_I --stag=nhwc --wtag=oihw --dtag=nhwc mb3ic256ih1700oc2kh1ph0", 9);
}
TEST(Huge, Pooling) { expect_last("pool --dir=FWD_I --alg=max --tag=nhwc mb3ic256ih1700kh10sh10ph0", 3); }

} // namespace
} // namespace plugdnn

// An execution allocates nothing. The sanitizers have a malloc of their own, so they go without this.
#include "graph/model.hpp"

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) && !defined(__clang__)

namespace {
thread_local size_t allocations = 0;
}

extern "C" void* __libc_malloc(size_t size);

extern "C" void* malloc(size_t size) {
    ++allocations;
    return __libc_malloc(size);
}

using namespace graph_tests;

TEST(Memory, AnExecutionAllocatesNothing) {
    const plugdnn::graph::store store;
    Model model({.store = store.get()});
    const Value rows = model.add(plugdnn::graph::kind::Gather,
                                 {model.constant({9, 32}), model.input({3}, {8, 0, 2}, Type::s64)});
    const Value scores = model.add(Kind::MatMul, {rows, model.constant({32, 48})});
    model.add(Kind::MatMul, {model.add(Kind::SoftMax, {scores}), model.constant({48, 8})});
    model.run();
    ASSERT_GT(allocations, 0U);
    const dnnl::stream stream(test_engine());
    const size_t before = allocations;
    model.compiled.execute(stream, model.inputs, model.outputs);
    EXPECT_EQ(allocations, before);
}

#endif

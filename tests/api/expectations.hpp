// What the API tests share: checks of failures, and tensors as vectors.
#pragma once

#include <gtest/gtest.h>

#include "catalog.hpp"
#include "support/failure.hpp"

#define EXPECT_INVALID(cause, ...) \
    EXPECT_TRUE(fails_with(dnnl_invalid_arguments, cause, [&] { __VA_ARGS__; }))
#define EXPECT_UNSUPPORTED(cause, ...) \
    EXPECT_TRUE(fails_with(dnnl_unimplemented, cause, [&] { __VA_ARGS__; }))

// Small integers, whose sums and products are exact in every type that the tests use.
template <class Element>
std::vector<Element> pattern(size_t count, int period = 7) {
    std::vector<Element> values(count);
    for (size_t index = 0; index < count; ++index)
        values[index] = Element(int(index * 5 % period) - (std::is_signed_v<Element> ? period / 2 : 0));
    return values;
}

// The bytes of `data`, which `from` describes, as `to` describes them.
template <class Result = float, class Element>
std::vector<Result> reordered(std::vector<Element> data, const Desc& from, const Desc& to) {
    std::vector<Result> result(to.get_size() / sizeof(Result), Result(99));
    const dnnl::memory source(from, cpu(), data.data()), destination(to, cpu(), result.data());
    dnnl::reorder(source, destination).execute(dnnl::stream(cpu()), source, destination);
    return result;
}

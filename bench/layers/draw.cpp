// Prints a seeded list of layers that networks might have, for `plugdnn compare` to find slow paths with.
//
//   plugdnn-draw-layers SEED [COUNT]
#include <charconv>
#include <cstdio>
#include <string_view>

#include "check/generator/generator.hpp"

namespace {

using namespace plugdnn::check;

// From a few microseconds, where overheads decide, to a few milliseconds, where the caches do.
constexpr Budget budgets[] = {
    {.elements = 1e5, .flops = 1e7}, {.elements = 1e6, .flops = 2e8}, {.elements = 6e6, .flops = 2e9}};

// These have most of a network's time, and by far the most kernels.
int weight_of(const Primitive& primitive) {
    return primitive.kind == dnnl_convolution || primitive.kind == dnnl_matmul ? 5 : 1;
}

template <class Number>
bool read_number(std::string_view text, Number& number) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    return error == std::errc() && end == text.end();
}

} // namespace

int main(int count, char** words) {
    uint64_t seed = 0;
    int layers = 12;
    if (count < 2 || count > 3 || !read_number(words[1], seed) ||
        (count == 3 && !read_number(words[2], layers))) {
        std::fputs("Give a seed, and optionally the number of layers for each primitive.\n", stderr);
        return 2;
    }
    for (const Primitive& primitive : generated_primitives()) {
        if (!primitive.draw_layer) continue;
        for (int number = 0; number < layers * weight_of(primitive); ++number)
            std::puts(generate_layer(primitive, seed, number, budgets[number % std::size(budgets)]).c_str());
    }
    return std::fflush(stdout) == 0 ? 0 : 2;
}

#include "sweep/problems.hpp"

#include <algorithm>
#include <functional>
#include <stdexcept>

namespace plugdnn::sweep {
namespace {

constexpr check::Budget usual_budget{.elements = 2e6, .flops = 3e8};
constexpr Dim largest_planned_scale = 1000;

int turns_of(dnnl_primitive_kind_t kind) {
    if (kind == dnnl_convolution) return 8;
    if (kind == dnnl_matmul) return 6;
    return is_one_of(kind, dnnl_deconvolution, dnnl_inner_product, dnnl_rnn, dnnl_pooling) ? 2 : 1;
}

bool is_called(const check::Primitive& primitive, const std::string& name) {
    return name == primitive.name || name == primitive.short_name;
}

} // namespace

Problems::Problems(const std::vector<std::string>& primitives, uint64_t seed, double scale, double share_run)
    : seed_(seed), scale_(scale), share_run_(share_run) {
    const std::span all = check::generated_primitives();
    for (const std::string& name : primitives)
        if (std::ranges::none_of(all, [&](const auto& primitive) { return is_called(primitive, name); }))
            throw std::invalid_argument("there is no primitive called " + name);
    for (const check::Primitive& primitive : all)
        if (primitives.empty() || std::ranges::any_of(primitives, std::bind_front(is_called, primitive)))
            turns_.insert(turns_.end(), turns_of(primitive.kind), &primitive);
}

Case Problems::operator[](int number) const {
    const check::Primitive& primitive = *turns_[number % turns_.size()];
    harness::Random random(seed_, number);
    const bool is_run = random.chance(share_run_);
    // A few of those that are run are beyond the last cache.
    const double scale = is_run ? scale_ * (random.chance(0.03) ? 12 : 1)
                                : double(check::Dice(random).any_magnitude(1, largest_planned_scale));
    const check::Budget budget{scale * usual_budget.elements, is_run ? scale * usual_budget.flops : 1e15};
    if (!primitive.draw_layer || random.chance(0.6))
        return {generate_stretched_problem(primitive, seed_, number, budget), is_run};
    // A scratchpad of our own can be guarded.
    std::string layer = generate_layer(primitive, seed_, number, budget);
    return {layer.insert(layer.find(' '), " --attr-scratchpad=user"), is_run};
}

} // namespace plugdnn::sweep

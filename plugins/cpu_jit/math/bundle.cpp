#include "math/bundle.hpp"

namespace plugdnn::jit {
namespace {

template <std::same_as<Bundle>... Bundles>
Bundle lift(std::type_identity_t<Vec (*)(std::conditional_t<true, Operand, Bundles>...)> operation,
            Bundles&... bundles) {
    return each(operation, std::move(bundles)...);
}

} // namespace

void Bundle::prepare_to_serve(int count) {
    if (size() < count && !parts_[0].place.in_register() && free_vectors() > count + 1)
        parts_[0] = Vec(std::move(parts_[0]));
}

Bundle operator+(Bundle a, Bundle b) { return lift(operator+, a, b); }
Bundle operator-(Bundle a, Bundle b) { return lift(operator-, a, b); }
Bundle operator*(Bundle a, Bundle b) { return lift(operator*, a, b); }
Bundle operator/(Bundle a, Bundle b) { return lift(operator/, a, b); }
Bundle fma(Bundle a, Bundle b, Bundle c) { return lift(fma, a, b, c); }
Bundle fms(Bundle a, Bundle b, Bundle c) { return lift(fms, a, b, c); }
Bundle fnma(Bundle a, Bundle b, Bundle c) { return lift(fnma, a, b, c); }
Bundle min(Bundle a, Bundle b) { return lift(min, a, b); }
Bundle max(Bundle a, Bundle b) { return lift(max, a, b); }
Bundle clamp(Bundle x, float low, float high) { return min(high, max(low, std::move(x))); }
Bundle abs(Bundle x) { return lift(abs, x); }
Bundle sqrt(Bundle x) { return lift(sqrt, x); }

Bundle if_positive(Bundle x, Bundle yes, Bundle no) {
    const auto choose = [](Operand x, Operand yes, Operand no) {
        const Mask positive = std::move(x) > 0.f;
        return select(positive, std::move(yes), std::move(no));
    };
    return each(choose, std::move(x), std::move(yes), std::move(no));
}

} // namespace plugdnn::jit

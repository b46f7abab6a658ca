// Several vectors that go through a calculation in lockstep.
//
// A transcendental function is a long chain of dependent instructions, and a processor's scheduler is too
// small to overlap enough such chains when they come one after another. Each operation on a Bundle is emitted
// for all of its vectors before the next, which keeps the pipes full and loads each constant once.
#pragma once

#include <algorithm>
#include <vector>

#include "vector/vec.hpp"

namespace plugdnn::jit {

// As with an Operand, a copy borrows the registers and a move hands them over. A bundle of one part, such as
// a constant, serves every part of the bundles that it meets.
class Bundle {
public:
    Bundle() = default;
    explicit Bundle(Operand only) { add(std::move(only)); }
    template <std::same_as<float> Float>
    Bundle(Float constant) : Bundle(Operand(constant)) {}

    int size() const { return static_cast<int>(parts_.size()); }
    bool is_owned() const { return static_cast<bool>(parts_[0].owned); }
    void add(Operand part) { parts_.push_back(std::move(part)); }
    // Hands over one part, unless it has to serve others among `count`.
    Operand take(int part, int count) { return size() < count ? parts_[0] : std::move(parts_[part]); }
    // Loads a part that is about to serve `count` others, if registers are plenty.
    void prepare_to_serve(int count);

private:
    std::vector<Operand> parts_;
};

// Applies a function of Operands to the corresponding parts of bundles.
template <class Function, std::same_as<Bundle>... Bundles>
Bundle each(const Function& function, Bundles... bundles) {
    const int count = std::max({bundles.size()...});
    (bundles.prepare_to_serve(count), ...);
    Bundle result;
    for (int part = 0; part < count; ++part) result.add(function(bundles.take(part, count)...));
    ((bundles = {}), ...); // Parameters would live until the end of the caller's expression.
    return result;
}

// Applies a function that needs `spare` more registers for each part, to as many parts at a time as fit.
template <class Function>
Bundle in_groups(int spare, Bundle x, const Function& function) {
    constexpr int for_constants = 2;
    if (!x.is_owned()) ++spare; // For its copy.
    Bundle result;
    for (int done = 0; done < x.size();) {
        const int left = x.size() - done, most = std::max((free_vectors() - for_constants) / spare, 1);
        Bundle group;
        for (Dim count = ceil_div(left, ceil_div(left, most)); count > 0; --count)
            group.add(Vec(x.take(done++, x.size())));
        group = function(std::move(group));
        for (int part = 0; part < group.size(); ++part) result.add(group.take(part, group.size()));
    }
    return result;
}

// These mean what they do for a Vec.
Bundle operator+(Bundle a, Bundle b);
Bundle operator-(Bundle a, Bundle b);
Bundle operator*(Bundle a, Bundle b);
Bundle operator/(Bundle a, Bundle b);
Bundle fma(Bundle a, Bundle b, Bundle c);
Bundle fms(Bundle a, Bundle b, Bundle c);
Bundle fnma(Bundle a, Bundle b, Bundle c);
Bundle min(Bundle a, Bundle b);
Bundle max(Bundle a, Bundle b);
Bundle clamp(Bundle x, float low, float high);
Bundle abs(Bundle x);
Bundle sqrt(Bundle x);
Bundle if_positive(Bundle x, Bundle yes, Bundle no);

} // namespace plugdnn::jit

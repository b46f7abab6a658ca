// Emits the arithmetic of a sweep's steps on a bundle of vectors, and knows how many registers that takes.
// Where the vectors lie is the business of the loops around it.
#pragma once

#include <functional>

#include "math/bundle.hpp"
#include "stream/sweep.hpp"
#include "vector/lanes.hpp"
#include "vector/memory.hpp"

namespace plugdnn::jit::stream {

Combine combiner(Fold fold);
Operand identity(Fold fold);

// What a step writes or folds: the product of both bundles, if the second has parts.
struct Terms {
    Bundle values, factors;

    Operand take(int part, int count);
    Vec folded(Fold fold, int count);
    // Folds one part into a running result, but for the lanes beyond the tail.
    void fold_into(Vec& total, Fold fold, int part, int count, const Tail& tail);
};

Vec load_for(const Step& step, const Address& from, const Tail& tail);
Vec broadcast_for(const Step& step, const Address& from);
void store_for(const Step& step, const Address& to, Operand x, const Tail& tail);
void store_four_for(const Step& step, const Address& to, Terms x); // Side by side, as bytes.
// The even and the odd elements of two vectors of bf16, which need no shuffle to be widened or narrowed.
void load_pairs(const Address& from, Bundle& into);
void store_pairs_for(const Step& step, const Address& to, Operand even, Operand odd);
// Folds x into the running results at an address.
void fold_into(Fold fold, const Address& results, Operand x, const Tail& tail);

// What a loop does with each step that reads a slot.
struct ReadPattern {
    bool differs_by_part; // The parts of a bundle get different values.
    bool changes;         // Each turn of the loop gets other values.
};

class Evaluator {
public:
    using Read = std::function<Bundle(const Step&)>;
    using Write = std::function<void(const Step&, Terms)>;

    // For bundles of `width` vectors. Values that the loop does not change are computed before it if `spare`
    // registers have room for them.
    Evaluator(std::span<const Step> steps, int width, int spare,
              const std::function<ReadPattern(const Step&)>& pattern_of);

    bool fits() const { return fits_; }
    void before_loop(const Read& read);
    void in_loop(const Read& read, const Write& write);

private:
    struct Use {
        int parts = 1;
        bool changes = false;
        int last_reader = -1;
        bool read_in_loop = false;
    };

    // The registers of the inputs that a step is the last to read.
    struct Release {
        int freed = 0;
        int reused = 0; // Those of them that its result takes over.
    };

    bool is_hoisted(int index) const { return hoists_ && !uses_[index].changes; }
    bool dies_at(int value, int reader) const;
    int registers_held_by(int index) const;
    Release released_by(int index) const;
    int registers_needed() const;
    void evaluate(int index, const Read& read, const Write& write);

    std::span<const Step> steps_;
    std::vector<Use> uses_;
    std::vector<Bundle> values_;
    bool hoists_ = true;
    bool fits_ = false;
};

} // namespace plugdnn::jit::stream

// Calls in a row find their weights in the caches. In a model, all the other layers run between two uses of
// them. This times calls on copies of the weights, after reading as much else as those layers would.
#pragma once

#include "harness/trial.hpp"

namespace plugdnn::harness {

// What a model keeps for this problem from one pass to the next. Zero for a problem without weights.
size_t weight_bytes(ProblemView problem);

class ColdWeights {
public:
    // `working_set` is the size of all the model's weights.
    explicit ColdWeights(size_t working_set);

    // Whether the other weights are enough to push this problem's out of a cache.
    bool apply_to(const Descriptor& descriptor) const;
    // Copies of the trial's weights for up to `calls` calls. They last until the next use of this object.
    std::vector<Trial::Substitutes> prepare(const Trial& trial, int calls);

private:
    size_t size_;
    dnnl::memory ballast_; // The copies, and then the stand-in for the other weights.
};

} // namespace plugdnn::harness

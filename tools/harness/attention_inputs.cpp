#include "harness/attention_inputs.hpp"

#include "harness/random.hpp"

namespace plugdnn::harness {
namespace {

enum class Pattern { padded_after, padded_before, causal, holes, count };

} // namespace

HostTensor make_attention_mask(ProblemView problem, uint64_t seed) {
    const Tensor& tensor = problem[PLUGDNN_ARG_MASK];
    HostTensor mask(tensor);
    const Dim rows = tensor.dims[tensor.rank - 2], keys = tensor.dims[tensor.rank - 1];
    const bool is_boolean = is_integer(tensor.type), has_infinity = bit_width(tensor.type) >= 16;
    Random random(seed, uint64_t(mask.size()));
    for (Dim position = 0; position < mask.size();) {
        const auto pattern = Pattern(random.between(0, Dim(Pattern::count) - 1));
        const Dim padding = random.between(0, keys / 4);
        const bool adds_bias = !is_boolean && random.chance(0.3);
        const double hidden = is_boolean ? 0 : has_infinity ? -HUGE_VAL : -16;
        for (Dim row = 0; row < rows; ++row) {
            for (Dim key = 0; key < keys; ++key, ++position) {
                const bool hides[] = {key >= keys - padding, key < padding,
                                      key < padding / 2 || key > row + keys - rows, random.chance(0.2)};
                const double shown = adds_bias ? 4 * random.fraction() - 2 : double(is_boolean);
                mask.set(position, hides[int(pattern)] ? hidden : shown);
            }
        }
    }
    return mask;
}

} // namespace plugdnn::harness

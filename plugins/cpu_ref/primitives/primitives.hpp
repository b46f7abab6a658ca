// Each primitive is one function that reads its problem and computes it, in whichever pass it asks for.
// There is no state between planning and execution.
#pragma once

#include <plugdnn/sdk/kernel.hpp>

namespace plugdnn::reference {

void compute_attention(const Execution& execution);
void compute_binary(const Execution& execution);
void compute_brgemm(const Execution& execution);
void compute_concat(const Execution& execution);
void compute_convolution(const Execution& execution); // And deconvolution.
void compute_eltwise(const Execution& execution);
void compute_grouped_matmul(const Execution& execution);
void compute_inner_product(const Execution& execution);
void compute_lrn(const Execution& execution);
void compute_matmul(const Execution& execution);
void compute_normalization(const Execution& execution); // Batch, layer and group.
void compute_pooling(const Execution& execution);
void compute_prelu(const Execution& execution);
void compute_reduction(const Execution& execution);
void compute_reorder(const Execution& execution);
void compute_resampling(const Execution& execution);
void compute_rnn(const Execution& execution);
void compute_shuffle(const Execution& execution);
void compute_softmax(const Execution& execution);
void compute_sparse_matmul(const Execution& execution);
void compute_sum(const Execution& execution);

// What a convolution writes for its depthwise post-op to read, in scratch memory. Rank zero without one.
Tensor intermediate_of(ProblemView problem);
// The same for a matmul with dynamic scales.
Tensor unscaled_result_of(ProblemView problem);

// A reorder with a sparse or packed tensor, or a matmul with packed weights: `compute` on a dense copy.
void compute_decoded(const Execution& execution, void (*compute)(const Execution&));
// What that or a sparse matmul needs, after the two tensors above.
size_t encoding_scratch_bytes(ProblemView problem);

} // namespace plugdnn::reference

// The shape rules of each primitive, and the checks that they are written in.
#pragma once

#include "base/error.hpp"
#include "problem/problem.hpp"

namespace plugdnn::core {

// An argument's tensor, which must be there, with a rank in the given range.
const Tensor& expect_tensor(const Problem& problem, int id, int lowest_rank = 1,
                            int highest_rank = DNNL_MAX_NDIMS);
void expect_shape(const Problem& problem, int id, Shape shape);
// Each dimension is that of `shape`, or one.
void expect_broadcast(const Problem& problem, int id, Shape shape);
void expect_algorithm(const Problem& problem, dnnl_alg_kind_t first, dnnl_alg_kind_t last);
void expect_axis(const Problem& problem, int rank);

inline void expect_shape(const Problem& problem, int id, std::initializer_list<Dim> shape) {
    expect_shape(problem, id, Shape(shape));
}

// The source and destination that this pass is given: the tensors themselves, or their gradients.
inline int source_id(const Problem& problem) {
    const bool gradient = problem.is_backward() && problem.propagation != dnnl_backward_weights;
    return gradient ? DNNL_ARG_DIFF_SRC : DNNL_ARG_SRC;
}

inline int destination_id(const Problem& problem) {
    return problem.is_backward() ? DNNL_ARG_DIFF_DST : DNNL_ARG_DST;
}

// Checks that the pass's source and destination have one shape, and returns the source.
const Tensor& expect_same_data_shape(const Problem& problem, int lowest_rank = 1);

// A host scalar as a tensor of the given rank with one element. Other descriptors are unchanged.
Desc as_broadcast_operand(const Desc& desc, int rank);

// rules_products.cpp
void complete_convolution(Problem& problem);
void complete_inner_product(Problem& problem);
void complete_matmul(Problem& problem);
void complete_brgemm(Problem& problem);
void complete_pooling(Problem& problem);

// rules_streaming.cpp
void complete_reorder(Problem& problem);
void complete_shuffle(Problem& problem);
void complete_concat(Problem& problem);
void complete_sum(Problem& problem);
void complete_eltwise(Problem& problem);
void complete_binary(Problem& problem);
void complete_prelu(Problem& problem);
void complete_softmax(Problem& problem);
void complete_reduction(Problem& problem);
void complete_resampling(Problem& problem);
void complete_lrn(Problem& problem);

// rules_normalization.cpp
void complete_batch_normalization(Problem& problem);
void complete_layer_normalization(Problem& problem);
void complete_group_normalization(Problem& problem);

// rules_rnn.cpp
void complete_rnn(Problem& problem);

// rules_attention.cpp
void complete_attention(Problem& problem);

// rules_encodings.cpp
uint32_t encoding_features(const Problem& problem);
// Which tensors may be sparse, packed or grouped, and with which types and attributes.
void check_encodings(const Problem& problem);
void complete_grouped_matmul(Problem& problem);
// A binary post-op's operand, which may have one value for each group.
void expect_grouped_operand(const Problem& problem, int id, bool is_host_scalar);

// rules_random.cpp
uint32_t random_features(const Problem& problem);
void add_random_arguments(Problem& problem);
// The reverse: sets the attributes that such arguments stand for.
void take_random_attributes(Problem& problem);

// rules_attributes.cpp
void add_attribute_arguments(Problem& problem);
// The plugdnn_feature_... values that the attributes ask for.
uint32_t attribute_features(const Problem& problem);
// The data of an argument that an attribute holds itself, or null if the application passes it.
const void* constant_argument(const Problem& problem, int id);

} // namespace plugdnn::core

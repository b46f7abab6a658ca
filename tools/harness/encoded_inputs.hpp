// What sparse, packed and grouped arguments hold besides their values.
#pragma once

#include <plugdnn/sdk/encodings.hpp>

#include "harness/host_tensor.hpp"

namespace plugdnn::harness {

// The values that an input is given: a vector of the entries of CSR or COO, and otherwise every element.
Tensor given_values(const Tensor& tensor);

// A buffer of indices or offsets. Rows and groups differ in length, and some are empty.
HostTensor make_indices(ProblemView problem, int id, uint64_t seed);

// Clears elements of an input that is, or is reordered into, a tensor with room for only so many nonzeros.
void thin_out(ProblemView problem, int id, uint64_t seed, HostTensor& values);

} // namespace plugdnn::harness

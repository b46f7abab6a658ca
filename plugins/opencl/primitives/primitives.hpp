// Each function writes the schedule of some primitives. It may throw `dnnl_unimplemented` to decline.
// Those that take a method choose their own layouts; the others find them chosen.
#pragma once

#include "primitives/formulas.hpp"

namespace plugdnn::opencl {

void schedule_binary(Schedule& schedule);
void schedule_concat(Schedule& schedule);
void schedule_eltwise(Schedule& schedule);
void schedule_reorder(Schedule& schedule);
void schedule_shuffle(Schedule& schedule);
void schedule_sum(Schedule& schedule);

void schedule_normalization(Schedule& schedule);
void schedule_prelu(Schedule& schedule);
void schedule_reduction(Schedule& schedule);
void schedule_softmax(Schedule& schedule);

void schedule_lrn(Schedule& schedule);
void schedule_pooling(Schedule& schedule);
void schedule_resampling(Schedule& schedule);
// For a convolution whose layouts are chosen. False, with nothing written, unless it is depthwise and a
// window can take it.
bool schedule_depthwise(Schedule& schedule);

void schedule_convolution(Schedule& schedule, Method method);
void schedule_matrix_product(Schedule& schedule, Method method);
void schedule_rnn(Schedule& schedule);
void schedule_attention(Schedule& schedule);

// Zeroes the padding of every blocked output.
void schedule_zero_padding(Schedule& schedule);

} // namespace plugdnn::opencl

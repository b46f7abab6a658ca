// Each of these draws one problem of its primitive.
#pragma once

#include "check/generator/draft.hpp"

namespace plugdnn::check {

void draw_attention(Draft& draft);
void draw_batch_normalization(Draft& draft);
void draw_binary(Draft& draft);
void draw_brgemm(Draft& draft);
void draw_concat(Draft& draft);
void draw_convolution(Draft& draft);
void draw_deconvolution(Draft& draft);
void draw_eltwise(Draft& draft);
void draw_encoded_matmul(Draft& draft);
void draw_encoded_reorder(Draft& draft);
void draw_group_normalization(Draft& draft);
void draw_inner_product(Draft& draft);
void draw_layer_normalization(Draft& draft);
void draw_lrn(Draft& draft);
void draw_matmul(Draft& draft);
void draw_pooling(Draft& draft);
void draw_prelu(Draft& draft);
void draw_reduction(Draft& draft);
void draw_reorder(Draft& draft);
void draw_resampling(Draft& draft);
void draw_rnn(Draft& draft);
void draw_shuffle(Draft& draft);
void draw_softmax(Draft& draft);
void draw_sum(Draft& draft);

} // namespace plugdnn::check

// Descriptors of the six recurrent cells.
#include "api/describe.hpp"

using namespace plugdnn;
using namespace plugdnn::core;

namespace {

// The tensors of a cell, or their gradients.
struct CellTensors {
    Md src_layer, src_iter, weights_layer, weights_iter, bias, dst_layer, dst_iter;
    Md attention, src_iter_c, dst_iter_c, peephole, projection;

    std::array<TensorArgument, 12> by_id() const {
        return {{{DNNL_ARG_SRC_LAYER, src_layer},
                 {DNNL_ARG_SRC_ITER, src_iter},
                 {DNNL_ARG_SRC_ITER_C, src_iter_c},
                 {DNNL_ARG_AUGRU_ATTENTION, attention},
                 {DNNL_ARG_DST_LAYER, dst_layer},
                 {DNNL_ARG_DST_ITER, dst_iter},
                 {DNNL_ARG_DST_ITER_C, dst_iter_c},
                 {DNNL_ARG_WEIGHTS_LAYER, weights_layer},
                 {DNNL_ARG_WEIGHTS_ITER, weights_iter},
                 {DNNL_ARG_WEIGHTS_PEEPHOLE, peephole},
                 {DNNL_ARG_WEIGHTS_PROJECTION, projection},
                 {DNNL_ARG_BIAS, bias}}};
    }
};

dnnl_status_t describe_cell(dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
                            dnnl_alg_kind_t cell, const Parameters& parameters,
                            const_dnnl_primitive_attr_t attr, const CellTensors& tensors,
                            const std::optional<CellTensors>& gradients = {},
                            const_dnnl_primitive_desc_t hint = nullptr) {
    return answer(result, [&] {
        Request request =
            request_for(engine, {dnnl_rnn,
                                 gradients ? backward_pass(propagation) : forward_pass(propagation),
                                 cell,
                                 {},
                                 parameters,
                                 attr});
        for (const auto& [id, desc] : tensors.by_id()) request.problem.set(id, desc);
        if (gradients)
            for (const auto& [id, desc] : gradients->by_id()) request.problem.set(gradient_of(id), desc);
        return describe(std::move(request), hint);
    });
}

} // namespace

dnnl_status_t dnnl_vanilla_rnn_forward_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
    dnnl_alg_kind_t activation, dnnl_rnn_direction_t direction, Md src_layer, Md src_iter, Md weights_layer,
    Md weights_iter, Md bias, Md dst_layer, Md dst_iter, unsigned flags, float alpha, float beta,
    const_dnnl_primitive_attr_t attr) {
    return describe_cell(
        result, engine, propagation, dnnl_vanilla_rnn,
        {.alpha = alpha, .beta = beta, .flags = flags, .activation = activation, .direction = direction},
        attr, {src_layer, src_iter, weights_layer, weights_iter, bias, dst_layer, dst_iter});
}

dnnl_status_t dnnl_vanilla_rnn_backward_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
    dnnl_alg_kind_t activation, dnnl_rnn_direction_t direction, Md src_layer, Md src_iter, Md weights_layer,
    Md weights_iter, Md bias, Md dst_layer, Md dst_iter, Md diff_src_layer, Md diff_src_iter,
    Md diff_weights_layer, Md diff_weights_iter, Md diff_bias, Md diff_dst_layer, Md diff_dst_iter,
    unsigned flags, float alpha, float beta, const_dnnl_primitive_desc_t hint,
    const_dnnl_primitive_attr_t attr) {
    return describe_cell(
        result, engine, propagation, dnnl_vanilla_rnn,
        {.alpha = alpha, .beta = beta, .flags = flags, .activation = activation, .direction = direction},
        attr, {src_layer, src_iter, weights_layer, weights_iter, bias, dst_layer, dst_iter},
        CellTensors{diff_src_layer, diff_src_iter, diff_weights_layer, diff_weights_iter, diff_bias,
                    diff_dst_layer, diff_dst_iter},
        hint);
}

dnnl_status_t dnnl_lstm_forward_primitive_desc_create(dnnl_primitive_desc_t* result, dnnl_engine_t engine,
                                                      dnnl_prop_kind_t propagation,
                                                      dnnl_rnn_direction_t direction, Md src_layer,
                                                      Md src_iter, Md src_iter_c, Md weights_layer,
                                                      Md weights_iter, Md peephole, Md projection, Md bias,
                                                      Md dst_layer, Md dst_iter, Md dst_iter_c,
                                                      unsigned flags, const_dnnl_primitive_attr_t attr) {
    return describe_cell(result, engine, propagation, dnnl_vanilla_lstm,
                         {.flags = flags, .direction = direction}, attr,
                         {src_layer, src_iter, weights_layer, weights_iter, bias, dst_layer, dst_iter,
                          nullptr, src_iter_c, dst_iter_c, peephole, projection});
}

dnnl_status_t dnnl_lstm_backward_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
    dnnl_rnn_direction_t direction, Md src_layer, Md src_iter, Md src_iter_c, Md weights_layer,
    Md weights_iter, Md peephole, Md projection, Md bias, Md dst_layer, Md dst_iter, Md dst_iter_c,
    Md diff_src_layer, Md diff_src_iter, Md diff_src_iter_c, Md diff_weights_layer, Md diff_weights_iter,
    Md diff_peephole, Md diff_projection, Md diff_bias, Md diff_dst_layer, Md diff_dst_iter,
    Md diff_dst_iter_c, unsigned flags, const_dnnl_primitive_desc_t hint, const_dnnl_primitive_attr_t attr) {
    return describe_cell(result, engine, propagation, dnnl_vanilla_lstm,
                         {.flags = flags, .direction = direction}, attr,
                         {src_layer, src_iter, weights_layer, weights_iter, bias, dst_layer, dst_iter,
                          nullptr, src_iter_c, dst_iter_c, peephole, projection},
                         CellTensors{diff_src_layer, diff_src_iter, diff_weights_layer, diff_weights_iter,
                                     diff_bias, diff_dst_layer, diff_dst_iter, nullptr, diff_src_iter_c,
                                     diff_dst_iter_c, diff_peephole, diff_projection},
                         hint);
}

dnnl_status_t dnnl_gru_forward_primitive_desc_create(dnnl_primitive_desc_t* result, dnnl_engine_t engine,
                                                     dnnl_prop_kind_t propagation,
                                                     dnnl_rnn_direction_t direction, Md src_layer,
                                                     Md src_iter, Md weights_layer, Md weights_iter, Md bias,
                                                     Md dst_layer, Md dst_iter, unsigned flags,
                                                     const_dnnl_primitive_attr_t attr) {
    return describe_cell(result, engine, propagation, dnnl_vanilla_gru,
                         {.flags = flags, .direction = direction}, attr,
                         {src_layer, src_iter, weights_layer, weights_iter, bias, dst_layer, dst_iter});
}

dnnl_status_t dnnl_gru_backward_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
    dnnl_rnn_direction_t direction, Md src_layer, Md src_iter, Md weights_layer, Md weights_iter, Md bias,
    Md dst_layer, Md dst_iter, Md diff_src_layer, Md diff_src_iter, Md diff_weights_layer,
    Md diff_weights_iter, Md diff_bias, Md diff_dst_layer, Md diff_dst_iter, unsigned flags,
    const_dnnl_primitive_desc_t hint, const_dnnl_primitive_attr_t attr) {
    return describe_cell(result, engine, propagation, dnnl_vanilla_gru,
                         {.flags = flags, .direction = direction}, attr,
                         {src_layer, src_iter, weights_layer, weights_iter, bias, dst_layer, dst_iter},
                         CellTensors{diff_src_layer, diff_src_iter, diff_weights_layer, diff_weights_iter,
                                     diff_bias, diff_dst_layer, diff_dst_iter},
                         hint);
}

dnnl_status_t dnnl_lbr_gru_forward_primitive_desc_create(dnnl_primitive_desc_t* result, dnnl_engine_t engine,
                                                         dnnl_prop_kind_t propagation,
                                                         dnnl_rnn_direction_t direction, Md src_layer,
                                                         Md src_iter, Md weights_layer, Md weights_iter,
                                                         Md bias, Md dst_layer, Md dst_iter, unsigned flags,
                                                         const_dnnl_primitive_attr_t attr) {
    return describe_cell(result, engine, propagation, dnnl_lbr_gru, {.flags = flags, .direction = direction},
                         attr, {src_layer, src_iter, weights_layer, weights_iter, bias, dst_layer, dst_iter});
}

dnnl_status_t dnnl_lbr_gru_backward_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
    dnnl_rnn_direction_t direction, Md src_layer, Md src_iter, Md weights_layer, Md weights_iter, Md bias,
    Md dst_layer, Md dst_iter, Md diff_src_layer, Md diff_src_iter, Md diff_weights_layer,
    Md diff_weights_iter, Md diff_bias, Md diff_dst_layer, Md diff_dst_iter, unsigned flags,
    const_dnnl_primitive_desc_t hint, const_dnnl_primitive_attr_t attr) {
    return describe_cell(result, engine, propagation, dnnl_lbr_gru, {.flags = flags, .direction = direction},
                         attr, {src_layer, src_iter, weights_layer, weights_iter, bias, dst_layer, dst_iter},
                         CellTensors{diff_src_layer, diff_src_iter, diff_weights_layer, diff_weights_iter,
                                     diff_bias, diff_dst_layer, diff_dst_iter},
                         hint);
}

dnnl_status_t dnnl_augru_forward_primitive_desc_create(dnnl_primitive_desc_t* result, dnnl_engine_t engine,
                                                       dnnl_prop_kind_t propagation,
                                                       dnnl_rnn_direction_t direction, Md src_layer,
                                                       Md src_iter, Md attention, Md weights_layer,
                                                       Md weights_iter, Md bias, Md dst_layer, Md dst_iter,
                                                       unsigned flags, const_dnnl_primitive_attr_t attr) {
    return describe_cell(
        result, engine, propagation, dnnl_vanilla_augru, {.flags = flags, .direction = direction}, attr,
        {src_layer, src_iter, weights_layer, weights_iter, bias, dst_layer, dst_iter, attention});
}

dnnl_status_t dnnl_augru_backward_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
    dnnl_rnn_direction_t direction, Md src_layer, Md src_iter, Md attention, Md weights_layer,
    Md weights_iter, Md bias, Md dst_layer, Md dst_iter, Md diff_src_layer, Md diff_src_iter,
    Md diff_attention, Md diff_weights_layer, Md diff_weights_iter, Md diff_bias, Md diff_dst_layer,
    Md diff_dst_iter, unsigned flags, const_dnnl_primitive_desc_t hint, const_dnnl_primitive_attr_t attr) {
    return describe_cell(
        result, engine, propagation, dnnl_vanilla_augru, {.flags = flags, .direction = direction}, attr,
        {src_layer, src_iter, weights_layer, weights_iter, bias, dst_layer, dst_iter, attention},
        CellTensors{diff_src_layer, diff_src_iter, diff_weights_layer, diff_weights_iter, diff_bias,
                    diff_dst_layer, diff_dst_iter, diff_attention},
        hint);
}

dnnl_status_t dnnl_lbr_augru_forward_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
    dnnl_rnn_direction_t direction, Md src_layer, Md src_iter, Md attention, Md weights_layer,
    Md weights_iter, Md bias, Md dst_layer, Md dst_iter, unsigned flags, const_dnnl_primitive_attr_t attr) {
    return describe_cell(
        result, engine, propagation, dnnl_lbr_augru, {.flags = flags, .direction = direction}, attr,
        {src_layer, src_iter, weights_layer, weights_iter, bias, dst_layer, dst_iter, attention});
}

dnnl_status_t dnnl_lbr_augru_backward_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
    dnnl_rnn_direction_t direction, Md src_layer, Md src_iter, Md attention, Md weights_layer,
    Md weights_iter, Md bias, Md dst_layer, Md dst_iter, Md diff_src_layer, Md diff_src_iter,
    Md diff_attention, Md diff_weights_layer, Md diff_weights_iter, Md diff_bias, Md diff_dst_layer,
    Md diff_dst_iter, unsigned flags, const_dnnl_primitive_desc_t hint, const_dnnl_primitive_attr_t attr) {
    return describe_cell(
        result, engine, propagation, dnnl_lbr_augru, {.flags = flags, .direction = direction}, attr,
        {src_layer, src_iter, weights_layer, weights_iter, bias, dst_layer, dst_iter, attention},
        CellTensors{diff_src_layer, diff_src_iter, diff_weights_layer, diff_weights_iter, diff_bias,
                    diff_dst_layer, diff_dst_iter, diff_attention},
        hint);
}

// Recurrent networks. A zero descriptor stands for an absent state or bias.
#pragma once

#include "oneapi/dnnl/cpp/primitive_desc.hpp"

namespace dnnl {

struct rnn_primitive_desc_base : primitive_desc {
    using primitive_desc::primitive_desc;
    rnn_primitive_desc_base() = default;
    // Copies a C descriptor, which must be an RNN of this pass and cell.
    rnn_primitive_desc_base(dnnl_primitive_desc_t source, prop_kind pass, algorithm cell)
        : rnn_primitive_desc_base(source, pass, pass, cell) {}

    // An absent tensor gives the zero descriptor. The bias and its gradient are in the base.
    memory::desc src_layer_desc() const { return argument_desc(DNNL_ARG_SRC_LAYER); }
    memory::desc src_iter_desc() const { return argument_desc(DNNL_ARG_SRC_ITER); }
    memory::desc augru_attention_desc() const { return argument_desc(DNNL_ARG_AUGRU_ATTENTION); }
    memory::desc src_iter_c_desc() const { return argument_desc(DNNL_ARG_SRC_ITER_C); }
    memory::desc weights_layer_desc() const { return argument_desc(DNNL_ARG_WEIGHTS_LAYER); }
    memory::desc weights_iter_desc() const { return argument_desc(DNNL_ARG_WEIGHTS_ITER); }
    memory::desc weights_peephole_desc() const { return argument_desc(DNNL_ARG_WEIGHTS_PEEPHOLE); }
    memory::desc weights_projection_desc() const { return argument_desc(DNNL_ARG_WEIGHTS_PROJECTION); }
    memory::desc dst_layer_desc() const { return argument_desc(DNNL_ARG_DST_LAYER); }
    memory::desc dst_iter_desc() const { return argument_desc(DNNL_ARG_DST_ITER); }
    memory::desc dst_iter_c_desc() const { return argument_desc(DNNL_ARG_DST_ITER_C); }

    memory::desc diff_src_layer_desc() const { return argument_desc(DNNL_ARG_DIFF_SRC_LAYER); }
    memory::desc diff_src_iter_desc() const { return argument_desc(DNNL_ARG_DIFF_SRC_ITER); }
    memory::desc diff_augru_attention_desc() const { return argument_desc(DNNL_ARG_DIFF_AUGRU_ATTENTION); }
    memory::desc diff_src_iter_c_desc() const { return argument_desc(DNNL_ARG_DIFF_SRC_ITER_C); }
    memory::desc diff_weights_layer_desc() const { return argument_desc(DNNL_ARG_DIFF_WEIGHTS_LAYER); }
    memory::desc diff_weights_iter_desc() const { return argument_desc(DNNL_ARG_DIFF_WEIGHTS_ITER); }
    memory::desc diff_weights_peephole_desc() const { return argument_desc(DNNL_ARG_DIFF_WEIGHTS_PEEPHOLE); }
    memory::desc diff_weights_projection_desc() const {
        return argument_desc(DNNL_ARG_DIFF_WEIGHTS_PROJECTION);
    }
    memory::desc diff_dst_layer_desc() const { return argument_desc(DNNL_ARG_DIFF_DST_LAYER); }
    memory::desc diff_dst_iter_desc() const { return argument_desc(DNNL_ARG_DIFF_DST_ITER); }
    memory::desc diff_dst_iter_c_desc() const { return argument_desc(DNNL_ARG_DIFF_DST_ITER_C); }

protected:
    rnn_primitive_desc_base(dnnl_primitive_desc_t source, prop_kind pass, prop_kind other_pass,
                            algorithm cell)
        : primitive_desc(source, primitive::kind::rnn, pass, other_pass) {
        detail::require(!source || get_cell_kind() == cell, "the descriptor is of another cell kind");
    }
};

namespace detail {

template <algorithm cell, prop_kind pass>
struct rnn_desc : rnn_primitive_desc_base {
    rnn_desc() = default;
    rnn_desc(dnnl_primitive_desc_t source)
        : rnn_primitive_desc_base(source, pass,
                                  pass == prop_kind::forward ? prop_kind::forward_inference : pass, cell) {}

    memory::desc attention_desc() const { return augru_attention_desc(); }
    memory::desc diff_attention_desc() const { return diff_augru_attention_desc(); }
};

// Each GRU shares its templates with its linear-before-reset twin.

template <algorithm cell>
struct gru_forward_of : primitive_of<gru_forward_of<cell>> {
    using primitive_of<gru_forward_of>::primitive_of;

    struct primitive_desc : rnn_desc<cell, prop_kind::forward> {
        using rnn_desc<cell, prop_kind::forward>::rnn_desc;
        primitive_desc(const engine& on, prop_kind propagation, rnn_direction direction, desc_ref src_layer,
                       desc_ref src_iter, desc_ref weights_layer, desc_ref weights_iter, desc_ref bias,
                       desc_ref dst_layer, desc_ref dst_iter, attr_ref attr = default_attr(),
                       bool allow_empty = false) {
            this->create(allow_empty,
                         cell == algorithm::lbr_gru ? dnnl_lbr_gru_forward_primitive_desc_create
                                                    : dnnl_gru_forward_primitive_desc_create,
                         on, propagation, direction, src_layer, src_iter, weights_layer, weights_iter, bias,
                         dst_layer, dst_iter, rnn_flags::undef, attr);
        }
    };
};

template <algorithm cell>
struct gru_backward_of : primitive_of<gru_backward_of<cell>> {
    using primitive_of<gru_backward_of>::primitive_of;

    struct primitive_desc : rnn_desc<cell, prop_kind::backward> {
        using rnn_desc<cell, prop_kind::backward>::rnn_desc;
        primitive_desc(const engine& on, prop_kind propagation, rnn_direction direction, desc_ref src_layer,
                       desc_ref src_iter, desc_ref weights_layer, desc_ref weights_iter, desc_ref bias,
                       desc_ref dst_layer, desc_ref dst_iter, desc_ref diff_src_layer, desc_ref diff_src_iter,
                       desc_ref diff_weights_layer, desc_ref diff_weights_iter, desc_ref diff_bias,
                       desc_ref diff_dst_layer, desc_ref diff_dst_iter,
                       const typename gru_forward_of<cell>::primitive_desc& hint,
                       attr_ref attr = default_attr(), bool allow_empty = false) {
            this->create(allow_empty,
                         cell == algorithm::lbr_gru ? dnnl_lbr_gru_backward_primitive_desc_create
                                                    : dnnl_gru_backward_primitive_desc_create,
                         on, propagation, direction, src_layer, src_iter, weights_layer, weights_iter, bias,
                         dst_layer, dst_iter, diff_src_layer, diff_src_iter, diff_weights_layer,
                         diff_weights_iter, diff_bias, diff_dst_layer, diff_dst_iter, rnn_flags::undef, hint,
                         attr);
        }
    };
};

template <algorithm cell>
struct augru_forward_of : primitive_of<augru_forward_of<cell>> {
    using primitive_of<augru_forward_of>::primitive_of;

    struct primitive_desc : rnn_desc<cell, prop_kind::forward> {
        using rnn_desc<cell, prop_kind::forward>::rnn_desc;
        primitive_desc(const engine& on, prop_kind propagation, rnn_direction direction, desc_ref src_layer,
                       desc_ref src_iter, desc_ref attention, desc_ref weights_layer, desc_ref weights_iter,
                       desc_ref bias, desc_ref dst_layer, desc_ref dst_iter, attr_ref attr = default_attr(),
                       bool allow_empty = false) {
            this->create(allow_empty,
                         cell == algorithm::lbr_augru ? dnnl_lbr_augru_forward_primitive_desc_create
                                                      : dnnl_augru_forward_primitive_desc_create,
                         on, propagation, direction, src_layer, src_iter, attention, weights_layer,
                         weights_iter, bias, dst_layer, dst_iter, rnn_flags::undef, attr);
        }
    };
};

template <algorithm cell>
struct augru_backward_of : primitive_of<augru_backward_of<cell>> {
    using primitive_of<augru_backward_of>::primitive_of;

    struct primitive_desc : rnn_desc<cell, prop_kind::backward> {
        using rnn_desc<cell, prop_kind::backward>::rnn_desc;
        primitive_desc(const engine& on, prop_kind propagation, rnn_direction direction, desc_ref src_layer,
                       desc_ref src_iter, desc_ref attention, desc_ref weights_layer, desc_ref weights_iter,
                       desc_ref bias, desc_ref dst_layer, desc_ref dst_iter, desc_ref diff_src_layer,
                       desc_ref diff_src_iter, desc_ref diff_attention, desc_ref diff_weights_layer,
                       desc_ref diff_weights_iter, desc_ref diff_bias, desc_ref diff_dst_layer,
                       desc_ref diff_dst_iter, const typename augru_forward_of<cell>::primitive_desc& hint,
                       attr_ref attr = default_attr(), bool allow_empty = false) {
            this->create(allow_empty,
                         cell == algorithm::lbr_augru ? dnnl_lbr_augru_backward_primitive_desc_create
                                                      : dnnl_augru_backward_primitive_desc_create,
                         on, propagation, direction, src_layer, src_iter, attention, weights_layer,
                         weights_iter, bias, dst_layer, dst_iter, diff_src_layer, diff_src_iter,
                         diff_attention, diff_weights_layer, diff_weights_iter, diff_bias, diff_dst_layer,
                         diff_dst_iter, rnn_flags::undef, hint, attr);
        }
    };
};

} // namespace detail

struct gru_forward : detail::gru_forward_of<algorithm::vanilla_gru> {
    using gru_forward_of::gru_forward_of;
};
struct gru_backward : detail::gru_backward_of<algorithm::vanilla_gru> {
    using gru_backward_of::gru_backward_of;
};
struct lbr_gru_forward : detail::gru_forward_of<algorithm::lbr_gru> {
    using gru_forward_of::gru_forward_of;
};
struct lbr_gru_backward : detail::gru_backward_of<algorithm::lbr_gru> {
    using gru_backward_of::gru_backward_of;
};

struct augru_forward : detail::augru_forward_of<algorithm::vanilla_augru> {
    using augru_forward_of::augru_forward_of;
};
struct augru_backward : detail::augru_backward_of<algorithm::vanilla_augru> {
    using augru_backward_of::augru_backward_of;
};
struct lbr_augru_forward : detail::augru_forward_of<algorithm::lbr_augru> {
    using augru_forward_of::augru_forward_of;
};
struct lbr_augru_backward : detail::augru_backward_of<algorithm::lbr_augru> {
    using augru_backward_of::augru_backward_of;
};

struct vanilla_rnn_forward : detail::primitive_of<vanilla_rnn_forward> {
    using primitive_of::primitive_of;

    struct primitive_desc : detail::rnn_desc<algorithm::vanilla_rnn, prop_kind::forward> {
        using rnn_desc::rnn_desc;
        primitive_desc(const engine& on, prop_kind propagation, algorithm activation, rnn_direction direction,
                       desc_ref src_layer, desc_ref src_iter, desc_ref weights_layer, desc_ref weights_iter,
                       desc_ref bias, desc_ref dst_layer, desc_ref dst_iter, float alpha,
                       attr_ref attr = default_attr(), bool allow_empty = false) {
            create(allow_empty, dnnl_vanilla_rnn_forward_primitive_desc_create, on, propagation, activation,
                   direction, src_layer, src_iter, weights_layer, weights_iter, bias, dst_layer, dst_iter,
                   rnn_flags::undef, alpha, 0.F, attr);
        }
        primitive_desc(const engine& on, prop_kind propagation, algorithm activation, rnn_direction direction,
                       desc_ref src_layer, desc_ref src_iter, desc_ref weights_layer, desc_ref weights_iter,
                       desc_ref bias, desc_ref dst_layer, desc_ref dst_iter, attr_ref attr = default_attr(),
                       bool allow_empty = false)
            : primitive_desc(on, propagation, activation, direction, src_layer, src_iter, weights_layer,
                             weights_iter, bias, dst_layer, dst_iter, 0.F, attr, allow_empty) {}
    };
};

struct vanilla_rnn_backward : detail::primitive_of<vanilla_rnn_backward> {
    using primitive_of::primitive_of;

    struct primitive_desc : detail::rnn_desc<algorithm::vanilla_rnn, prop_kind::backward> {
        using rnn_desc::rnn_desc;
        primitive_desc(const engine& on, prop_kind propagation, algorithm activation, rnn_direction direction,
                       desc_ref src_layer, desc_ref src_iter, desc_ref weights_layer, desc_ref weights_iter,
                       desc_ref bias, desc_ref dst_layer, desc_ref dst_iter, desc_ref diff_src_layer,
                       desc_ref diff_src_iter, desc_ref diff_weights_layer, desc_ref diff_weights_iter,
                       desc_ref diff_bias, desc_ref diff_dst_layer, desc_ref diff_dst_iter, float alpha,
                       const vanilla_rnn_forward::primitive_desc& hint, attr_ref attr = default_attr(),
                       bool allow_empty = false) {
            create(allow_empty, dnnl_vanilla_rnn_backward_primitive_desc_create, on, propagation, activation,
                   direction, src_layer, src_iter, weights_layer, weights_iter, bias, dst_layer, dst_iter,
                   diff_src_layer, diff_src_iter, diff_weights_layer, diff_weights_iter, diff_bias,
                   diff_dst_layer, diff_dst_iter, rnn_flags::undef, alpha, 0.F, hint, attr);
        }
        primitive_desc(const engine& on, prop_kind propagation, algorithm activation, rnn_direction direction,
                       desc_ref src_layer, desc_ref src_iter, desc_ref weights_layer, desc_ref weights_iter,
                       desc_ref bias, desc_ref dst_layer, desc_ref dst_iter, desc_ref diff_src_layer,
                       desc_ref diff_src_iter, desc_ref diff_weights_layer, desc_ref diff_weights_iter,
                       desc_ref diff_bias, desc_ref diff_dst_layer, desc_ref diff_dst_iter,
                       const vanilla_rnn_forward::primitive_desc& hint, attr_ref attr = default_attr(),
                       bool allow_empty = false)
            : primitive_desc(on, propagation, activation, direction, src_layer, src_iter, weights_layer,
                             weights_iter, bias, dst_layer, dst_iter, diff_src_layer, diff_src_iter,
                             diff_weights_layer, diff_weights_iter, diff_bias, diff_dst_layer, diff_dst_iter,
                             0.F, hint, attr, allow_empty) {}
    };
};

// With peephole and projection weights, with peephole weights alone, or with neither.
struct lstm_forward : detail::primitive_of<lstm_forward> {
    using primitive_of::primitive_of;

    struct primitive_desc : detail::rnn_desc<algorithm::vanilla_lstm, prop_kind::forward> {
        using rnn_desc::rnn_desc;
        primitive_desc(const engine& on, prop_kind propagation, rnn_direction direction, desc_ref src_layer,
                       desc_ref src_iter, desc_ref src_iter_c, desc_ref weights_layer, desc_ref weights_iter,
                       desc_ref weights_peephole, desc_ref weights_projection, desc_ref bias,
                       desc_ref dst_layer, desc_ref dst_iter, desc_ref dst_iter_c,
                       attr_ref attr = default_attr(), bool allow_empty = false) {
            create(allow_empty, dnnl_lstm_forward_primitive_desc_create, on, propagation, direction,
                   src_layer, src_iter, src_iter_c, weights_layer, weights_iter, weights_peephole,
                   weights_projection, bias, dst_layer, dst_iter, dst_iter_c, rnn_flags::undef, attr);
        }
        primitive_desc(const engine& on, prop_kind propagation, rnn_direction direction, desc_ref src_layer,
                       desc_ref src_iter, desc_ref src_iter_c, desc_ref weights_layer, desc_ref weights_iter,
                       desc_ref weights_peephole, desc_ref bias, desc_ref dst_layer, desc_ref dst_iter,
                       desc_ref dst_iter_c, attr_ref attr = default_attr(), bool allow_empty = false)
            : primitive_desc(on, propagation, direction, src_layer, src_iter, src_iter_c, weights_layer,
                             weights_iter, weights_peephole, absent(), bias, dst_layer, dst_iter, dst_iter_c,
                             attr, allow_empty) {}
        primitive_desc(const engine& on, prop_kind propagation, rnn_direction direction, desc_ref src_layer,
                       desc_ref src_iter, desc_ref src_iter_c, desc_ref weights_layer, desc_ref weights_iter,
                       desc_ref bias, desc_ref dst_layer, desc_ref dst_iter, desc_ref dst_iter_c,
                       attr_ref attr = default_attr(), bool allow_empty = false)
            : primitive_desc(on, propagation, direction, src_layer, src_iter, src_iter_c, weights_layer,
                             weights_iter, absent(), bias, dst_layer, dst_iter, dst_iter_c, attr,
                             allow_empty) {}
    };
};

struct lstm_backward : detail::primitive_of<lstm_backward> {
    using primitive_of::primitive_of;

    struct primitive_desc : detail::rnn_desc<algorithm::vanilla_lstm, prop_kind::backward> {
        using rnn_desc::rnn_desc;
        primitive_desc(const engine& on, prop_kind propagation, rnn_direction direction, desc_ref src_layer,
                       desc_ref src_iter, desc_ref src_iter_c, desc_ref weights_layer, desc_ref weights_iter,
                       desc_ref weights_peephole, desc_ref weights_projection, desc_ref bias,
                       desc_ref dst_layer, desc_ref dst_iter, desc_ref dst_iter_c, desc_ref diff_src_layer,
                       desc_ref diff_src_iter, desc_ref diff_src_iter_c, desc_ref diff_weights_layer,
                       desc_ref diff_weights_iter, desc_ref diff_weights_peephole,
                       desc_ref diff_weights_projection, desc_ref diff_bias, desc_ref diff_dst_layer,
                       desc_ref diff_dst_iter, desc_ref diff_dst_iter_c,
                       const lstm_forward::primitive_desc& hint, attr_ref attr = default_attr(),
                       bool allow_empty = false) {
            create(allow_empty, dnnl_lstm_backward_primitive_desc_create, on, propagation, direction,
                   src_layer, src_iter, src_iter_c, weights_layer, weights_iter, weights_peephole,
                   weights_projection, bias, dst_layer, dst_iter, dst_iter_c, diff_src_layer, diff_src_iter,
                   diff_src_iter_c, diff_weights_layer, diff_weights_iter, diff_weights_peephole,
                   diff_weights_projection, diff_bias, diff_dst_layer, diff_dst_iter, diff_dst_iter_c,
                   rnn_flags::undef, hint, attr);
        }
        primitive_desc(const engine& on, prop_kind propagation, rnn_direction direction, desc_ref src_layer,
                       desc_ref src_iter, desc_ref src_iter_c, desc_ref weights_layer, desc_ref weights_iter,
                       desc_ref weights_peephole, desc_ref bias, desc_ref dst_layer, desc_ref dst_iter,
                       desc_ref dst_iter_c, desc_ref diff_src_layer, desc_ref diff_src_iter,
                       desc_ref diff_src_iter_c, desc_ref diff_weights_layer, desc_ref diff_weights_iter,
                       desc_ref diff_weights_peephole, desc_ref diff_bias, desc_ref diff_dst_layer,
                       desc_ref diff_dst_iter, desc_ref diff_dst_iter_c,
                       const lstm_forward::primitive_desc& hint, attr_ref attr = default_attr(),
                       bool allow_empty = false)
            : primitive_desc(on, propagation, direction, src_layer, src_iter, src_iter_c, weights_layer,
                             weights_iter, weights_peephole, absent(), bias, dst_layer, dst_iter, dst_iter_c,
                             diff_src_layer, diff_src_iter, diff_src_iter_c, diff_weights_layer,
                             diff_weights_iter, diff_weights_peephole, absent(), diff_bias, diff_dst_layer,
                             diff_dst_iter, diff_dst_iter_c, hint, attr, allow_empty) {}
        primitive_desc(const engine& on, prop_kind propagation, rnn_direction direction, desc_ref src_layer,
                       desc_ref src_iter, desc_ref src_iter_c, desc_ref weights_layer, desc_ref weights_iter,
                       desc_ref bias, desc_ref dst_layer, desc_ref dst_iter, desc_ref dst_iter_c,
                       desc_ref diff_src_layer, desc_ref diff_src_iter, desc_ref diff_src_iter_c,
                       desc_ref diff_weights_layer, desc_ref diff_weights_iter, desc_ref diff_bias,
                       desc_ref diff_dst_layer, desc_ref diff_dst_iter, desc_ref diff_dst_iter_c,
                       const lstm_forward::primitive_desc& hint, attr_ref attr = default_attr(),
                       bool allow_empty = false)
            : primitive_desc(on, propagation, direction, src_layer, src_iter, src_iter_c, weights_layer,
                             weights_iter, absent(), bias, dst_layer, dst_iter, dst_iter_c, diff_src_layer,
                             diff_src_iter, diff_src_iter_c, diff_weights_layer, diff_weights_iter, absent(),
                             diff_bias, diff_dst_layer, diff_dst_iter, diff_dst_iter_c, hint, attr,
                             allow_empty) {}
    };
};

} // namespace dnnl

#include "descriptors.hpp"

#include <deque>
#include <plugdnn/sdk/host.hpp>
#include <plugdnn/sdk/lowering/depthwise.hpp>
#include <vector>

#include "attributes.hpp"
#include "layouts.hpp"

namespace plugdnn::onednn {
namespace {

constexpr const char* take_problem = "take the problem";

// One of oneDNN's calls for each pass of each primitive.
class Request {
public:
    explicit Request(ProblemView problem)
        : problem_(problem),
          given_(problem.parameters()),
          algorithm_(problem.algorithm()),
          attributes_(attributes_of(problem)) {}

    // For a backward problem, the forward pass that oneDNN wants as a hint.
    Descriptor forward() {
        const dnnl_prop_kind_t pass = problem_.is_backward() ? dnnl_forward_training : problem_.propagation();
        const auto src = primal(DNNL_ARG_SRC), dst = primal(DNNL_ARG_DST);
        const auto weights = primal(DNNL_ARG_WEIGHTS), bias = primal(DNNL_ARG_BIAS);
        switch (problem_.kind()) {
            case dnnl_reorder:
                return create(take_problem, ONEDNN(dnnl_reorder_primitive_desc_create), src, engine(), dst,
                              engine(), attributes_.get());
            case dnnl_concat:
                return call(ONEDNN(dnnl_concat_primitive_desc_create), dst, problem_.source_count(),
                            given_.axis, sources().data());
            case dnnl_sum:
                return call(ONEDNN(dnnl_sum_primitive_desc_create), dst, problem_.source_count(),
                            problem_->sum_scales, sources().data());
            case dnnl_shuffle:
                return call(ONEDNN(dnnl_shuffle_forward_primitive_desc_create), pass, src, dst, given_.axis,
                            given_.group_size);
            case dnnl_convolution:
            case dnnl_deconvolution:
                return call(is_transposed() ? ONEDNN(dnnl_deconvolution_forward_primitive_desc_create)
                                            : ONEDNN(dnnl_convolution_forward_primitive_desc_create),
                            pass, algorithm_, src, weights, bias,
                            problem_.has_feature(plugdnn_feature_depthwise) ? depthwise_input() : dst,
                            given_.strides, given_.dilations, given_.padding_left, given_.padding_right);
            case dnnl_inner_product:
                return call(ONEDNN(dnnl_inner_product_forward_primitive_desc_create), pass, src, weights,
                            bias, dst);
            case dnnl_matmul: return call(ONEDNN(dnnl_matmul_primitive_desc_create), src, weights, bias, dst);
            case dnnl_eltwise:
                return call(ONEDNN(dnnl_eltwise_forward_primitive_desc_create), pass, algorithm_, src, dst,
                            given_.alpha, given_.beta);
            case dnnl_binary:
                return call(ONEDNN(dnnl_binary_primitive_desc_create_v2), algorithm_, src,
                            own(DNNL_ARG_SRC_1), own(DNNL_ARG_SRC_2), dst);
            case dnnl_prelu:
                return call(ONEDNN(dnnl_prelu_forward_primitive_desc_create), pass, src, weights, dst);
            case dnnl_softmax:
                return call(ONEDNN(dnnl_softmax_forward_primitive_desc_create), pass, algorithm_, src, dst,
                            given_.axis);
            case dnnl_reduction:
                return call(ONEDNN(dnnl_reduction_primitive_desc_create), algorithm_, src, dst, given_.p,
                            given_.epsilon);
            case dnnl_batch_normalization:
                return call(ONEDNN(dnnl_batch_normalization_forward_primitive_desc_create), pass, src, dst,
                            given_.epsilon, given_.flags);
            case dnnl_group_normalization:
                return call(ONEDNN(dnnl_group_normalization_forward_primitive_desc_create), pass, src, dst,
                            given_.group_size, given_.epsilon, given_.flags);
            case dnnl_layer_normalization:
                return call(ONEDNN(dnnl_layer_normalization_forward_primitive_desc_create_v2), pass, src, dst,
                            own(DNNL_ARG_VARIANCE), type_of(DNNL_ARG_SCALE, DNNL_ARG_SHIFT), given_.epsilon,
                            given_.flags);
            case dnnl_pooling:
                return call(ONEDNN(dnnl_pooling_forward_primitive_desc_create), pass, algorithm_, src, dst,
                            given_.strides, given_.kernel, given_.dilations, given_.padding_left,
                            given_.padding_right);
            case dnnl_lrn:
                return call(ONEDNN(dnnl_lrn_forward_primitive_desc_create), pass, algorithm_, src, dst,
                            given_.local_size, given_.alpha, given_.beta, given_.k);
            case dnnl_resampling:
                return call(ONEDNN(dnnl_resampling_forward_primitive_desc_create), pass, algorithm_, nullptr,
                            src, dst);
            default: return rnn_forward(pass);
        }
    }

    Descriptor backward(const_dnnl_primitive_desc_t hint) {
        const dnnl_prop_kind_t pass = problem_.propagation();
        const auto src = own(DNNL_ARG_SRC), dst = own(DNNL_ARG_DST), weights = own(DNNL_ARG_WEIGHTS);
        const auto diff_src = own(DNNL_ARG_DIFF_SRC), diff_dst = own(DNNL_ARG_DIFF_DST);
        const auto diff_weights = own(DNNL_ARG_DIFF_WEIGHTS), diff_bias = own(DNNL_ARG_DIFF_BIAS);
        switch (problem_.kind()) {
            case dnnl_shuffle:
                return call(ONEDNN(dnnl_shuffle_backward_primitive_desc_create), diff_src, diff_dst,
                            given_.axis, given_.group_size, hint);
            case dnnl_convolution:
            case dnnl_deconvolution:
                if (pass == dnnl_backward_data) {
                    return call(is_transposed()
                                    ? ONEDNN(dnnl_deconvolution_backward_data_primitive_desc_create)
                                    : ONEDNN(dnnl_convolution_backward_data_primitive_desc_create),
                                algorithm_, diff_src, weights, diff_dst, given_.strides, given_.dilations,
                                given_.padding_left, given_.padding_right, hint);
                }
                return call(is_transposed()
                                ? ONEDNN(dnnl_deconvolution_backward_weights_primitive_desc_create)
                                : ONEDNN(dnnl_convolution_backward_weights_primitive_desc_create),
                            algorithm_, src, diff_weights, diff_bias, diff_dst, given_.strides,
                            given_.dilations, given_.padding_left, given_.padding_right, hint);
            case dnnl_inner_product:
                if (pass == dnnl_backward_data)
                    return call(ONEDNN(dnnl_inner_product_backward_data_primitive_desc_create), diff_src,
                                weights, diff_dst, hint);
                return call(ONEDNN(dnnl_inner_product_backward_weights_primitive_desc_create), src,
                            diff_weights, diff_bias, diff_dst, hint);
            case dnnl_eltwise:
                return call(ONEDNN(dnnl_eltwise_backward_primitive_desc_create), algorithm_, diff_src,
                            diff_dst, src ? src : dst, given_.alpha, given_.beta, hint);
            case dnnl_prelu:
                return call(ONEDNN(dnnl_prelu_backward_primitive_desc_create), src, weights, diff_src,
                            diff_weights, diff_dst, hint);
            case dnnl_softmax:
                return call(ONEDNN(dnnl_softmax_backward_primitive_desc_create), algorithm_, diff_src,
                            diff_dst, dst, given_.axis, hint);
            case dnnl_batch_normalization:
                return call(ONEDNN(dnnl_batch_normalization_backward_primitive_desc_create), pass, diff_src,
                            diff_dst, src, given_.epsilon, given_.flags, hint);
            case dnnl_group_normalization:
                return call(ONEDNN(dnnl_group_normalization_backward_primitive_desc_create), pass, diff_src,
                            diff_dst, src, given_.group_size, given_.epsilon, given_.flags, hint);
            case dnnl_layer_normalization:
                return call(ONEDNN(dnnl_layer_normalization_backward_primitive_desc_create_v2), pass,
                            diff_src, diff_dst, src, own(DNNL_ARG_VARIANCE),
                            type_of(DNNL_ARG_DIFF_SCALE, DNNL_ARG_DIFF_SHIFT),
                            type_of(DNNL_ARG_SCALE, DNNL_ARG_SHIFT), given_.epsilon, given_.flags, hint);
            case dnnl_pooling:
                return call(ONEDNN(dnnl_pooling_backward_primitive_desc_create), algorithm_, diff_src,
                            diff_dst, given_.strides, given_.kernel, given_.dilations, given_.padding_left,
                            given_.padding_right, hint);
            case dnnl_lrn:
                return call(ONEDNN(dnnl_lrn_backward_primitive_desc_create), algorithm_, diff_src, diff_dst,
                            src, given_.local_size, given_.alpha, given_.beta, given_.k, hint);
            case dnnl_resampling:
                return call(ONEDNN(dnnl_resampling_backward_primitive_desc_create), algorithm_, nullptr,
                            diff_src, diff_dst, hint);
            default: return rnn_backward(hint);
        }
    }

private:
    template <int... ids>
    struct Tensors {};
    using SimpleTensors =
        Tensors<DNNL_ARG_SRC_LAYER, DNNL_ARG_SRC_ITER, DNNL_ARG_WEIGHTS_LAYER, DNNL_ARG_WEIGHTS_ITER,
                DNNL_ARG_BIAS, DNNL_ARG_DST_LAYER, DNNL_ARG_DST_ITER>;
    using AttentionTensors =
        Tensors<DNNL_ARG_SRC_LAYER, DNNL_ARG_SRC_ITER, DNNL_ARG_AUGRU_ATTENTION, DNNL_ARG_WEIGHTS_LAYER,
                DNNL_ARG_WEIGHTS_ITER, DNNL_ARG_BIAS, DNNL_ARG_DST_LAYER, DNNL_ARG_DST_ITER>;
    using LstmTensors =
        Tensors<DNNL_ARG_SRC_LAYER, DNNL_ARG_SRC_ITER, DNNL_ARG_SRC_ITER_C, DNNL_ARG_WEIGHTS_LAYER,
                DNNL_ARG_WEIGHTS_ITER, DNNL_ARG_WEIGHTS_PEEPHOLE, DNNL_ARG_WEIGHTS_PROJECTION, DNNL_ARG_BIAS,
                DNNL_ARG_DST_LAYER, DNNL_ARG_DST_ITER, DNNL_ARG_DST_ITER_C>;

    template <int... ids>
    auto primals(Tensors<ids...>) {
        return std::tuple(primal(ids)...);
    }
    template <int... ids>
    auto with_gradients(Tensors<ids...>) {
        return std::tuple(own(ids)..., own(gradient_of(ids))...);
    }

    Descriptor rnn_forward(dnnl_prop_kind_t pass) {
        const auto head = std::tuple(pass, given_.direction);
        const auto flags = std::tuple(0U);
        switch (algorithm_) {
            case dnnl_vanilla_rnn:
                return call_joined(ONEDNN(dnnl_vanilla_rnn_forward_primitive_desc_create),
                                   std::tuple(pass, given_.activation, given_.direction),
                                   primals(SimpleTensors()), flags, std::tuple(given_.alpha, given_.beta));
            case dnnl_vanilla_lstm:
                return call_joined(ONEDNN(dnnl_lstm_forward_primitive_desc_create), head,
                                   primals(LstmTensors()), flags);
            case dnnl_vanilla_gru:
                return call_joined(ONEDNN(dnnl_gru_forward_primitive_desc_create), head,
                                   primals(SimpleTensors()), flags);
            case dnnl_lbr_gru:
                return call_joined(ONEDNN(dnnl_lbr_gru_forward_primitive_desc_create), head,
                                   primals(SimpleTensors()), flags);
            case dnnl_vanilla_augru:
                return call_joined(ONEDNN(dnnl_augru_forward_primitive_desc_create), head,
                                   primals(AttentionTensors()), flags);
            default:
                return call_joined(ONEDNN(dnnl_lbr_augru_forward_primitive_desc_create), head,
                                   primals(AttentionTensors()), flags);
        }
    }

    Descriptor rnn_backward(const_dnnl_primitive_desc_t hint) {
        const auto head = std::tuple(dnnl_backward, given_.direction);
        const auto tail = std::tuple(given_.flags, hint);
        switch (algorithm_) {
            case dnnl_vanilla_rnn:
                return call_joined(ONEDNN(dnnl_vanilla_rnn_backward_primitive_desc_create),
                                   std::tuple(dnnl_backward, given_.activation, given_.direction),
                                   with_gradients(SimpleTensors()),
                                   std::tuple(given_.flags, given_.alpha, given_.beta, hint));
            case dnnl_vanilla_lstm:
                return call_joined(ONEDNN(dnnl_lstm_backward_primitive_desc_create), head,
                                   with_gradients(LstmTensors()), tail);
            case dnnl_vanilla_gru:
                return call_joined(ONEDNN(dnnl_gru_backward_primitive_desc_create), head,
                                   with_gradients(SimpleTensors()), tail);
            case dnnl_lbr_gru:
                return call_joined(ONEDNN(dnnl_lbr_gru_backward_primitive_desc_create), head,
                                   with_gradients(SimpleTensors()), tail);
            case dnnl_vanilla_augru:
                return call_joined(ONEDNN(dnnl_augru_backward_primitive_desc_create), head,
                                   with_gradients(AttentionTensors()), tail);
            default:
                return call_joined(ONEDNN(dnnl_lbr_augru_backward_primitive_desc_create), head,
                                   with_gradients(AttentionTensors()), tail);
        }
    }

    // Every call starts with the engine and ends with the attributes.
    template <class Function, class... Arguments>
    Descriptor call(Function function, const Arguments&... arguments) {
        return create(take_problem, function, engine(), arguments..., attributes_.get());
    }
    template <class Function, class... Tuples>
    Descriptor call_joined(Function function, const Tuples&... parts) {
        return std::apply([&](const auto&... arguments) { return call(function, arguments...); },
                          std::tuple_cat(parts...));
    }

    const_dnnl_memory_desc_t keep(const Tensor& tensor) { return descs_.emplace_back(to_desc(tensor)).get(); }
    const_dnnl_memory_desc_t own(int id) { return keep(problem_[id]); }

    // A tensor of the forward pass, which a backward problem may know only by its gradient.
    const_dnnl_memory_desc_t primal(int id) {
        if (!problem_.is_backward()) return own(id);
        const Tensor& tensor = problem_[problem_.primal_or_gradient(id)];
        const bool is_product =
            is_one_of(problem_.kind(), dnnl_convolution, dnnl_deconvolution, dnnl_inner_product, dnnl_rnn);
        const bool is_weights =
            is_one_of(id, DNNL_ARG_WEIGHTS_0, DNNL_ARG_WEIGHTS_1, DNNL_ARG_WEIGHTS_PROJECTION);
        if (is_product) return keep(is_weights ? any_tensor(shape_of(tensor), tensor.type) : tensor);
        if (id != DNNL_ARG_SRC || !is_any(tensor)) return keep(tensor);
        // The other primitives follow their source's layout, so it must have one.
        const Tensor& result = problem_[problem_.primal_or_gradient(DNNL_ARG_DST)];
        return keep(is_blocked(result) ? with_layout_of(tensor, result) : row_major(tensor));
    }

    // The sources stay alive in `descs_`.
    std::vector<const_dnnl_memory_desc_t> sources() {
        std::vector<const_dnnl_memory_desc_t> list(problem_.source_count());
        for (int id = DNNL_ARG_MULTIPLE_SRC; auto& source : list) source = own(id++);
        return list;
    }

    const_dnnl_memory_desc_t depthwise_input() {
        const Tensor& result = problem_[DNNL_ARG_DST];
        const Tensor input = plugdnn::depthwise_input(problem_);
        return keep(is_any(result) ? input : with_layout_of(input, result));
    }

    DataType type_of(int scale, int shift) const {
        return problem_.has(scale)   ? problem_[scale].type
               : problem_.has(shift) ? problem_[shift].type
                                     : dnnl_f32;
    }
    bool is_transposed() const { return problem_.kind() == dnnl_deconvolution; }

    ProblemView problem_;
    const Parameters& given_;
    dnnl_alg_kind_t algorithm_;
    Owned<dnnl_primitive_attr> attributes_;
    std::deque<Desc> descs_;
};

} // namespace

Descriptor describe(ProblemView problem) {
    for (size_t index = 0; index < problem.post_ops().size(); ++index) {
        const Tensor& condition = problem[post_op_argument(index, DNNL_ARG_SRC_2)];
        if (condition.rank > 0 && !same_shape(condition, problem[DNNL_ARG_DST]))
            throw Error(dnnl_unimplemented, "oneDNN misreads a select's condition that is broadcast");
    }
    Request request(problem);
    Descriptor forward = request.forward();
    if (!problem.is_backward()) return forward;
    const bool has_workspace = problem.has(DNNL_ARG_WORKSPACE);
    if (has_workspace && workspace_format(forward) != problem->workspace_format)
        throw Error(dnnl_unimplemented, "the forward pass wrote its workspace for other layouts");
    Descriptor backward = request.backward(forward.get());
    while (!has_workspace && argument_desc(backward, DNNL_ARG_WORKSPACE))
        check(ONEDNN(dnnl_primitive_desc_next_impl)(backward.get()), "do without a workspace");
    return backward;
}

const_dnnl_memory_desc_t argument_desc(const Descriptor& descriptor, int id) {
    const_dnnl_memory_desc_t desc =
        ONEDNN(dnnl_primitive_desc_query_md)(descriptor.get(), dnnl_query_exec_arg_md, id);
    return desc && ONEDNN(dnnl_memory_desc_get_size)(desc) > 0 ? desc : nullptr;
}

const char* implementation_name(const Descriptor& descriptor) {
    const char* name = "";
    check(ONEDNN(dnnl_primitive_desc_query)(descriptor.get(), dnnl_query_impl_info_str, 0, &name),
          "name its kernel");
    return name;
}

int workspace_format(const Descriptor& forward) {
    const_dnnl_memory_desc_t workspace = argument_desc(forward, DNNL_ARG_WORKSPACE);
    return workspace ? fingerprint(workspace) : 0;
}

} // namespace plugdnn::onednn

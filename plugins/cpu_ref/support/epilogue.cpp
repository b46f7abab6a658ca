#include "support/epilogue.hpp"

#include <plugdnn/sdk/functions.hpp>
#include <plugdnn/sdk/lowering/grouped_product.hpp>

namespace plugdnn::reference {

Epilogue::Epilogue(const Execution& execution, int id)
    : Epilogue(execution, Operand(execution, id), {0, std::ssize(execution.problem().post_ops())}) {}

Epilogue::Epilogue(const Execution& execution, const Operand& target, Range post_ops)
    : target_(target), dropout_mask_(execution, DNNL_ARG_ATTR_DROPOUT_MASK) {
    if (execution.problem().has_feature(plugdnn_feature_dropout)) dropout_.emplace(execution);
    for (Dim number = post_ops.begin; number < post_ops.end; ++number) {
        const PostOp& post_op = execution.problem().post_ops()[number];
        const auto input = [&](int id) {
            return View(execution, post_op_argument(number, id)).spread_over(target.values.shape());
        };
        View operand = input(post_op.kind == dnnl_prelu ? DNNL_ARG_WEIGHTS : DNNL_ARG_SRC_1);
        if (post_op.kind == dnnl_sum)
            operand = post_op.type ? target.values.as_type(post_op.type) : target.values;
        steps_.push_back({post_op, operand, input(DNNL_ARG_SRC_2)});
    }
}

Epilogue Epilogue::of_group(const Execution& execution, Dim group) const {
    const GroupedProduct product(execution.problem());
    Epilogue own = *this;
    for (size_t number = 0; number < steps_.size(); ++number) {
        const auto pin = [&](View& view, int id) {
            if (execution.problem().has(id) && product.is_per_group(id)) view = view.pinned_to(group);
        };
        pin(own.steps_[number].operand, post_op_argument(number, DNNL_ARG_SRC_1));
        pin(own.steps_[number].condition, post_op_argument(number, DNNL_ARG_SRC_2));
    }
    return own;
}

void Epilogue::store(const Run& run, double* values) const {
    for (Dim i = 0; dropout_ && i < run.size; ++i) {
        const auto kept = double(dropout_->keeps(target().position_of(run[i])));
        dropout_mask_.set(run[i], kept);
        // A result beyond the range of f32 is an infinity before it is dropped, as it is without fusion.
        if (kept == 0 && target().tensor().type != dnnl_f64) values[i] = float(values[i]);
        values[i] *= kept * dropout_->factor();
    }
    for (const Step& step : steps_) step.apply(run, values);
    if (target_.scales || target_.zero_points) {
        const Values scale = target_.scales.load(run);
        const Values zero = target_.zero_points.load(run);
        for (Dim i = 0; i < run.size; ++i) values[i] = values[i] / scale[i] + zero[i];
    }
    target_.values.store(run, values);
}

void Epilogue::Step::apply(const Run& run, double* values) const {
    if (post_op.kind == dnnl_eltwise) {
        std::transform(values, values + run.size, values,
                       Activation{post_op.algorithm, post_op.alpha, post_op.beta});
        return;
    }
    const Values other = operand.load(run);
    if (post_op.kind == dnnl_sum) {
        for (Dim i = 0; i < run.size; ++i) values[i] += post_op.scale * (other[i] - post_op.zero_point);
    } else if (post_op.kind == dnnl_prelu) {
        for (Dim i = 0; i < run.size; ++i) values[i] = prelu(values[i], other[i]);
    } else {
        apply_binary(post_op.algorithm, run, values, other, condition);
    }
}

void apply_binary(dnnl_alg_kind_t algorithm, const Run& run, double* values, const Values& operand,
                  const View& condition) {
    if (algorithm == dnnl_binary_select) {
        const Values keeps = condition.load(run);
        for (Dim i = 0; i < run.size; ++i) values[i] = keeps[i] != 0 ? values[i] : operand[i];
    } else {
        for (Dim i = 0; i < run.size; ++i) values[i] = combine(algorithm, values[i], operand[i]);
    }
}

} // namespace plugdnn::reference

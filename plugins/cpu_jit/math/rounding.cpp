#include "math/rounding.hpp"

#include <xmmintrin.h>

#include "math/activation.hpp"

namespace plugdnn::jit {
namespace {

class RoundingToNearest final : public Kernel {
public:
    explicit RoundingToNearest(Outcome kernel) : kernel_(std::move(kernel)) {}

    void prepare() override {
        const NearestRounding nearest;
        kernel_->prepare();
    }

    void execute(const Execution& execution) const override {
        const NearestRounding nearest;
        kernel_->execute(execution);
    }

private:
    Outcome kernel_;
};

bool follows_any_mode(const Planner& planner) {
    const ProblemView problem = planner.problem();
    for (const PostOp& step : problem.post_ops())
        if (step.kind == dnnl_eltwise && !is_light_activation(step.algorithm)) return false;
    if (problem.kind() == dnnl_eltwise) return is_light_activation(problem.algorithm());
    if (is_one_of(dnnl_convolution_winograd, problem.algorithm(), planner.plan().algorithm)) return false;
    return is_one_of(problem.kind(), dnnl_matmul, dnnl_inner_product, plugdnn_brgemm, dnnl_convolution,
                     dnnl_deconvolution, dnnl_binary, dnnl_sum, dnnl_prelu, dnnl_pooling, dnnl_resampling,
                     dnnl_reorder, dnnl_concat, dnnl_shuffle) ||
           problem.algorithm() == dnnl_reduction_sum;
}

} // namespace

NearestRounding::NearestRounding() : callers_mode_(_MM_GET_ROUNDING_MODE()) {
    if (callers_mode_ != _MM_ROUND_NEAREST) _MM_SET_ROUNDING_MODE(_MM_ROUND_NEAREST);
}

NearestRounding::~NearestRounding() {
    if (callers_mode_ != _MM_ROUND_NEAREST) _MM_SET_ROUNDING_MODE(callers_mode_);
}

Outcome with_safe_rounding(const Planner& planner, Outcome kernel) {
    if (!kernel || follows_any_mode(planner)) return kernel;
    return std::make_unique<RoundingToNearest>(std::move(kernel));
}

} // namespace plugdnn::jit

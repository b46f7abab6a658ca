// A problem as a list of simpler ones, over its own arguments, temporaries and constants.
#pragma once

#include <map>

#include "base/error.hpp"
#include "dispatch/primitive.hpp"
#include "runtime/buffer.hpp"

namespace plugdnn::core {

// A tensor, and where it lies.
struct Value {
    static constexpr int in_scratch = -1, in_constants = -2;

    Tensor tensor{};
    int slot = in_scratch; // Or a row of the problem's table.
    Dim offset = 0;        // In bytes.

    explicit operator bool() const { return tensor.rank > 0; }
    Value viewed_as(const Tensor& view) const { return {view, slot, offset}; }
    Value part(int axis, Dim first, Dim size) const;
};

class Steps {
public:
    // Matmul and softmax run on `plugin` alone. The other steps go to any plugin if it lacks them.
    Steps(ProblemView problem, const Plugin& plugin, Engine& engine, int threads);

    // ---- Writing. A step that nothing accepts throws. ----

    // Empty if the problem lacks it.
    Value argument(int id) const { return {problem_[id], problem_.slot(id)}; }
    Value temporary(Shape shape, DataType type = dnnl_f32);
    Value constant(Shape shape, std::span<const float> values);
    Value constant(int rank, float value);
    // The temporaries that `write` takes are free again afterwards.
    void with_scope(const std::function<void()>& write);

    // A reorder, which applies the scales and zero points of the argument `quantized`.
    void copy(const Value& from, const Value& to, int quantized = DNNL_ARG_UNDEF);
    Value matmul(const Value& a, const Value& b);
    Value softmax(const Value& scores, DataType type);
    void softmax_gradient(const Value& weights, const Value& gradients);
    Value reduce(dnnl_alg_kind_t algorithm, const Value& from, Shape shape);
    Value combine(dnnl_alg_kind_t algorithm, const Value& a, const Value& b, DataType type = dnnl_f32);

    // These work in place, and as post-ops of the step before where its plugin takes them.
    void apply(const Value& x, dnnl_alg_kind_t algorithm, float alpha = 0, float beta = 0);
    void apply(const Value& x, dnnl_alg_kind_t algorithm, const Value& operand, const Value& condition = {});

    // ---- Running ----

    size_t scratch_size() const { return own_scratch() + temporaries_size_; }
    double seconds() const;
    void prepare();
    void run(const plugdnn_execution& execution) const;

private:
    struct Step {
        Problem problem;
        std::map<int, Value> values;
        std::optional<PrimitiveDesc> desc;
    };

    void add(Problem problem, std::map<int, Value> values);
    void plan(Step& step) const;
    bool fuse(const Value& x, const PostOp& post_op, const Value& operand, const Value& condition);
    // What the steps themselves need comes first, since a device's scratch memory has no offset.
    size_t own_scratch() const;

    ProblemView problem_;
    const Plugin& plugin_;
    EngineRef engine_;
    int threads_;
    std::vector<Step> steps_;
    Dim temporaries_used_ = 0, temporaries_size_ = 0;
    std::vector<float> constants_;
    Buffer device_constants_;
};

} // namespace plugdnn::core

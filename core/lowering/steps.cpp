#include "lowering/steps.hpp"

#include "problem/abi_problem.hpp"

namespace plugdnn::core {
namespace {

constexpr Dim alignment = 64;

Tensor broadcast(Tensor a, const Tensor& b) {
    for (int axis = 0; axis < a.rank; ++axis)
        if (a.dims[axis] == 1) a.dims[axis] = b.dims[axis];
    return a;
}

} // namespace

Value Value::part(int axis, Dim first, Dim size) const {
    if (!*this || tensor.dims[axis] == 1) return *this;
    Value piece = *this;
    piece.tensor.dims[axis] = piece.tensor.padded_dims[axis] = size;
    piece.offset += bytes_of(tensor.type, first * tensor.strides[axis]);
    return piece;
}

Steps::Steps(ProblemView problem, const Plugin& plugin, Engine& engine, int threads)
    : problem_(problem), plugin_(plugin), engine_(&engine), threads_(threads) {}

Value Steps::temporary(Shape shape, DataType type) {
    const Value value{row_major(shape, type), Value::in_scratch, temporaries_used_};
    temporaries_used_ += round_up(byte_span(value.tensor), alignment);
    temporaries_size_ = std::max(temporaries_size_, temporaries_used_);
    return value;
}

Value Steps::constant(Shape shape, std::span<const float> values) {
    const Value value{row_major(shape, dnnl_f32), Value::in_constants,
                      bytes_of(dnnl_f32, std::ssize(constants_))};
    constants_.insert(constants_.end(), values.begin(), values.end());
    return value;
}

Value Steps::constant(int rank, float value) { return constant(std::vector<Dim>(rank, 1), {&value, 1}); }

void Steps::with_scope(const std::function<void()>& write) {
    const Dim used = temporaries_used_;
    write();
    temporaries_used_ = used;
}

void Steps::plan(Step& step) const {
    const bool is_essential =
        is_one_of(step.problem.kind, dnnl_matmul, dnnl_softmax) && !step.problem.is_backward();
    Request request{.problem = step.problem, .engine = engine_, .threads = threads_};
    request.problem.attributes.backends = plugin_.name() + (is_essential ? "" : ",*");
    request.problem.attributes.fpmath_mode = problem_->fpmath_mode;
    step.desc.emplace(ranking_for(std::move(request)));
}

void Steps::add(Problem problem, std::map<int, Value> values) {
    std::erase_if(values, [](const auto& entry) { return !entry.second; });
    for (const auto& [id, value] : values)
        if (id < DNNL_ARG_ATTR_SCALES) problem.set(id, make_desc(value.tensor));
    plan(steps_.emplace_back(Step{std::move(problem), std::move(values)}));
}

void Steps::copy(const Value& from, const Value& to, int quantized) {
    Problem reorder{dnnl_reorder};
    std::map<int, Value> values{{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}};
    for (const int kind : {DNNL_ARG_ATTR_SCALES, DNNL_ARG_ATTR_ZERO_POINTS}) {
        const Value factors = argument(kind | quantized);
        if (!factors) continue;
        reorder.attributes.set_quantization(
            quantization_of(kind | DNNL_ARG_FROM, factors.tensor, from.tensor));
        values[kind | DNNL_ARG_FROM] = factors;
    }
    add(std::move(reorder), std::move(values));
}

Value Steps::matmul(const Value& a, const Value& b) {
    Tensor shape = broadcast(a.tensor, b.tensor);
    shape.dims[shape.rank - 2] = a.tensor.dims[shape.rank - 2];
    shape.dims[shape.rank - 1] = b.tensor.dims[shape.rank - 1];
    const Value product = temporary(shape_of(shape));
    add({dnnl_matmul}, {{DNNL_ARG_SRC, a}, {DNNL_ARG_WEIGHTS, b}, {DNNL_ARG_DST, product}});
    return product;
}

Value Steps::softmax(const Value& scores, DataType type) {
    const Value weights = type == scores.tensor.type ? scores : temporary(shape_of(scores.tensor), type);
    add({dnnl_softmax, dnnl_forward_inference, dnnl_softmax_accurate, {.axis = scores.tensor.rank - 1}},
        {{DNNL_ARG_SRC, scores}, {DNNL_ARG_DST, weights}});
    return weights;
}

void Steps::softmax_gradient(const Value& weights, const Value& gradients) {
    add({dnnl_softmax, dnnl_backward_data, dnnl_softmax_accurate, {.axis = weights.tensor.rank - 1}},
        {{DNNL_ARG_DST, weights}, {DNNL_ARG_DIFF_DST, gradients}, {DNNL_ARG_DIFF_SRC, gradients}});
}

Value Steps::reduce(dnnl_alg_kind_t algorithm, const Value& from, Shape shape) {
    const Value result = temporary(shape);
    if (same_shape(from.tensor, result.tensor)) {
        copy(from, result);
    } else {
        add({dnnl_reduction, dnnl_prop_kind_undef, algorithm},
            {{DNNL_ARG_SRC, from}, {DNNL_ARG_DST, result}});
    }
    return result;
}

Value Steps::combine(dnnl_alg_kind_t algorithm, const Value& a, const Value& b, DataType type) {
    const Value result = temporary(shape_of(broadcast(a.tensor, b.tensor)), type);
    add({dnnl_binary, dnnl_prop_kind_undef, algorithm},
        {{DNNL_ARG_SRC_0, a}, {DNNL_ARG_SRC_1, b}, {DNNL_ARG_DST, result}});
    return result;
}

void Steps::apply(const Value& x, dnnl_alg_kind_t algorithm, float alpha, float beta) {
    if (fuse(x, {.kind = dnnl_eltwise, .algorithm = algorithm, .alpha = alpha, .beta = beta}, {}, {})) return;
    add({dnnl_eltwise, dnnl_forward_inference, algorithm, {.alpha = alpha, .beta = beta}},
        {{DNNL_ARG_SRC, x}, {DNNL_ARG_DST, x}});
}

void Steps::apply(const Value& x, dnnl_alg_kind_t algorithm, const Value& operand, const Value& condition) {
    if (fuse(x, {.kind = dnnl_binary, .algorithm = algorithm}, operand, condition)) return;
    add({dnnl_binary, dnnl_prop_kind_undef, algorithm},
        {{DNNL_ARG_SRC_0, x}, {DNNL_ARG_SRC_1, operand}, {DNNL_ARG_SRC_2, condition}, {DNNL_ARG_DST, x}});
}

bool Steps::fuse(const Value& x, const PostOp& post_op, const Value& operand, const Value& condition) {
    if (steps_.empty()) return false;
    Step fused = steps_.back();
    const Value result = fused.values[DNNL_ARG_DST];
    if (result.slot != x.slot || result.offset != x.offset || !same_bytes(result.tensor, x.tensor))
        return false;
    dnnl_post_ops& post_ops = fused.problem.attributes.post_ops;
    const auto describe = [&](const Value& value, int role) -> Desc {
        if (!value) return nullptr;
        fused.values[post_op_argument(post_ops.entries.size(), role)] = value;
        return make_desc(value.tensor);
    };
    post_ops.append({post_op, describe(operand, DNNL_ARG_SRC_1), describe(condition, DNNL_ARG_SRC_2)});
    const auto plugin_of = [](const Step& step) { return step.desc->plan().implementation().plugin; };
    if (guarded([&] { plan(fused); }) != dnnl_success || plugin_of(fused) != plugin_of(steps_.back()))
        return false;
    steps_.back() = std::move(fused);
    return true;
}

size_t Steps::own_scratch() const {
    size_t most = 0;
    for (const Step& step : steps_) most = std::max(most, step.desc->plan().scratch_size());
    return round_up(Dim(most), alignment);
}

double Steps::seconds() const {
    double sum = 0;
    for (const Step& step : steps_) sum += step.desc->plan().seconds();
    return sum;
}

void Steps::prepare() {
    for (const Step& step : steps_) step.desc->plan().prepare();
    if (engine_->is_cpu() || constants_.empty()) return;
    device_constants_ = Buffer(*engine_, constants_.size() * sizeof(float));
    engine_->with_queue([&](void* queue) {
        engine_->check(engine_->api().write(queue, device_constants_.get(), 0, device_constants_.size(),
                                            constants_.data()));
    });
}

void Steps::run(const plugdnn_execution& execution) const {
    const bool on_cpu = engine_->is_cpu();
    const size_t temporaries = own_scratch();
    const auto locate = [&](const Value& value) -> std::pair<void*, size_t> {
        if (value.slot == Value::in_scratch) return {execution.scratch, temporaries};
        if (value.slot == Value::in_constants)
            return {on_cpu ? const_cast<float*>(constants_.data()) : device_constants_.get(), 0};
        return {execution.data[value.slot], on_cpu ? 0 : execution.offsets[value.slot]};
    };
    for (const Step& step : steps_) {
        boost::container::small_vector<void*, 32> data;
        boost::container::small_vector<size_t, 32> offsets;
        for (const auto& [id, value] : step.values) {
            const auto [buffer, start] = locate(value);
            offsets.push_back(start + value.offset);
            data.push_back(on_cpu ? static_cast<std::byte*>(buffer) + offsets.back() : buffer);
        }
        plugdnn_execution call = execution;
        call.data = data.data();
        call.offsets = on_cpu ? nullptr : offsets.data();
        step.desc->plan().run(call);
    }
}

} // namespace plugdnn::core

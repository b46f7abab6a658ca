#include "graph/program/planner.hpp"

#include "problem/rules.hpp"

namespace plugdnn::core::graph {
namespace {

// Weights keep the layout in which another size packed them unless that is this much slower.
constexpr double tolerated_slowdown = 4;

constexpr int quantization_bits = DNNL_ARG_ATTR_SCALES | DNNL_ARG_ATTR_ZERO_POINTS;

bool is_convolution(const Node& node) { return is_one_of(node.kind, dnnl_convolution, dnnl_deconvolution); }

Quantization quantization_of(int id, const Value& values, const Value& data) {
    Quantization entry{.id = id, .type = values.type};
    const int rank = data.rank();
    for (int axis = 0; axis < rank; ++axis) {
        if (values.dims[axis] == 1) continue;
        entry.mask |= 1 << axis;
        if (values.dims[axis] == data.dims[axis]) continue;
        require_support(axis >= rank - 2, "scales can have groups along the last two axes only");
        entry.groups[axis - (rank - 2)] = data.dims[axis] / values.dims[axis];
    }
    return entry;
}

// Products write rows. The others follow their first input that is as large as the result, or else has its
// rank.
Tensor natural_layout(const Node& node, const Value& result, std::span<const Place> inputs) {
    const Tensor tensor = tensor_of(result);
    if (is_one_of(node.kind, dnnl_matmul, plugdnn_attention)) return row_major(tensor);
    const auto can_lead = [&](const Tensor& model) {
        for (int axis = 0; axis < model.rank; ++axis)
            if (model.strides[axis] == 0 && model.dims[axis] > 1) return false;
        return is_blocked(model) && model.rank == tensor.rank &&
               (model.block_count == 0 || node.kind != dnnl_reduction);
    };
    for (const Place& input : inputs)
        if (same_shape(input.layout, tensor) && can_lead(input.layout))
            return with_layout_of(tensor, input.layout);
    return node.kind != dnnl_binary && can_lead(inputs[0].layout) ? with_layout_of(tensor, inputs[0].layout)
                                                                  : row_major(tensor);
}

// These write any strides as fast as their own, while the innermost axis stays.
bool grants_wishes(const Node& node) {
    return is_one_of(node.kind, dnnl_matmul, plugdnn_attention, dnnl_eltwise, dnnl_binary, dnnl_reorder,
                     dnnl_concat);
}

void set_layout(Problem& problem, int id, const Tensor& layout) {
    const Desc desc = make_desc(layout);
    if (id < DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE) return problem.set(id, desc);
    problem.attributes.post_ops.entries[id / DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE - 1].operand = desc;
}

// The estimates of different plugins cannot be compared, and the selection's order must stand.
bool have_one_plugin(const PrimitiveDesc& a, const PrimitiveDesc& b) {
    return a.plan().implementation().plugin == b.plan().implementation().plugin;
}

} // namespace

Problem Planner::problem_of(const Node& node, std::span<const Place> inputs) const {
    Problem problem = assembler.new_problem(node.kind);
    problem.propagation = node.propagation;
    problem.algorithm = node.algorithm;
    problem.parameters = node.parameters;
    for (const PostOp& step : node.post_ops) problem.attributes.post_ops.entries.push_back({.step = step});
    for (size_t slot = 0; slot < inputs.size(); ++slot) {
        const auto& [id, value] = node.inputs[slot];
        if (id < DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE && (id & quantization_bits)) {
            const int subject = id & ~quantization_bits;
            problem.attributes.set_quantization(
                quantization_of(id, *value, subject == DNNL_ARG_DST ? *node.result() : *node[subject]));
        } else if (id == DNNL_ARG_WEIGHTS && node.kind != dnnl_prelu && value->is_constant() &&
                   !node.constant) {
            set_layout(problem, id, tensor_of(*value));
            if (allows_winograd && node.is(dnnl_convolution)) problem.algorithm = dnnl_convolution_auto;
        } else {
            const bool is_dense_bias = id == DNNL_ARG_BIAS && node.is_product();
            set_layout(problem, id, is_dense_bias ? row_major(tensor_of(*value)) : inputs[slot].layout);
        }
    }
    for (const auto& [id, value] : node.outputs)
        set_layout(problem, id, natural_layout(node, *value, inputs));
    take_random_attributes(problem);
    return problem;
}

double Planner::seconds_to_copy(const Tensor& from, const Tensor& to) const {
    return same_layout(from, to) ? 0 : assembler.plan_copy(from, to).choice->seconds;
}

// The plugin is asked first, so that its own layouts flow from one convolution to the next. It sees one
// problem only, so its answer is then set beside the layouts that spare a copy before or after it.
PrimitiveDesc Planner::plan_convolution(const Problem& problem, const Node& node, const Wish* wish) const {
    const int result = node.outputs.front().id;
    const auto is_data = [](int id) { return is_one_of(id, DNNL_ARG_SRC, DNNL_ARG_DIFF_DST); };
    const auto plan_with = [&](bool copies_data, const Tensor& layout) {
        Problem asked = problem;
        for (const auto& [id, value] : node.inputs)
            if ((copies_data && is_data(id)) || id >= DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE)
                set_layout(asked, id, tensor_of(*value));
        set_layout(asked, result, layout);
        return assembler.plan(std::move(asked));
    };
    PrimitiveDesc best = plan_with(true, tensor_of(*node.result()));

    // Most readers of strided data want its channels last.
    const Tensor chosen = best.problem()[result];
    const bool is_strided_data = is_strided(chosen) && node.propagation != dnnl_backward_weights;
    const Tensor wanted = wish ? wish->layout : is_strided_data ? channels_last(chosen) : chosen;
    const auto copy_seconds = [&](const PrimitiveDesc& planned) {
        double seconds = seconds_to_copy(planned.problem()[result], wanted);
        for (const auto& [id, value] : node.inputs)
            if (is_data(id)) seconds += seconds_to_copy(problem[id], planned.problem()[id]);
        return seconds;
    };
    for (const bool copies_data : {false, true}) {
        if (copy_seconds(best) == 0) break;
        guarded([&] {
            PrimitiveDesc other = plan_with(copies_data, wanted);
            if (have_one_plugin(other, best) &&
                other.choice->seconds + copy_seconds(other) < best.choice->seconds + copy_seconds(best))
                best = std::move(other);
        });
    }
    return best;
}

PrimitiveDesc Planner::with_shared_weights(PrimitiveDesc planned) const {
    Problem problem = planned.ranking->request().problem;
    const Desc packed = planned.problem().find(DNNL_ARG_WEIGHTS);
    // Addresses are not known yet, so weights are told apart by their order among those of one description.
    const std::string description =
        join(planned.plan().implementation().plugin->name(), " ", int(problem.kind), " ",
             int(problem.propagation), " ", shape_of(packed->tensor), " ", int(packed->tensor.type), " ",
             int(problem[DNNL_ARG_SRC].type), " ", Shape(problem.parameters.strides), " ");
    const Desc shared = store.first_layout(join(description, weights_met[description]++), packed);
    if (identical(shared, packed)) return planned;
    problem.set(DNNL_ARG_WEIGHTS, shared);
    guarded([&] {
        PrimitiveDesc sharing = assembler.plan(std::move(problem));
        if (have_one_plugin(sharing, planned) &&
            sharing.choice->seconds <= tolerated_slowdown * planned.choice->seconds)
            planned = std::move(sharing);
    });
    return planned;
}

std::optional<PrimitiveDesc> Planner::adding_in_place(const PrimitiveDesc& planned, size_t post_op) const {
    Problem problem = planned.ranking->request().problem;
    for (const int id : {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST})
        problem.set(id, planned.problem().find(id));
    problem.attributes.post_ops.entries[post_op] = {.step = {.kind = dnnl_sum, .scale = 1}};
    std::optional<PrimitiveDesc> summing;
    guarded([&] { summing = assembler.plan(std::move(problem)); });
    return summing && &summing->plan().implementation() == &planned.plan().implementation() ? summing
                                                                                            : std::nullopt;
}

PrimitiveDesc Planner::plan(const Node& node, std::span<const Place> inputs, const Wish* wish) const {
    Problem problem = problem_of(node, inputs);
    const int result = node.outputs.front().id;
    const bool packs_weights = is_any(problem[DNNL_ARG_WEIGHTS]);
    if (wish && grants_wishes(node) && same_innermost_axis(wish->layout, problem[result]))
        set_layout(problem, result, wish->layout);
    const bool runs_forward_again = needs_workspace(problem);
    if (runs_forward_again) problem.set(DNNL_ARG_SRC, nullptr);
    PrimitiveDesc planned = is_convolution(node)
                                ? plan_convolution(problem, node, wish && wish->is_firm ? wish : nullptr)
                                : assembler.plan(std::move(problem), runs_forward_again);
    return packs_weights ? with_shared_weights(std::move(planned)) : planned;
}

} // namespace plugdnn::core::graph

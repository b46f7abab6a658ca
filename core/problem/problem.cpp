#include "problem/problem.hpp"

#include <bit>

#include "base/error.hpp"

namespace plugdnn::core {

void Problem::set(int id, const dnnl_memory_desc* desc) {
    auto place = arguments.end();
    while (place != arguments.begin() && std::prev(place)->id >= id) --place;
    const bool exists = place != arguments.end() && place->id == id;
    if (!desc || desc->tensor.rank == 0) {
        if (exists) arguments.erase(place);
    } else if (exists) {
        place->desc = desc;
    } else {
        arguments.insert(place, {id, desc});
    }
}

const dnnl_memory_desc* Problem::find(int id) const {
    for (const ProblemArgument& argument : arguments)
        if (argument.id == id) return argument.desc.get();
    return nullptr;
}

const Tensor& Problem::operator[](int id) const {
    const dnnl_memory_desc* desc = find(id);
    return desc ? desc->tensor : no_tensor;
}

bool Problem::has_runtime_values() const {
    return std::any_of(arguments.begin(), arguments.end(),
                       [](const ProblemArgument& argument) { return argument.desc->has_runtime_values; });
}

void Problem::add_to(Hasher& hasher) const {
    hasher.add(uint64_t(kind) << 48 | uint64_t(propagation) << 32 | uint32_t(algorithm));
    hasher.add_bytes(parameters);
    for (const ProblemArgument& argument : arguments) hasher.add(argument.desc->hash + argument.id);
    for (const float scale : sum_scales) hasher.add(std::bit_cast<uint32_t>(scale));
    attributes.add_to(hasher);
}

bool Problem::operator==(const Problem& other) const {
    const auto same_argument = [](const ProblemArgument& a, const ProblemArgument& b) {
        return a.id == b.id && identical(a.desc, b.desc);
    };
    return kind == other.kind && propagation == other.propagation && algorithm == other.algorithm &&
           same_bytes(parameters, other.parameters) &&
           std::equal(arguments.begin(), arguments.end(), other.arguments.begin(), other.arguments.end(),
                      same_argument) &&
           attributes == other.attributes && sum_scales == other.sum_scales;
}

bool needs_workspace(const Problem& problem) {
    if (!problem.is_backward()) return false;
    if (problem.kind == dnnl_batch_normalization)
        return problem.has_flag(dnnl_fuse_norm_relu | dnnl_fuse_norm_add_relu);
    return problem.kind == dnnl_rnn || problem.algorithm == dnnl_pooling_max;
}

Problem forward_of(const Problem& backward) {
    require(backward.is_backward(), "the problem is not a backward pass");
    Problem forward = backward;
    forward.propagation = dnnl_forward_training;
    if (forward.kind == dnnl_rnn) forward.parameters.flags = 0;
    forward.arguments.clear();
    for (const ProblemArgument& argument : backward.arguments) {
        // Ids ascend, so a tensor is seen before its gradient, which stands in where it is absent.
        const int id = primal_of(argument.id);
        if (id != DNNL_ARG_WORKSPACE && !forward.has(id)) forward.set(id, argument.desc);
    }
    // Each pass has its own best layout of the weights.
    for (const int id : {DNNL_ARG_WEIGHTS_0, DNNL_ARG_WEIGHTS_1, DNNL_ARG_WEIGHTS_3})
        if (is_opaque(forward[id]))
            forward.set(id, make_desc(any_tensor(shape_of(forward[id]), forward[id].type)));
    return complete(std::move(forward));
}

namespace {

uint32_t backward_access(const Problem& problem, int id) {
    const int primal = primal_of(id);
    if (id == DNNL_ARG_WORKSPACE) return plugdnn_read | (problem.kind == dnnl_rnn ? plugdnn_write : 0);
    if (primal == id || (primal >= DNNL_ARG_DST_0 && primal <= DNNL_ARG_DST_2)) return plugdnn_read;
    const bool accumulates = problem.kind == dnnl_rnn && primal >= DNNL_ARG_WEIGHTS_0 &&
                             !problem.has_flag(dnnl_rnn_flags_diff_weights_overwrite);
    return plugdnn_write | (accumulates ? plugdnn_read : 0);
}

} // namespace

uint32_t access_of(const Problem& problem, int id) {
    if (problem.is_backward()) return backward_access(problem, id);
    if (is_one_of(id, DNNL_ARG_MEAN, DNNL_ARG_VARIANCE))
        return problem.has_flag(dnnl_use_global_stats) ? plugdnn_read : plugdnn_write;
    for (const Quantization& entry : problem.attributes.quantization)
        if (entry.id == id && entry.is_dynamic()) return plugdnn_write;
    if (!is_one_of(id, DNNL_ARG_DST_0, DNNL_ARG_DST_1, DNNL_ARG_DST_2, DNNL_ARG_WORKSPACE,
                   DNNL_ARG_ATTR_DROPOUT_MASK))
        return plugdnn_read;
    const auto& post_ops = problem.attributes.post_ops.entries;
    const bool sums = id == DNNL_ARG_DST &&
                      std::any_of(post_ops.begin(), post_ops.end(),
                                  [](const PostOpEntry& entry) { return entry.step.kind == dnnl_sum; });
    return plugdnn_write | (sums ? plugdnn_read : 0);
}

} // namespace plugdnn::core

// The one problem type: what an API call asks for, the cache key, the trace line and, through
// `AbiProblem`, what plugins receive.
//
// A *request* holds the tensors that the C function takes, and nothing else. `complete` validates it
// and adds the arguments that follow from it: statistics, scale and shift, and those of attributes.
#pragma once

#include <boost/container/small_vector.hpp>

#include "base/argument_name.hpp"
#include "descriptors/attributes.hpp"

namespace plugdnn::core {

struct ProblemArgument {
    int id;
    Desc desc;
};

struct Problem {
    dnnl_primitive_kind_t kind = dnnl_undefined_primitive;
    dnnl_prop_kind_t propagation = dnnl_prop_kind_undef;
    dnnl_alg_kind_t algorithm = dnnl_alg_kind_undef;
    Parameters parameters{};
    boost::container::small_vector<ProblemArgument, 8> arguments; // Ordered by id.
    Attributes attributes;
    std::vector<float> sum_scales;

    // Adds or replaces an argument. A null or zero descriptor removes it.
    void set(int id, const dnnl_memory_desc* desc);
    void set(int id, const Desc& desc) { set(id, desc.get()); }

    const dnnl_memory_desc* find(int id) const;
    bool has(int id) const { return find(id) != nullptr; }
    // Rank zero for an absent argument.
    const Tensor& operator[](int id) const;
    // The argument if the problem has it, and otherwise its gradient.
    int primal_or_gradient(int id) const { return has(id) ? id : gradient_of(id); }

    bool is_backward() const { return plugdnn::is_backward(propagation); }
    bool has_flag(unsigned flag) const { return (parameters.flags & flag) != 0; }
    bool has_runtime_values() const;

    void add_to(Hasher& hasher) const;
    bool operator==(const Problem& other) const;
};

// Validates a request against its schema, and adds what it implies. Completing twice changes nothing.
//
// Besides the tensors that the C functions take, a request may give DNNL_ARG_VARIANCE for the layout
// of a layer normalization's statistics, and DNNL_ARG_SCALE or DNNL_ARG_DIFF_SCALE for the type of its
// scale and shift. A concat or sum may lack DNNL_ARG_DST, and a resampling may if it has factors.
// The data tensor of a backward eltwise is DNNL_ARG_DST if the algorithm uses the result, else DNNL_ARG_SRC.
// A depthwise post-op's convolution gives its own destination, which `complete` files as
// `depthwise_input_id` when it makes DNNL_ARG_DST the fused result.
Problem complete(Problem request);

inline constexpr int depthwise_input_id = DNNL_ARG_ATTR_POST_OP_DW | DNNL_ARG_SRC;

// Whether a backward pass reads a workspace whoever implements it.
bool needs_workspace(const Problem& problem);
// Whether it does with some implementations.
inline bool may_have_workspace(const Problem& problem) {
    return needs_workspace(problem) || (problem.kind == dnnl_lrn && problem.is_backward());
}

// The completed forward training problem that a backward problem belongs to.
Problem forward_of(const Problem& backward);

// plugdnn_read, plugdnn_write or both.
uint32_t access_of(const Problem& problem, int id);

} // namespace plugdnn::core

// A completed problem in the plugin ABI's form. It has its own copy of each tensor, which is where a
// plugin writes the layouts that it chooses.
#pragma once

#include "problem/problem.hpp"

namespace plugdnn::core {

class AbiProblem {
public:
    // Points into `problem`'s attributes, so that must stay in place.
    explicit AbiProblem(const Problem& problem, int workspace_format = 0);
    AbiProblem(const AbiProblem&) = delete;
    AbiProblem& operator=(const AbiProblem&) = delete;

    ProblemView view() const { return abi_; }

    // Undoes what a plugin chose before it declined.
    void forget_layouts(const Problem& problem);
    void append_workspace(const Tensor& workspace);
    void set_algorithm(dnnl_alg_kind_t algorithm) { abi_.algorithm = algorithm; }

private:
    void append(int id, uint32_t access, const Tensor& tensor);
    void append_indices(int id, uint32_t access, const Tensor& tensor);

    std::vector<Tensor> tensors_;
    std::vector<Argument> arguments_;
    std::vector<PostOp> post_ops_;
    plugdnn_problem abi_;
};

// The attribute that gives `tensor` scales or zero points of this shape and type.
Quantization quantization_of(int id, const Tensor& factors, const Tensor& tensor);

// The request that a plugin describes when it plans a nested primitive.
Problem request_from(ProblemView problem);

} // namespace plugdnn::core

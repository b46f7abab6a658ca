// A partition that is compiled for the sizes and layouts of its ports. Any number of threads may execute it
// at once.
#pragma once

#include "graph/flow/flow.hpp"
#include "graph/subgraph.hpp"

namespace plugdnn::core::graph {

struct Compilation {
    std::vector<LogicalTensor> inputs, outputs;
    EngineRef engine;
    std::vector<Dim> parameters;
};

struct Execution {
    Stream& stream;
    void* const* inputs;
    void* const* outputs;
    void* scratchpad = nullptr; // The application's, of `scratchpad_size` bytes.
    double* seconds = nullptr;  // For the time of each step.
};

class Compiled {
public:
    Compiled(std::shared_ptr<const Subgraph> subgraph, Compilation asked, bool may_assume = true);
    Compiled(const Compiled&) = delete;
    Compiled& operator=(const Compiled&) = delete;
    ~Compiled() { forget_constants(program_); }

    struct Port {
        size_t id;
        size_t needed_bytes;
        bool is_on_host;
    };

    // With the sizes and layouts that were inferred and chosen.
    const Compilation& resolved() const { return resolved_; }
    const std::vector<Port>& inputs() const { return inputs_; }
    const std::vector<Port>& outputs() const { return outputs_; }
    const std::vector<dnnl_graph_inplace_pair_t>& in_place_pairs() const { return in_place_pairs_; }
    size_t scratchpad_size() const;
    // About how much memory it holds, without its constants.
    size_t footprint() const;
    const std::vector<plugdnn_graph_step>& steps() const;

    void execute(const Execution& execution) const;

private:
    void build(unsigned disabled_passes, bool may_assume);
    bool assumptions_hold(const Execution& execution) const;
    const Compiled& without_assumptions() const;

    const std::shared_ptr<const Subgraph> subgraph_;
    Compilation resolved_;
    Program program_;
    std::vector<Assumption> assumptions_;
    std::vector<Port> inputs_, outputs_;
    std::vector<size_t> constant_ports_;
    std::vector<dnnl_graph_inplace_pair_t> in_place_pairs_;

    // What is made when it is first needed.
    mutable Mutex mutex_;
    mutable std::unique_ptr<const Compiled> general_;
    mutable std::vector<plugdnn_graph_step> steps_;
    mutable std::unordered_map<const Plan*, std::string> problem_texts_;
};

} // namespace plugdnn::core::graph

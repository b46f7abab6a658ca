// A graph: the application's ops, put in order and cut into partitions.
#pragma once

#include "graph/partition.hpp"

struct dnnl_graph_graph {
    explicit dnnl_graph_graph(dnnl_engine_kind_t engine_kind);

    plugdnn::core::graph::Settings settings;

    // Fails on an op that is not valid in itself.
    void add(const dnnl_graph_op& op);
    // Fails on a cycle, and on a tensor that has two producers or two types.
    void finalize();
    bool is_finalized() const { return is_finalized_; }

    void cut(dnnl_graph_partition_policy_t policy);
    const auto& partitions() const { return partitions_; }

private:
    // The producer of each input that has one.
    std::vector<std::vector<size_t>> find_predecessors() const;
    std::vector<size_t> stages_for_fusion(const std::vector<std::string>& refusals) const;

    std::vector<dnnl_graph_op> ops_;            // Once finalized, each after those that it reads.
    std::unordered_map<size_t, size_t> places_; // Of each op's id, until then.
    bool is_finalized_ = false;
    std::vector<std::shared_ptr<const plugdnn::core::graph::Partition>> partitions_;
};

namespace plugdnn::core::graph {
using Graph = dnnl_graph_graph;
}

// A partition, and the cache of its compilations.
#pragma once

#include <functional>

#include "graph/compiled.hpp"

namespace plugdnn::core::graph {

class Partition {
public:
    // Finds the ports of `ops`. `is_output` is asked about each tensor that they write.
    Partition(Subgraph ops, const std::function<bool(size_t id)>& is_output);
    Partition(const Partition&) = delete;
    Partition& operator=(const Partition&) = delete;
    // Its compilations leave the cache.
    ~Partition();

    size_t id() const { return id_; }
    const Subgraph& subgraph() const { return *subgraph_; }

    std::shared_ptr<const Compiled> compile(Compilation asked) const;

private:
    size_t id_;
    std::shared_ptr<const Subgraph> subgraph_;
};

int compiled_cache_capacity();
void set_compiled_cache_capacity(int capacity);

} // namespace plugdnn::core::graph

#include "graph/partition.hpp"

#include <list>
#include <unordered_set>

#include "base/forever.hpp"
#include "graph/dump.hpp"
#include "registry/selection.hpp"

namespace plugdnn::core::graph {
namespace {

// Recent compilations. What is dropped is destroyed after the lock is released, since that calls into
// plugins.
class CompiledCache {
public:
    using Key = std::pair<size_t, std::string>; // The partition's id, and all else that decides the program.

    std::atomic<int> capacity = 1024;

    std::shared_ptr<const Compiled> find(const Key& key) {
        const std::lock_guard lock(mutex_);
        const auto found = index_.find(key);
        if (found == index_.end()) return nullptr;
        by_recency_.splice(by_recency_.begin(), by_recency_, found->second);
        return found->second->compiled;
    }

    void insert(Key key, std::shared_ptr<const Compiled> compiled) {
        const size_t bytes = key.second.size() + compiled->footprint();
        Entries entry{{{}, std::move(compiled), bytes}};
        const std::lock_guard lock(mutex_);
        const auto [place, is_new] = index_.try_emplace(std::move(key), entry.begin());
        if (!is_new) return;
        entry.front().key = &place->first;
        by_recency_.splice(by_recency_.begin(), entry);
        bytes_ += bytes;
    }

    void trim() {
        Entries dropped;
        const std::lock_guard lock(mutex_);
        while (by_recency_.size() > size_t(capacity) || bytes_ > most_bytes)
            drop(std::prev(by_recency_.end()), dropped);
    }

    void forget(size_t partition) {
        Entries dropped;
        const std::lock_guard lock(mutex_);
        for (auto next = index_.lower_bound({partition, {}});
             next != index_.end() && next->first.first == partition;)
            drop((next++)->second, dropped);
    }

private:
    static constexpr size_t most_bytes = size_t{32} << 20;

    struct Entry {
        const Key* key;
        std::shared_ptr<const Compiled> compiled;
        size_t bytes;
    };
    using Entries = std::list<Entry>;

    void drop(Entries::iterator entry, Entries& dropped) {
        bytes_ -= entry->bytes;
        index_.erase(index_.find(*entry->key));
        dropped.splice(dropped.end(), by_recency_, entry);
    }

    Mutex mutex_;
    Entries by_recency_;
    std::map<Key, Entries::iterator> index_;
    size_t bytes_ = 0;
};

CompiledCache& cache() {
    static auto& only = forever<CompiledCache>();
    return only;
}

std::string signature_of(const Compilation& asked, const Settings& settings) {
    const auto address = [](const void* object) { return reinterpret_cast<uintptr_t>(object); };
    std::string text = join(address(asked.engine.get()), " ", address(backends_override.load()), " ",
                            planning_threads(), " ", int(settings.store->keeps_constants(*asked.engine)), " ",
                            Shape(asked.parameters), " ", asked.inputs.size(), " ");
    for (const auto* ports : {&asked.inputs, &asked.outputs})
        for (const LogicalTensor& port : *ports)
            text.append(std::to_string(port.id)).append(" ").append(graph::signature_of(port));
    return text;
}

size_t next_id() {
    // oneDNN's start here too, which keeps them apart from the ids of ops in a log.
    static std::atomic<size_t> last = 100000;
    return ++last;
}

} // namespace

Partition::Partition(Subgraph ops, const std::function<bool(size_t id)>& is_output) : id_(next_id()) {
    std::unordered_set<size_t> known;
    for (const Op& op : ops.ops) {
        for (const LogicalTensor& input : op.inputs)
            if (known.insert(input.id).second) ops.inputs.push_back(input);
        for (const LogicalTensor& output : op.outputs) {
            known.insert(output.id);
            if (is_output(output.id)) ops.outputs.push_back(output);
        }
    }
    if (!ops.settings.store) ops.settings.store = std::make_shared<Store>(true);
    subgraph_ = std::make_shared<const Subgraph>(std::move(ops));
}

Partition::~Partition() { cache().forget(id_); }

std::shared_ptr<const Compiled> Partition::compile(Compilation asked) const {
    require(subgraph_->refusal.empty(), "the partition is not supported: ", subgraph_->refusal);
    require(asked.engine->kind() == subgraph_->settings.engine_kind,
            "the engine is of another kind than the graph");
    // A cached program would keep the application's own context alive, or constants in its own store.
    const bool is_cached = !asked.engine->counted && subgraph_->settings.store->is_limited();
    CompiledCache::Key key{id_, is_cached ? signature_of(asked, subgraph_->settings) : ""};
    if (auto known = cache().find(key)) return known;
    auto compiled = std::make_shared<const Compiled>(subgraph_, std::move(asked));
    dump_steps(id_, *compiled);
    if (is_cached) cache().insert(std::move(key), compiled);
    cache().trim();
    return compiled;
}

int compiled_cache_capacity() { return cache().capacity; }

void set_compiled_cache_capacity(int capacity) {
    require(capacity >= 0, "the cache capacity is negative");
    cache().capacity = capacity;
    cache().trim();
}

} // namespace plugdnn::core::graph

#include "graph/graph.hpp"

#include <queue>
#include <unordered_set>

#include "graph/dump.hpp"
#include "graph/ops/table.hpp"

using namespace plugdnn;
using namespace plugdnn::core;
using namespace plugdnn::core::graph;

namespace {

using Links = std::vector<std::vector<size_t>>;

Links reversed(const Links& links) {
    Links result(links.size());
    for (size_t from = 0; from < links.size(); ++from)
        for (const size_t to : links[from]) result[to].push_back(from);
    return result;
}

bool same_tensors(const std::vector<LogicalTensor>& a, const std::vector<LogicalTensor>& b) {
    return std::ranges::equal(a, b, {}, &LogicalTensor::id, &LogicalTensor::id);
}

// Programs that give no shapes at all count on oneDNN's cuts, with one convolution to a partition.
bool is_shapeless_convolution(const Op& op) {
    return op.kind == Kind::convolution &&
           std::ranges::all_of(op.inputs, [](const LogicalTensor& input) { return input.ndims < 0; });
}

} // namespace

dnnl_graph_graph::dnnl_graph_graph(dnnl_engine_kind_t engine_kind) : settings{engine_kind} {
    require(is_one_of(engine_kind, dnnl_cpu, dnnl_gpu), "engine kind ", int(engine_kind),
            " is neither cpu nor gpu");
}

void dnnl_graph_graph::add(const Op& op) {
    if (is_finalized_) fail(dnnl_invalid_graph, op.title(), " cannot be added to a finalized graph");
    check_op(op);
    if (const auto known = places_.find(op.id); known != places_.end()) {
        const Op& other = ops_[known->second];
        if (other.kind == op.kind && same_tensors(other.inputs, op.inputs) &&
            same_tensors(other.outputs, op.outputs))
            return;
        fail(dnnl_invalid_graph_op, op.title(), " has the id of ", other.title());
    }
    ops_.push_back(op);
    places_.emplace(op.id, ops_.size() - 1);
}

Links dnnl_graph_graph::find_predecessors() const {
    std::unordered_map<size_t, std::pair<size_t, DataType>> producers;
    for (size_t place = 0; place < ops_.size(); ++place) {
        for (const LogicalTensor& output : ops_[place].outputs) {
            const auto [known, is_new] = producers.try_emplace(output.id, place, output.data_type);
            if (!is_new)
                fail(dnnl_invalid_graph, "tensor ", output.id, " is written by both ",
                     ops_[known->second.first].title(), " and ", ops_[place].title());
        }
    }
    Links predecessors(ops_.size());
    for (size_t place = 0; place < ops_.size(); ++place) {
        for (const LogicalTensor& input : ops_[place].inputs) {
            const auto found = producers.find(input.id);
            if (found == producers.end()) continue;
            const auto [producer, type] = found->second;
            if (!is_one_of(input.data_type, type, dnnl_data_type_undef) && type != dnnl_data_type_undef)
                fail(dnnl_invalid_graph, ops_[place].title(), " reads tensor ", input.id,
                     " in another data type than ", ops_[producer].title(), " writes it");
            predecessors[place].push_back(producer);
        }
    }
    return predecessors;
}

// Of the ops that are ready, the one that was added first goes first.
void dnnl_graph_graph::finalize() {
    if (is_finalized_) return;
    const Links predecessors = find_predecessors(), successors = reversed(predecessors);
    std::vector<size_t> awaited(ops_.size()), order;
    std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
    for (size_t place = 0; place < ops_.size(); ++place) {
        awaited[place] = predecessors[place].size();
        if (awaited[place] == 0) ready.push(place);
    }
    while (!ready.empty()) {
        order.push_back(ready.top());
        ready.pop();
        for (const size_t successor : successors[order.back()])
            if (--awaited[successor] == 0) ready.push(successor);
    }
    if (order.size() < ops_.size()) {
        // Every op that is left waits for another one that is left, so going back comes round.
        const auto is_left = [&](size_t place) { return awaited[place] > 0; };
        size_t place =
            std::ranges::find_if(awaited, [](size_t count) { return count > 0; }) - awaited.begin();
        for (std::unordered_set<size_t> seen; seen.insert(place).second;)
            place = *std::ranges::find_if(predecessors[place], is_left);
        fail(dnnl_invalid_graph, ops_[place].title(), " is part of a cycle: it depends on its own output");
    }
    std::vector<Op> sorted;
    sorted.reserve(ops_.size());
    for (const size_t place : order) sorted.push_back(std::move(ops_[place]));
    ops_ = std::move(sorted);
    places_.clear();
    is_finalized_ = true;
}

// Supported ops have even stages, and all of one stage are a partition. Unsupported ops have odd ones. An op
// first gets the earliest stage that it can have, which makes the fewest. Then it moves as late as its
// readers let it, so that what only prepares weights ends up with the product that reads them.
std::vector<size_t> dnnl_graph_graph::stages_for_fusion(const std::vector<std::string>& refusals) const {
    const Links predecessors = find_predecessors(), successors = reversed(predecessors);
    std::vector<size_t> stages(ops_.size());
    std::vector<bool> follows_convolution(ops_.size()), is_cut_off(ops_.size());
    for (size_t place = 0; place < ops_.size(); ++place) {
        for (const size_t earlier : predecessors[place]) {
            stages[place] = std::max(stages[place], stages[earlier]);
            if (follows_convolution[earlier] || ops_[earlier].kind == Kind::convolution)
                follows_convolution[place] = true;
        }
        // A program that gives a store is not one of oneDNN's.
        is_cut_off[place] =
            !settings.store && follows_convolution[place] && is_shapeless_convolution(ops_[place]);
        stages[place] += is_cut_off[place];
        stages[place] += stages[place] % 2 == refusals[place].empty();
    }
    for (size_t place = ops_.size(); place-- > 0;) {
        if (!refusals[place].empty() || successors[place].empty()) continue;
        size_t latest = SIZE_MAX;
        for (const size_t later : successors[place])
            if (ops_[later].kind != Kind::end) latest = std::min(latest, stages[later] - is_cut_off[later]);
        if (latest != SIZE_MAX) stages[place] = latest - latest % 2;
    }
    return stages;
}

void dnnl_graph_graph::cut(dnnl_graph_partition_policy_t policy) {
    if (!is_finalized_) fail(dnnl_invalid_graph, "the graph is not finalized");
    require(is_one_of(policy, dnnl_graph_partition_policy_fusion, dnnl_graph_partition_policy_debug),
            "there is no partition policy ", int(policy));
    const Links predecessors = find_predecessors();
    std::vector<std::string> refusals;
    refusals.reserve(ops_.size());
    for (const Op& op : ops_) refusals.push_back(refusal_of(op));
    const bool fuses = policy == dnnl_graph_partition_policy_fusion;
    const std::vector<size_t> stages = fuses ? stages_for_fusion(refusals) : std::vector<size_t>(ops_.size());

    // A partition is named by its stage, and by its first op if it is not the whole of that.
    std::vector<std::pair<size_t, size_t>> names(ops_.size());
    std::map<std::pair<size_t, size_t>, Subgraph> parts;
    for (size_t place = 0; place < ops_.size(); ++place) {
        names[place] = {stages[place], fuses && refusals[place].empty() ? 0 : place + 1};
        // An End only marks an output, so it stays with its producer. Without one there is nothing to run.
        if (ops_[place].kind == Kind::end && predecessors[place].empty()) {
            names[place].second = place + 1;
            refusals[place] = join(ops_[place].title(), " has no producer");
        } else if (ops_[place].kind == Kind::end) {
            names[place] = names[predecessors[place].front()];
        }
        Subgraph& part = parts[names[place]];
        part.ops.push_back(ops_[place]);
        part.refusal += refusals[place];
    }

    std::unordered_map<size_t, bool> leaves; // Of each tensor that is read: whether it leaves its partition.
    std::unordered_map<size_t, std::pair<size_t, size_t>> homes;
    for (size_t place = 0; place < ops_.size(); ++place) {
        for (const LogicalTensor& input : ops_[place].inputs)
            if (const auto home = homes.find(input.id); home != homes.end())
                leaves[input.id] |= home->second != names[place] || ops_[place].kind == Kind::end;
        for (const LogicalTensor& output : ops_[place].outputs) homes[output.id] = names[place];
    }
    partitions_.clear();
    for (auto& [name, part] : parts) {
        part.settings = settings;
        partitions_.push_back(std::make_shared<Partition>(
            std::move(part), [&](size_t id) { return !leaves.contains(id) || leaves[id]; }));
        dump_partition(*partitions_.back());
    }
}

#include "graph/program/scheduler.hpp"

#include <numeric>

namespace plugdnn::core::graph {
namespace {

using Places = boost::container::small_vector<Place, 8>;

Place with_extent(Place place, int axis, Dim extent) {
    place.layout.dims[axis] = place.layout.padded_dims[axis] = extent;
    return place;
}

class Scheduler {
public:
    Scheduler(Flow& flow, Assembler& assembler, const Planner& planner, std::span<const Tensor> inputs,
              std::span<const Tensor> outputs)
        : flow_(flow),
          assembler_(assembler),
          planner_(planner),
          inputs_(inputs),
          outputs_(outputs),
          order_(flow.order()),
          wishes_(find_wishes(flow, order_, outputs)),
          places_(flow.value_count()) {}

    void run() {
        std::unordered_multimap<const Value*, size_t> ports;
        for (size_t port = 0; port < outputs_.size(); ++port) ports.emplace(flow_.outputs[port], port);
        for (const Node* node : order_) {
            assembler_.origin = node->origin;
            on_behalf_of(node->origin, [&] {
                add(*node);
                for (const Operand& input : node->inputs) --readers_[place_of(input.value).buffer];
                for (const auto& [id, value] : node->outputs)
                    for (auto [port, last] = ports.equal_range(value); port != last; ++port)
                        assembler_.deliver(place_of(value), port->second, outputs_[port->second]);
            });
        }
    }

private:
    const Place& place_of(const Value* value) const { return places_[value->number].front(); }
    void set_place(const Value* value, const Place& place) {
        places_[value->number] = {place};
        readers_[place.buffer] += value->uses;
    }
    const Wish* wish_for(const Value* value) const {
        const auto found = wishes_.find(value);
        return found == wishes_.end() ? nullptr : &found->second;
    }

    // Readers that want a value in the same other layout share one copy.
    Place in_layout(const Value* value, const Tensor& layout) {
        std::vector<Place>& known = places_[value->number];
        const auto found = std::ranges::find_if(
            known, [&](const Place& place) { return same_layout(place.layout, layout); });
        return found != known.end() ? *found
                                    : known.emplace_back(assembler_.in_layout(known.front(), layout));
    }
    Place as_row_major(const Value* value) { return in_layout(value, row_major(tensor_of(*value))); }
    Place as_strided(const Value* value) {
        return is_strided(place_of(value).layout) ? place_of(value) : as_row_major(value);
    }

    void add(const Node& node) {
        const Value* result = node.result();
        const auto is_empty = [](const Operand& output) { return volume(output.value->dims) == 0; };
        if (std::ranges::all_of(node.outputs, is_empty)) {
            for (const auto& [id, value] : node.outputs)
                set_place(value, assembler_.allocate(row_major(tensor_of(*value)), node.constant));
            return;
        }
        switch (node.action) {
            case Action::input:
                return set_place(result,
                                 assembler_.input(node.numbers[0], inputs_[node.numbers[0]], node.constant));
            case Action::literal: return add_literal(node, node.contents);
            case Action::index: {
                std::vector<double> positions(volume(result->dims));
                std::iota(positions.begin(), positions.end(), 0);
                return add_literal(node, positions);
            }
            case Action::gather: return add_gather(node);
            case Action::scatter: return add_scatter(node);
            case Action::primitive: return add_primitive(node);
            default: {
                const auto direct = view_of(node, place_of(node.source()));
                return set_place(result, direct ? *direct : *view_of(node, as_row_major(node.source())));
            }
        }
    }

    void add_literal(const Node& node, std::span<const double> contents) {
        set_place(node.result(),
                  assembler_.literal(contents, row_major(tensor_of(*node.result())), node.constant));
    }

    void add_gather(const Node& node) {
        const int axis = int(node.numbers[0]);
        const Value* indices = node[DNNL_ARG_SRC_1];
        const Place table = as_strided(node.source());
        const Place rows = assembler_.allocate(row_major(tensor_of(*node.result())), node.constant);
        const auto stride = [&](const Place& place) {
            return byte_offset(place.layout.type, place.layout.strides[axis]);
        };
        assembler_.copy_by_index(with_extent(table, axis, 1), with_extent(rows, axis, 1),
                                 as_row_major(indices),
                                 {.type = indices->type,
                                  .count = indices->dims[0],
                                  .limit = table.layout.dims[axis],
                                  .moves_source = true,
                                  .indexed_bytes = stride(table),
                                  .running_bytes = stride(rows)});
        set_place(node.result(), rows);
    }

    void add_scatter(const Node& node) {
        const int axis = int(node.numbers[0]);
        const Value* indices = node[DNNL_ARG_SRC_1];
        const Place updates = as_strided(node[DNNL_ARG_SRC_2]), positions = as_row_major(indices);
        const Wish* wish = wish_for(node.result());
        const Place whole = assembler_.allocate(
            wish && wish->is_firm ? wish->layout : row_major(tensor_of(*node.result())), node.constant);
        assembler_.copy(place_of(node.source()), whole);
        const Dim piece = updates.layout.dims[axis] / indices->dims[0];
        const DataType type = whole.layout.type;
        assembler_.copy_by_index(with_extent(updates, axis, piece), with_extent(whole, axis, piece),
                                 positions,
                                 {.type = indices->type,
                                  .count = indices->dims[0],
                                  .limit = whole.layout.dims[axis] - piece + 1,
                                  .moves_source = false,
                                  .indexed_bytes = byte_offset(type, whole.layout.strides[axis]),
                                  .running_bytes = byte_offset(type, piece * updates.layout.strides[axis])});
        set_place(node.result(), whole);
    }

    void add_primitive(const Node& node) {
        Places inputs;
        for (const Operand& input : node.inputs) inputs.push_back(place_of(input.value));
        const PrimitiveDesc desc =
            planner_.plan(node, {inputs.data(), inputs.size()}, wish_for(node.result()));
        if (node.is_product() && add_onto_operand(desc, node)) return;
        std::optional<Place> workspace;
        if (const RankingRef& forward = desc.choice->forward)
            add_step(PrimitiveDesc(forward), node, workspace);
        add_step(desc, node, workspace);
    }

    // A product that adds a residual which nothing reads afterwards writes over it, and so touches one tensor
    // fewer.
    bool add_onto_operand(const PrimitiveDesc& desc, const Node& node) {
        const Tensor& layout = desc.problem()[DNNL_ARG_DST];
        for (size_t index = 0; index < node.post_ops.size() && flow_.allows(plugdnn_graph_pass_layouts);
             ++index) {
            if (node.post_ops[index].algorithm != dnnl_binary_add) continue;
            const Place residual = place_of(node[post_op_argument(index, DNNL_ARG_SRC_1)]);
            const bool is_spent = readers_[residual.buffer] == 1 && assembler_.is_whole_temporary(residual);
            if (!is_spent || !same_layout(residual.layout, layout) || residual.layout.type != layout.type)
                continue;
            const auto summing = planner_.adding_in_place(desc, index);
            if (!summing) return false;
            Places places;
            for (const Plan::Binding& binding : summing->plan().bindings())
                places.push_back(binding.id == DNNL_ARG_DST
                                     ? residual
                                     : in_layout(node[binding.id], summing->problem()[binding.id]));
            assembler_.add(*summing, {places.data(), places.size()});
            set_place(node.result(), residual);
            return true;
        }
        return false;
    }

    // What the plan writes and the node lacks is a temporary. A workspace passes from one step to the next.
    void add_step(const PrimitiveDesc& desc, const Node& node, std::optional<Place>& workspace) {
        Places places;
        for (const Plan::Binding& binding : desc.plan().bindings()) {
            const Tensor& layout = desc.problem()[binding.id];
            if (!(binding.access & plugdnn_write)) {
                places.push_back(binding.id == DNNL_ARG_WORKSPACE ? *workspace
                                                                  : in_layout(node[binding.id], layout));
                continue;
            }
            places.push_back(assembler_.allocate(layout, node.constant));
            const auto output = std::ranges::find(node.outputs, binding.id, &Operand::id);
            if (output != node.outputs.end()) set_place(output->value, places.back());
            if (binding.id == DNNL_ARG_WORKSPACE) workspace = places.back();
        }
        assembler_.add(desc, {places.data(), places.size()});
    }

    Flow& flow_;
    Assembler& assembler_;
    const Planner& planner_;
    std::span<const Tensor> inputs_, outputs_;
    const std::vector<Node*> order_;
    const Wishes wishes_;
    std::vector<std::vector<Place>> places_; // Of each value: where it was put, and then its copies.
    std::unordered_map<uint32_t, int>
        readers_; // Of each buffer: the uses of its values that are still to come.
};

} // namespace

Program schedule(Flow& flow, Assembler assembler, Store& store, bool allows_winograd,
                 std::span<const Tensor> inputs, std::span<const Tensor> outputs) {
    const Planner planner{assembler, store, allows_winograd};
    Scheduler(flow, assembler, planner, inputs, outputs).run();
    return std::move(assembler).finish();
}

} // namespace plugdnn::core::graph

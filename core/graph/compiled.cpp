#include "graph/compiled.hpp"

#include <plugdnn/sdk/values.hpp>

#include "graph/allocator.hpp"
#include "graph/lowering.hpp"
#include "graph/passes/passes.hpp"
#include "graph/program/scheduler.hpp"
#include "observe/stopwatch.hpp"
#include "runtime/blocks.hpp"
#include "text/text.hpp"

namespace plugdnn::core::graph {
namespace {

// Room to align the start of a scratchpad that the application allocates.
constexpr size_t scratchpad_slack = 64;

bool is_host_scalar(const LogicalTensor& port) {
    return port.property == dnnl_graph_tensor_property_host_scalar;
}

Compiled::Port port_of(const LogicalTensor& described) {
    return {described.id, desc_of(described)->needed_bytes, is_host_scalar(described)};
}

// The memory for the temporaries of one execution.
class ArenaLease {
public:
    ArenaLease(Engine& engine, const Stream& stream, size_t size, void* scratchpad) : memory_(scratchpad) {
        if (!memory_ && size > 0 && has_allocator(engine))
            memory_ = (allocated_ = allocate_from(engine, size + scratchpad_slack, &stream)).get();
        if (!engine.is_cpu()) {
            if (!memory_) memory_ = (on_device_ = Buffer(engine, size)).get();
            return;
        }
        if (!memory_) memory_ = scratch_.emplace(size).get();
        memory_ = reinterpret_cast<void*>(round_up(reinterpret_cast<intptr_t>(memory_), scratchpad_slack));
    }

    void* const* buffers() const { return &memory_; }

private:
    void* memory_;
    Buffer on_device_;
    Allocation allocated_;
    std::optional<ScratchLease> scratch_;
};

} // namespace

Compiled::Compiled(std::shared_ptr<const Subgraph> subgraph, Compilation asked, bool may_assume)
    : subgraph_(std::move(subgraph)), resolved_(std::move(asked)) {
    for (size_t port = 0; port < resolved_.inputs.size(); ++port) {
        LogicalTensor& input = resolved_.inputs[port];
        const bool lacks_layout =
            is_one_of(input.layout_type, dnnl_graph_layout_type_undef, dnnl_graph_layout_type_any);
        if (lacks_layout && has_dims(input))
            input = with_layout(input, dims_of(input), row_major(layout_of(input, dims_of(input))));
        inputs_.push_back(port_of(input));
        require(!is_host_scalar(input) || volume(dims_of(input)) == 1, "tensor ", input.id,
                " is a host scalar of shape ", dims_of(input));
        if (input.property != dnnl_graph_tensor_property_constant) continue;
        constant_ports_.push_back(port);
        inputs_.back().is_on_host = subgraph_->settings.has_constants_on_host;
    }
    try {
        build(subgraph_->settings.disabled_passes, may_assume);
    } catch (const Error& error) {
        if (error.status() != dnnl_unimplemented) throw;
        // The selected plugins may take the ops one by one, though not their fusions.
        build(~0U, false);
    }
    for (const LogicalTensor& output : resolved_.outputs) outputs_.push_back(port_of(output));
    // The program for other scalars might not allow the same.
    for (size_t index = 0; index < program_.in_place.size() && assumptions_.empty(); ++index)
        in_place_pairs_.push_back(
            {inputs_[program_.in_place[index].first].id, outputs_[program_.in_place[index].second].id});
}

void Compiled::build(unsigned disabled_passes, bool may_assume) {
    const Settings& settings = subgraph_->settings;
    Engine& engine = resolved_.engine->is_cpu() ? cpu_engine() : *resolved_.engine;
    Flow flow(disabled_passes, settings.store->keeps_constants(engine));
    const std::vector<Tensor> inputs = lower_subgraph(flow, *subgraph_, resolved_);
    optimize(flow, {settings.weights, may_assume});

    std::vector<Tensor> outputs;
    outputs.reserve(flow.outputs.size());
    for (size_t port = 0; port < flow.outputs.size(); ++port)
        outputs.push_back(with_type(layout_of(resolved_.outputs[port], flow.outputs[port]->dims),
                                    flow.outputs[port]->type));
    std::vector<bool> on_host;
    on_host.reserve(inputs_.size());
    for (const Port& input : inputs_) on_host.push_back(input.is_on_host);
    program_ = schedule(flow, {engine, settings.attributes, std::move(on_host)}, *settings.store,
                        settings.allows_winograd, inputs, outputs);
    for (size_t port = 0; port < outputs.size(); ++port)
        resolved_.outputs[port] =
            with_layout(resolved_.outputs[port], flow.outputs[port]->dims, program_.output_layouts[port]);
    assumptions_ = std::move(flow.assumptions);
}

size_t Compiled::scratchpad_size() const {
    return program_.arena_size ? program_.arena_size + scratchpad_slack : 0;
}

size_t Compiled::footprint() const {
    // A step's share of the plans that it keeps alive. Layers repeat, so most steps have none to themselves.
    constexpr size_t step_bytes = 1024;
    size_t bytes = (program_.steps.size() + program_.constant_steps.size()) * step_bytes +
                   (inputs_.size() + outputs_.size()) * sizeof(LogicalTensor);
    for (const Buffer& literal : program_.literals) bytes += literal.size();
    return bytes;
}

const std::vector<plugdnn_graph_step>& Compiled::steps() const {
    const std::lock_guard lock(mutex_);
    for (size_t index = steps_.size(); index < program_.steps.size(); ++index) {
        const Step& step = program_.steps[index];
        std::string& text = problem_texts_[&step.desc.plan()];
        if (text.empty()) text = canonical_text(step.desc.ranking->asked());
        const Op& op = step.origin ? *step.origin : subgraph_->ops.back();
        steps_.push_back({op.id, op.name.c_str(), step.desc.plan().implementation().name.c_str(),
                          text.c_str(),
                          step.desc.choice->seconds * double(step.indexing ? step.indexing->count : 1)});
    }
    return steps_;
}

bool Compiled::assumptions_hold(const Execution& execution) const {
    const Run run(program_, execution.stream, {nullptr, execution.inputs});
    return std::ranges::all_of(assumptions_, [&](const Assumption& assumption) {
        double sum = 0;
        for (const auto [port, factor] : assumption.terms) {
            const DataType type = resolved_.inputs[port].data_type;
            alignas(double) std::byte element[sizeof(double)];
            run.read({Region::input, uint32_t(port), 0}, bytes_of(type), element);
            sum += factor * load_value(element, type, 0);
        }
        return sum == assumption.sum;
    });
}

const Compiled& Compiled::without_assumptions() const {
    const std::lock_guard lock(mutex_);
    if (!general_) general_ = std::make_unique<const Compiled>(subgraph_, resolved_, false);
    return *general_;
}

void Compiled::execute(const Execution& execution) const {
    Stream& stream = execution.stream;
    require(stream.engine->shares_memory_with(*program_.engine),
            "the stream belongs to another engine than the partition");
    if (stream.pool) wait_for_pool(stream.pool);
    if (!assumptions_.empty() && !assumptions_hold(execution)) {
        if (execution.seconds) std::fill_n(execution.seconds, program_.steps.size(), 0);
        return without_assumptions().execute({stream, execution.inputs, execution.outputs});
    }
    std::shared_ptr<const Constants> constants;
    if (!program_.constants.empty())
        constants =
            subgraph_->settings.store->constants_for(program_, stream, execution.inputs, constant_ports_);
    const ArenaLease arena(*resolved_.engine, stream, program_.arena_size, execution.scratchpad);
    void* scratch = program_.engine->is_cpu()
                        ? static_cast<std::byte*>(*arena.buffers()) + program_.temporaries_size
                        : nullptr;
    const Run run(program_, stream,
                  {arena.buffers(), execution.inputs, execution.outputs, program_.literal_buffers.data(),
                   constants ? constants->buffers.data() : nullptr},
                  scratch);
    if (!execution.seconds) {
        for (const Step& step : program_.steps) run(step);
        return;
    }
    for (size_t index = 0; index < program_.steps.size(); ++index) {
        const Stopwatch stopwatch;
        run(program_.steps[index]);
        stream.wait();
        execution.seconds[index] = stopwatch.seconds();
    }
}

} // namespace plugdnn::core::graph

#include "harness/trial.hpp"

#include <chrono>

#include "harness/encoded_inputs.hpp"
#include "harness/inputs.hpp"

namespace plugdnn::harness {
namespace {

bool reads_forward_results(ProblemView problem) {
    return problem.is_backward() &&
           (problem.has(DNNL_ARG_WORKSPACE) || problem.has(DNNL_ARG_DST) || problem.has(DNNL_ARG_VARIANCE));
}

void fill_with_poison(const dnnl::memory& memory) {
    if (memory.get_desc().get_size() == 0) return;
    const Mapping mapping(memory);
    std::fill(mapping.bytes().begin(), mapping.bytes().end(), poison);
}

} // namespace

std::optional<SharedBuffer> in_place_arguments(ProblemView problem) {
    if (!is_one_of(problem.kind(), dnnl_eltwise, dnnl_binary, dnnl_softmax, dnnl_sum,
                   dnnl_batch_normalization, dnnl_layer_normalization, dnnl_group_normalization) ||
        problem.has_feature(plugdnn_feature_sum))
        return std::nullopt;
    const SharedBuffer pair =
        problem.is_backward()
            ? SharedBuffer{DNNL_ARG_DIFF_DST, DNNL_ARG_DIFF_SRC}
            : SharedBuffer{problem.kind() == dnnl_sum ? DNNL_ARG_MULTIPLE_SRC : DNNL_ARG_SRC, DNNL_ARG_DST};
    const Tensor& input = problem[pair.input];
    const Tensor& output = problem[pair.output];
    return input.type == output.type && same_layout(input, output) ? std::optional(pair) : std::nullopt;
}

Trial::Trial(Descriptor descriptor, TrialOptions options)
    : descriptor_(std::move(descriptor)),
      problem_(problem_of(descriptor_)),
      options_(std::move(options)),
      primitive_(options_.primitive ? options_.primitive : dnnl::primitive(descriptor_)),
      stream_(descriptor_.get_engine()),
      shared_(options_.in_place ? in_place_arguments(problem_) : std::nullopt) {
    if (reads_forward_results(problem_)) {
        forward_ = std::make_unique<Trial>(
            forward_of(descriptor_),
            TrialOptions{
                .seed = options_.seed, .allocate = options_.allocate, .adjust_input = options_.adjust_input});
        forward_->execute();
    }
    for (const Argument& argument : problem_.arguments())
        arguments_[argument.id] = make_argument(argument.id, *argument.tensor);
    if (shared_) arguments_[shared_->output] = arguments_[shared_->input];
    if (descriptor_.scratchpad_desc().get_size() > 0)
        arguments_[DNNL_ARG_SCRATCHPAD] = make_argument(DNNL_ARG_SCRATCHPAD, no_tensor);
    for (const auto& [id, memory] : arguments_) table_.push_back({id, memory.get()});
    load_own_inputs();
}

void Trial::load_own_inputs() const {
    for (const Argument& argument : problem_.arguments())
        if (argument.access & plugdnn_read) load_input(argument.id);
}

void Trial::load_inputs(uint64_t seed) {
    options_.seed = seed;
    if (forward_) {
        forward_->load_inputs(seed);
        forward_->execute();
    }
    load_own_inputs();
}

dnnl::memory Trial::make_argument(int id, const Tensor& tensor) const {
    if (id == DNNL_ARG_WORKSPACE && forward_) return forward_->arguments_.at(id);
    const Shape shape = shape_of(tensor);
    if (std::count(shape.begin(), shape.end(), DNNL_RUNTIME_DIM_VAL) > 0)
        throw dnnl::error(dnnl_unimplemented, "a problem with run-time dimensions has no size to run at");
    const dnnl::memory::desc desc = argument_desc(descriptor_, id);
    const dnnl::engine engine = descriptor_.get_engine();
    // A buffer of indices is a view of its owner's, so that it is loaded and watched like any other row.
    if (const int owner = owner_of_buffer(problem_, id); owner != id)
        return {desc, engine, arguments_.at(owner).get_data_handle(id - owner)};
    return options_.allocate ? options_.allocate(desc, engine) : dnnl::memory(desc, engine);
}

void Trial::load_input(int id) const {
    const int owner = owner_of_buffer(problem_, id);
    if (id == DNNL_ARG_WORKSPACE || (owner != id && encoding_of(problem_[owner]) == dnnl_packed)) return;
    const Tensor& layout = problem_[id];
    const bool is_from_forward = forward_ && forward_->problem_.has(id);
    HostTensor values = is_from_forward ? download(forward_->problem_[id], forward_->arguments_.at(id))
                                        : make_input(problem_, id, options_.seed);
    if (options_.special_values) add_special_values(problem_, id, options_.seed, values);
    thin_out(problem_, id, options_.seed, values);
    if (options_.adjust_input && !is_from_forward) options_.adjust_input(id, values);
    upload(values, layout, arguments_.at(id));
}

void Trial::reset() {
    if (arguments_.contains(DNNL_ARG_SCRATCHPAD)) fill_with_poison(arguments_.at(DNNL_ARG_SCRATCHPAD));
    for (const Argument& argument : problem_.arguments()) {
        if (argument.access == plugdnn_write) {
            fill_with_poison(arguments_.at(argument.id));
        } else if (argument.access & plugdnn_write) {
            // A backward pass may use its workspace up.
            argument.id == DNNL_ARG_WORKSPACE ? forward_->execute() : load_input(argument.id);
        }
    }
    if (shared_) load_input(shared_->input);
}

void Trial::enqueue(const Table& table) const {
    dnnl::error::wrap_c_api(
        dnnl_primitive_execute(primitive_.get(), stream_.get(), int(table.size()), table.data()),
        "cannot execute the primitive");
}

void Trial::execute() {
    enqueue(table_);
    stream_.wait();
}

Result Trial::result() const {
    Result result;
    for (const auto& [id, access, tensor] : problem_.arguments()) {
        if (!(access & plugdnn_write) || id == DNNL_ARG_WORKSPACE || owner_of_buffer(problem_, id) != id)
            continue;
        result.emplace(id, Output{argument_name(problem_.kind(), id), download(*tensor, arguments_.at(id)),
                                  tolerance_of(problem_, id)});
    }
    return result;
}

Result Trial::run() {
    reset();
    execute();
    return result();
}

double Trial::time(int calls) { return time({&table_, 1}, calls); }

double Trial::time(std::span<const Substitutes> calls) {
    std::vector<Table> tables;
    for (const Substitutes& substitutes : calls)
        for (dnnl_exec_arg_t& argument : tables.emplace_back(table_))
            if (substitutes.contains(argument.arg)) argument.memory = substitutes.at(argument.arg).get();
    return time(tables, 1);
}

double Trial::time(std::span<const Table> tables, int calls_each) {
    const auto start = std::chrono::steady_clock::now();
    for (const Table& table : tables)
        for (int call = 0; call < calls_each; ++call) enqueue(table);
    stream_.wait();
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    return elapsed.count() / double(tables.size() * calls_each);
}

size_t memory_needed(const Descriptor& descriptor) {
    const ProblemView problem = problem_of(descriptor);
    size_t bytes =
        descriptor.query_s64(dnnl::query::memory_consumption_s64) + descriptor.scratchpad_desc().get_size();
    // Each argument, and its values on the way in or out.
    for (const Argument& argument : problem.arguments())
        bytes += 2 * byte_span(decoded(argument.access == plugdnn_read ? given_values(*argument.tensor)
                                                                       : *argument.tensor));
    return reads_forward_results(problem) ? 2 * bytes : bytes;
}

} // namespace plugdnn::harness

#include "dispatch/plan.hpp"

#include "descriptors/encodings.hpp"
#include "dispatch/cache.hpp"
#include "dispatch/weighing.hpp"
#include "platform/log.hpp"
#include "problem/rules.hpp"
#include "problem/schema.hpp"
#include "registry/watcher.hpp"
#include "runtime/blocks.hpp"
#include "runtime/memory.hpp"
#include "usage/counting.hpp"

namespace plugdnn::core {
namespace {

void stamp_owner(Tensor& tensor, const Plugin& plugin) {
    if (!is_opaque(tensor)) return;
    std::fill(std::begin(tensor.opaque.owner), std::end(tensor.opaque.owner), 0);
    plugin.name().copy(tensor.opaque.owner, PLUGDNN_NAME_CAPACITY - 1);
}

// A plugin's mistake here would corrupt memory later, so it counts as a refusal.
void check_choice(const Problem& asked, const Argument& argument, int owner) {
    const Tensor original =
        owner == argument.id ? ungrouped(asked[owner]) : index_buffer(asked[owner], argument.id - owner);
    const Tensor& chosen = *argument.tensor;
    const bool valid = is_any(original) ? same_shape(chosen, original) && chosen.type == original.type &&
                                              (is_blocked(chosen) || is_opaque(chosen))
                                        : same_bytes(chosen, original);
    if (!valid)
        fail(dnnl_runtime_error, "it accepted, but gave ", argument_name(asked.kind, argument.id),
             " no valid layout");
}

} // namespace

void append_bytes(void* text, const void* bytes, size_t size) {
    static_cast<std::string*>(text)->append(static_cast<const char*>(bytes), size);
}

Plan::Plan(Problem problem, int threads, int workspace_format)
    : problem_(std::move(problem)),
      abi_(problem_, workspace_format),
      threads_(threads),
      workspace_format_(workspace_format) {}

Plan::~Plan() {
    const ForkDelay delay;
    if (implementation_ && implementation_->calls.destroy) implementation_->calls.destroy(state_);
}

bool Plan::offer_to(const Implementation& implementation, Engine& engine, bool wants_reason) {
    const plugdnn_implementation& calls = implementation.calls;
    if (const uint32_t unknown = view()->features & ~calls.features) {
        if (wants_reason) set_last_error(join("does not take ", feature_name(unknown)).c_str());
        return false;
    }
    const WatchedCall call(implementation.name);
    if (call.refusal()) {
        set_last_error(call.refusal());
        return false;
    }
    Question question{{.struct_size = sizeof(plugdnn_plan),
                       .problem = &*view(),
                       .device = engine.is_cpu() ? nullptr : &engine.device,
                       .threads = threads_,
                       .wants_reason = wants_reason},
                      &engine};
    if (wants_reason) set_last_error("declined without a reason");
    dnnl_status_t status = calls.plan(calls.context, &question.abi);
    if (status == dnnl_success) {
        implementation_ = &implementation;
        engine_ = &engine;
        status = guarded([&] { accept(question.abi); });
        if (status == dnnl_success) return true;
        implementation_ = nullptr;
        if (calls.destroy) calls.destroy(question.abi.state);
    }
    if (status == dnnl_out_of_memory) check(status, implementation.name);
    if (status != dnnl_unimplemented) log_warning(implementation.name, " failed to plan: ", last_error());
    abi_.forget_layouts(problem_);
    return false;
}

void Plan::adopt_layouts() {
    boost::container::small_vector<ProblemArgument, 8> chosen;
    for (const Argument& argument : view().arguments()) {
        check_choice(problem_, argument, owner_of_buffer(view(), argument.id));
        if (!is_any(problem_[argument.id])) continue;
        stamp_owner(*argument.tensor, *implementation_->plugin);
        chosen.push_back({argument.id, make_desc(*argument.tensor)});
    }
    for (const auto& [id, desc] : chosen) {
        problem_.set(id, desc);
        if (id == DNNL_ARG_ATTR_DROPOUT_MASK) problem_.attributes.dropout.mask = desc;
        if (id < DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE) continue;
        PostOpEntry& entry =
            problem_.attributes.post_ops.entries[id / DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE - 1];
        (id % DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE == DNNL_ARG_SRC_1 ? entry.operand : entry.condition) = desc;
    }
}

void Plan::accept(const plugdnn_plan& answer) {
    Desc workspace;
    if (answer.workspace && problem_.propagation == dnnl_forward_training) {
        Tensor tensor = *answer.workspace;
        stamp_owner(tensor, *implementation_->plugin);
        require(is_blocked(tensor) || is_opaque(tensor), "its workspace has no layout");
        workspace = make_desc(tensor);
    }
    adopt_layouts();
    if (workspace) {
        problem_.set(DNNL_ARG_WORKSPACE, workspace);
        abi_.append_workspace(workspace->tensor);
        workspace_format_ = answer.workspace_format;
    }
    if (problem_.algorithm == dnnl_convolution_auto) {
        problem_.algorithm =
            answer.algorithm == dnnl_convolution_winograd ? answer.algorithm : dnnl_convolution_direct;
        abi_.set_algorithm(problem_.algorithm);
    }
    if (answer.kernel) kernel_ = answer.kernel;
    state_ = answer.state;
    scratch_size_ = answer.scratch_size;
    seconds_ = answer.seconds;
    for (const Argument& argument : view().arguments()) {
        const int id = owner_of_buffer(view(), argument.id);
        const Desc held = id == argument.id ? Desc(problem_.find(id)) : make_desc(*argument.tensor);
        const dnnl_memory_desc& desc = *held;
        const bool writes = (argument.access & plugdnn_write) && desc.needed_bytes > 0;
        const bool pads = writes && !answer.zeroes_padding && has_padding(desc.tensor);
        bindings_.push_back({id, argument.access, desc.needed_bytes, desc.byte_offset, pads,
                             constant_argument(problem_, id), argument.id - id});
        has_work_ |= writes && argument.id != DNNL_ARG_WORKSPACE;
        leaves_padding_ |= pads;
    }
}

bool Plan::prepare(std::string_view saved) const {
    if (prepared_.load(std::memory_order_acquire)) return false;
    const std::lock_guard lock(preparing_);
    if (prepared_) return false;
    if (const auto set_up = implementation_->calls.prepare; set_up && has_work_) {
        const Weighing weighing;
        check(set_up(state_, saved.empty() ? nullptr : saved.data(), saved.size()), implementation_->name);
        if (account_) charge(*account_, weighing.finish());
    }
    prepared_ = true;
    return true;
}

std::string Plan::save() const {
    const ForkDelay delay;
    std::string saved;
    if (const auto write = implementation_->calls.save; write && has_work_)
        check(write(state_, append_bytes, &saved), implementation_->name);
    return saved;
}

plugdnn_brgemm_function Plan::brgemm_function() const {
    const auto find = implementation_->calls.brgemm_function;
    return find && engine_->is_cpu() ? find(state_) : nullptr;
}

void Plan::run(const plugdnn_execution& execution) const {
    if (!has_work_) return;
    check(implementation_->calls.execute(state_, &execution), implementation_->name);
    if (leaves_padding_) zero_output_padding(execution);
}

void Plan::run_on_cpu(void* const* data, void* pool, void* scratch) const {
    const CountedCall counted(implementation_->name, kernel_);
    plugdnn_execution execution{
        .struct_size = sizeof execution, .data = data, .scratch = scratch, .pool = pool, .threads = threads_};
    if (scratch || scratch_size_ == 0) return run(execution);
    const ScratchLease lease(scratch_size_);
    execution.scratch = lease.get();
    run(execution);
}

void Plan::zero_output_padding(const plugdnn_execution& execution) const {
    for (size_t slot = 0; slot < bindings_.size(); ++slot) {
        if (!bindings_[slot].needs_zero_padding) continue;
        const Tensor& tensor = *view().arguments()[slot].tensor;
        if (engine_->is_cpu()) {
            zero_padding(tensor, execution.data[slot]);
        } else {
            zero_padding(tensor, *engine_, execution.queue, execution.data[slot], execution.offsets[slot]);
        }
    }
}

} // namespace plugdnn::core

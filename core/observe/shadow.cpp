#include "observe/shadow.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>

#include "descriptors/encodings.hpp"
#include "observe/shadow_result.hpp"
#include "observe/stopwatch.hpp"
#include "platform/log.hpp"
#include "platform/settings.hpp"
#include "text/text.hpp"
#include "usage/counting.hpp"

namespace plugdnn::core {
namespace {

using Memories = std::map<int, std::unique_ptr<Memory>>;

std::unique_ptr<Memory> allocate(const Desc& desc, Engine& engine) {
    return std::make_unique<Memory>(desc, engine, DNNL_MEMORY_ALLOCATE);
}

void run_and_wait(const PrimitiveDesc& desc, Stream& stream, Arguments arguments) {
    execute_unobserved(desc, stream, arguments);
    stream.wait();
}

void copy(Memory& from, Memory& to, void* pool) {
    Request request = reorder_request(from.desc, *from.engine, to.desc, *to.engine);
    request.problem.attributes.backends = "*";
    const PrimitiveDesc desc(ranking_for(std::move(request)));
    desc.plan().prepare();
    Stream stream(desc.engine());
    stream.pool = pool;
    run_and_wait(desc, stream, std::array<dnnl_exec_arg_t, 2>{{{DNNL_ARG_FROM, &from}, {DNNL_ARG_TO, &to}}});
}

void copy_bytes(const Memory& from, const Memory& to) {
    if (to.desc->needed_bytes == 0) return;
    void* source = from.map();
    void* destination = to.map();
    std::memcpy(destination, source, to.desc->needed_bytes);
    from.unmap(source);
    to.unmap(destination);
}

// The program's buffers, under the descriptors that its primitive reads them with.
Memories live_memories(const PrimitiveDesc& desc, Arguments arguments) {
    Memories live;
    for (const Plan::Binding& binding : desc.plan().bindings()) {
        if (binding.constant || binding.needed_bytes == 0) continue;
        const Memory& memory = checked_memory(desc, binding, arguments);
        auto& whole = live[binding.id];
        if (!whole)
            whole = std::make_unique<Memory>(desc.problem().find(binding.id), *memory.engine, nullptr);
        whole->part(binding.buffer).set_handle(memory.handle());
    }
    return live;
}

// One implementation, with its own copy of every argument.
class Side {
public:
    Side(const PrimitiveDesc& desc, const Memories& live, void* pool)
        : desc_(desc), live_(live), stream_(desc.plan().engine()) {
        stream_.pool = pool;
        desc.plan().prepare();
        for (const Plan::Binding& binding : desc.plan().bindings()) {
            if (binding.buffer > 0) continue;
            const auto& memory = own_[binding.id] =
                allocate(desc.problem().find(binding.id), desc.plan().engine());
            arguments_.push_back({binding.id, memory.get()});
        }
    }

    // One call on the program's inputs. It also wakes the threads, and touches every page for the first time.
    void run_first() {
        load_inputs(plugdnn_read);
        first_seconds_ = run();
    }

    // Calls in a row, as a program makes them. The early ones meet the other side's data and threads.
    void take_turn() {
        constexpr double turn_seconds = 2e-3;
        constexpr double too_slow_to_repeat = 0.25;
        constexpr size_t most_calls = 32;
        if (first_seconds_ > too_slow_to_repeat) return;
        std::vector<double> times;
        for (const Stopwatch turn;
             times.size() < 2 || (turn.seconds() < turn_seconds && times.size() < most_calls);) {
            load_inputs(plugdnn_read | plugdnn_write);
            times.push_back(run());
        }
        samples_.insert(samples_.end(), times.begin() + std::ssize(times) / 2, times.end());
    }

    // The median of the warm calls.
    double seconds() {
        std::sort(samples_.begin(), samples_.end());
        return samples_.empty() ? first_seconds_ : samples_[(samples_.size() - 1) / 2];
    }

    // All that it wrote but its workspace, in logical order. Taken as one, so that a gradient which
    // cancels to rounding noise is judged by the size of the others.
    std::vector<float> outputs() const {
        std::vector<float> values;
        for (const Plan::Binding& binding : desc_.plan().bindings()) {
            if (!(binding.access & plugdnn_write) || binding.id == DNNL_ARG_WORKSPACE ||
                binding.needed_bytes == 0 || binding.buffer > 0)
                continue;
            const Tensor plain = row_major(with_type(desc_.problem()[binding.id], dnnl_f32));
            const size_t start = values.size();
            values.resize(start + volume(plain));
            Memory host(make_desc(plain), cpu_engine(), &values[start]);
            Memory& own = *own_.at(binding.id);
            if (is_grouped(own.desc->tensor)) {
                Memory rows(make_desc(ungrouped(own.desc->tensor)), *own.engine, own.handle());
                copy(rows, host, stream_.pool);
            } else {
                copy(own, host, stream_.pool);
            }
        }
        return values;
    }

private:
    // Those that have all of this access.
    void load_inputs(uint32_t access) {
        for (const Plan::Binding& binding : desc_.plan().bindings()) {
            const Tensor& tensor = desc_.problem()[binding.id];
            // The rows after the last group keep what they held.
            const uint32_t own_access = binding.access | (is_grouped(tensor) ? plugdnn_read : 0);
            if ((own_access & access) != access || binding.constant || binding.needed_bytes == 0) continue;
            if (binding.id == DNNL_ARG_WORKSPACE) {
                load_workspace();
            } else if (is_encoded(tensor)) {
                copy_bytes(live_.at(binding.id)->part(binding.buffer),
                           own_.at(binding.id)->part(binding.buffer));
            } else {
                require_support(live_.contains(binding.id), "the other back end needs ",
                                argument_name(desc_.problem().kind, binding.id),
                                " to rebuild its workspace, and the call does not have it");
                copy(*live_.at(binding.id), *own_.at(binding.id), stream_.pool);
            }
        }
    }

    double run() {
        const Stopwatch stopwatch;
        run_and_wait(desc_, stream_, arguments_);
        return stopwatch.seconds();
    }

    void load_workspace() {
        std::unique_ptr<Memory> rebuilt;
        if (desc_.choice->forward) {
            Side forward(PrimitiveDesc(desc_.choice->forward), live_, stream_.pool);
            forward.run_first();
            rebuilt = std::move(forward.own_.at(DNNL_ARG_WORKSPACE));
        }
        copy_bytes(rebuilt ? *rebuilt : *live_.at(DNNL_ARG_WORKSPACE), *own_.at(DNNL_ARG_WORKSPACE));
    }

    PrimitiveDesc desc_;
    const Memories& live_;
    Stream stream_;
    Memories own_;
    std::vector<dnnl_exec_arg_t> arguments_;
    double first_seconds_ = 0;
    std::vector<double> samples_;
};

// How far two right results may lie apart, over the largest: a few steps of the coarsest type in use. Sums
// in f32 get more than that, since they cancel, and Winograd's transforms lose digits.
double rounding_allowance(const Plan& plan) {
    double allowance = plan.problem().attributes.fpmath_mode == dnnl_fpmath_mode_strict ? 1e-3 : 0x1p-5;
    for (const Argument& argument : plan.view().arguments()) {
        const DataType type = argument.tensor->type;
        if (is_integer(type) || argument.id == DNNL_ARG_WORKSPACE) continue;
        if (bit_width(type) == 16) allowance = std::max(allowance, type == dnnl_f16 ? 0x1p-7 : 0x1p-5);
        if (bit_width(type) < 16 && (argument.access & plugdnn_write)) allowance = 0.5;
    }
    return allowance;
}

void compare(const std::vector<float>& ours, const std::vector<float>& theirs, const Plan& plan,
             ShadowResult& result) {
    double distance = 0;
    double magnitude = 0;
    for (size_t index = 0; index < ours.size(); ++index) {
        const double a = ours[index];
        const double b = theirs[index];
        if (std::isfinite(a) && std::isfinite(b)) {
            distance = std::max(distance, std::abs(a - b));
            magnitude = std::max({magnitude, std::abs(a), std::abs(b)});
        } else if (a != b && !(std::isnan(a) && std::isnan(b))) {
            distance = HUGE_VAL;
        }
    }
    const double tie = is_integer(plan.problem()[DNNL_ARG_DST].type) ? 1 : 0;
    result.difference = magnitude > 0 ? distance / magnitude : distance;
    result.agrees = distance <= tie + rounding_allowance(plan) * magnitude;
}

// The first of the shadow back ends that is not the program's own implementation.
PrimitiveDesc other_side(const PrimitiveDesc& desc) {
    Request request = desc.ranking->request();
    request.problem = desc.ranking->asked();
    request.problem.attributes.backends = settings().shadow_backends;
    request.problem.set(DNNL_ARG_WORKSPACE, nullptr);
    request.plans_own_forward = may_have_workspace(request.problem);
    request.owner = nullptr;
    request.preferred = nullptr;
    for (auto& [id, layout] : request.problem.arguments) {
        if (!is_opaque(layout->tensor)) continue;
        require_support(request.problem.kind != dnnl_reorder,
                        "it makes or reads a layout that is private to its plugin");
        layout = make_desc(any_tensor(shape_of(layout->tensor), layout->tensor.type));
    }
    PrimitiveDesc other(ranking_for(std::move(request)));
    if (&other.plan().implementation() == &desc.plan().implementation()) other.choice = other.ranking->at(1);
    require_support(other.choice != nullptr, "the program already runs on the only shadow implementation");
    return other;
}

void measure(const PrimitiveDesc& desc, Arguments arguments, void* pool, ShadowResult& result) {
    const Memories live = live_memories(desc, arguments);
    const PrimitiveDesc other = other_side(desc);
    Side ours(desc, live, pool);
    Side theirs(other, live, pool);
    result.other = other.plan().implementation().name;
    result.other_kernel = other.plan().kernel();
    theirs.run_first();
    ours.run_first();
    compare(ours.outputs(), theirs.outputs(), desc.plan(), result);
    for (int round = 0; round < 2; ++round) {
        theirs.take_turn();
        ours.take_turn();
    }
    result.other_seconds = theirs.seconds();
    result.seconds = ours.seconds();
}

// Returns the problem's row in the ledger, which all the processes of one `plugdnn run` share.
size_t shadow_if_new(const PrimitiveDesc& desc, Arguments arguments, void* pool) {
    const CountedCall counted(shadow_account);
    ShadowResult result{.problem = canonical_text(desc.ranking->asked()),
                        .implementation = desc.plan().implementation().name,
                        .kernel = desc.plan().kernel()};
    const auto [row, is_new] = ledger().enter_problem(result.problem + result.implementation);
    if (!is_new) return row;
    if (ledger().is_full())
        log_warning("PLUGDNN_SHADOW: stopping after ", Ledger::most_problems, " distinct problems");
    result.row = row;
    if (guarded([&] { measure(desc, arguments, pool, result); }) != dnnl_success)
        result.skipped = last_error();
    record_shadow(std::move(result));
    return row;
}

bool selection_is_valid() {
    static const bool valid = [] {
        if (guarded([] { Selection::of(settings().shadow_backends); }) == dnnl_success) return true;
        log_at(plugdnn_log_error, "PLUGDNN_SHADOW: ", last_error());
        return false;
    }();
    return valid;
}

} // namespace

void shadow_once(const PrimitiveDesc& desc, Arguments arguments, void* pool) {
    if (!desc.plan().has_work() || !selection_is_valid()) return;
    std::atomic<ptrdiff_t>& row = desc.choice->shadow_row;
    if (row < 0) row = ptrdiff_t(shadow_if_new(desc, arguments, pool));
    ledger().add_problem_call(row);
}

} // namespace plugdnn::core

#include "observe/shadow.hpp"

#include <cmath>
#include <cstring>
#include <map>
#include <unordered_set>

#include "base/forever.hpp"
#include "observe/report.hpp"
#include "observe/stopwatch.hpp"
#include "platform/log.hpp"
#include "platform/settings.hpp"
#include "text/text.hpp"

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

void copy(Memory& from, Memory& to) {
    Request request = reorder_request(from.desc, *from.engine, to.desc, *to.engine);
    request.problem.attributes.backends = "*";
    const PrimitiveDesc desc(ranking_for(std::move(request)));
    desc.plan().prepare();
    Stream stream(desc.engine());
    run_and_wait(desc, stream, std::array<dnnl_exec_arg_t, 2>{{{DNNL_ARG_FROM, &from}, {DNNL_ARG_TO, &to}}});
}

// The program's buffers, under the descriptors that its primitive reads them with.
Memories live_memories(const PrimitiveDesc& desc, Arguments arguments) {
    Memories live;
    for (const Plan::Binding& binding : desc.plan().bindings()) {
        if (binding.constant || binding.needed_bytes == 0) continue;
        const Memory& memory = checked_memory(desc, binding, arguments);
        live[binding.id] =
            std::make_unique<Memory>(desc.problem().find(binding.id), *memory.engine, memory.handle());
    }
    return live;
}

// One implementation, with its own copy of every argument.
class Side {
public:
    Side(const PrimitiveDesc& desc, const Memories& live)
        : desc_(desc), live_(live), stream_(desc.plan().engine()) {
        desc.plan().prepare();
        for (const Plan::Binding& binding : desc.plan().bindings()) {
            const auto& memory = own_[binding.id] =
                allocate(desc.problem().find(binding.id), desc.plan().engine());
            arguments_.push_back({binding.id, memory.get()});
        }
    }

    // The faster of two runs, the first of which warms the caches. A slow one runs only once.
    double time() {
        constexpr double slow = 0.05;
        const double first = run();
        return first > slow ? first : std::min(first, run());
    }

    // All that it wrote but its workspace, in logical order. Taken as one, so that a gradient which
    // cancels to rounding noise is judged by the size of the others.
    std::vector<float> outputs() const {
        std::vector<float> values;
        for (const Plan::Binding& binding : desc_.plan().bindings()) {
            if (!(binding.access & plugdnn_write) || binding.id == DNNL_ARG_WORKSPACE ||
                binding.needed_bytes == 0)
                continue;
            const Tensor plain = row_major(with_type(desc_.problem()[binding.id], dnnl_f32));
            const size_t start = values.size();
            values.resize(start + volume(plain));
            Memory host(make_desc(plain), cpu_engine(), &values[start]);
            copy(*own_.at(binding.id), host);
        }
        return values;
    }

private:
    double run() {
        for (const Plan::Binding& binding : desc_.plan().bindings()) {
            if (!(binding.access & plugdnn_read) || binding.constant || binding.needed_bytes == 0) continue;
            if (binding.id == DNNL_ARG_WORKSPACE) {
                load_workspace();
            } else {
                require_support(live_.contains(binding.id), "the other back end needs ",
                                argument_name(desc_.problem().kind, binding.id),
                                " to rebuild its workspace, and the call does not have it");
                copy(*live_.at(binding.id), *own_.at(binding.id));
            }
        }
        const Stopwatch stopwatch;
        run_and_wait(desc_, stream_, arguments_);
        return stopwatch.seconds();
    }

    void load_workspace() {
        std::unique_ptr<Memory> rebuilt;
        if (desc_.choice->forward) {
            Side forward(PrimitiveDesc(desc_.choice->forward), live_);
            forward.run();
            rebuilt = std::move(forward.own_.at(DNNL_ARG_WORKSPACE));
        }
        const Memory& from = rebuilt ? *rebuilt : *live_.at(DNNL_ARG_WORKSPACE);
        const Memory& to = *own_.at(DNNL_ARG_WORKSPACE);
        void* source = from.map();
        void* destination = to.map();
        std::memcpy(destination, source, to.desc->needed_bytes);
        from.unmap(source);
        to.unmap(destination);
    }

    PrimitiveDesc desc_;
    const Memories& live_;
    Stream stream_;
    Memories own_;
    std::vector<dnnl_exec_arg_t> arguments_;
};

double relative_distance(const std::vector<float>& ours, const std::vector<float>& theirs) {
    double distance = 0;
    double magnitude = 0;
    for (size_t index = 0; index < ours.size(); ++index) {
        const double a = ours[index];
        const double b = theirs[index];
        if (std::isfinite(a) && std::isfinite(b)) {
            distance = std::max(distance, std::abs(a - b));
            magnitude = std::max({magnitude, std::abs(a), std::abs(b)});
        } else if (a != b && !(std::isnan(a) && std::isnan(b))) {
            return HUGE_VAL;
        }
    }
    return magnitude > 0 ? distance / magnitude : 0;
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

void measure(const PrimitiveDesc& desc, Arguments arguments, ShadowResult& result) {
    const Memories live = live_memories(desc, arguments);
    const PrimitiveDesc other = other_side(desc);
    Side ours(desc, live);
    Side theirs(other, live);
    result.other = other.plan().implementation().name;
    result.other_seconds = theirs.time();
    result.seconds = ours.time();
    result.difference = relative_distance(ours.outputs(), theirs.outputs());
}

// Remembers hashes only, and only so many, so that a program with ever new shapes stays in bounds.
bool is_first_sight(const std::string& problem) {
    constexpr size_t most_problems = 100'000;
    static auto& mutex = forever<std::mutex>();
    static auto& seen = forever<std::unordered_set<size_t>>();
    const std::lock_guard lock(mutex);
    if (seen.size() == most_problems || !seen.insert(std::hash<std::string>{}(problem)).second) return false;
    if (seen.size() == most_problems)
        log_warning("PLUGDNN_SHADOW: stopping after ", most_problems, " distinct problems");
    return true;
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

void shadow_once(const PrimitiveDesc& desc, Arguments arguments) {
    if (!desc.plan().has_work() || desc.choice->shadowed.exchange(true) || !selection_is_valid()) return;
    ShadowResult result{canonical_text(desc.ranking->asked()), desc.plan().implementation().name};
    if (!is_first_sight(result.problem + result.implementation)) return;
    if (guarded([&] { measure(desc, arguments, result); }) != dnnl_success) result.skipped = last_error();
    record_shadow(result);
}

} // namespace plugdnn::core

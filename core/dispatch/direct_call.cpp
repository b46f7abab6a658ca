#include "dispatch/direct_call.hpp"

#include <deque>

#include "base/error.hpp"
#include "dispatch/observer.hpp"

namespace plugdnn::core {

DirectCall::DirectCall(Problem problem, int threads)
    : desc_(ranking_for({.problem = std::move(problem), .engine = &cpu_engine(), .threads = threads})) {}

void DirectCall::reject_null(int id) const {
    fail(dnnl_invalid_arguments, "the pointer to ", argument_name(desc_.problem().kind, id), " is null");
}

void DirectCall::run_on(std::span<void*> data, void* pool, bool observed) const {
    const Plan& plan = desc_.plan();
    if (!plan.engine().is_cpu() || (observed && is_observing())) [[unlikely]]
        return run_on_memory_objects(data, pool);
    if (pool) wait_for_pool(pool);
    for (size_t slot = 0; slot < data.size(); ++slot)
        data[slot] = static_cast<std::byte*>(data[slot]) + plan.bindings()[slot].byte_offset;
    plan.run_on_cpu(data.data(), pool);
}

void DirectCall::run_on_memory_objects(std::span<void*> data, void* pool) const {
    std::deque<Memory> memories;
    std::vector<dnnl_exec_arg_t> arguments;
    for (size_t slot = 0; slot < data.size(); ++slot) {
        const int id = desc_.plan().bindings()[slot].id;
        arguments.push_back({id, &memories.emplace_back(desc_.problem().find(id), cpu_engine(), data[slot])});
    }
    Stream stream(cpu_engine());
    stream.pool = pool;
    execute(desc_, stream, arguments);
}

} // namespace plugdnn::core

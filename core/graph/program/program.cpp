#include "graph/program/program.hpp"

#include <cstring>
#include <deque>

#include "dispatch/observer.hpp"
#include "dispatch/widening.hpp"

namespace plugdnn::core::graph {

Run::Run(const Program& program, Stream& stream, const Buffers& buffers, void* scratch)
    : program_(program),
      stream_(stream),
      buffers_(buffers),
      scratch_(scratch),
      is_observed_(is_observing()) {}

void Run::operator()(const Step& step) const {
    if (step.indexing) return call_for_each_index(step);
    const auto& arguments = step.arguments;
    if (step.is_copy && buffer_at(arguments[0]) == buffer_at(arguments[1]) &&
        arguments[0].offset == arguments[1].offset)
        return;
    call(step, arguments);
}

bool Run::is_on_host(const Location& location) const {
    return program_.engine->is_cpu() ||
           (location.region == Region::input && program_.inputs_on_host[location.buffer]);
}

void Run::read(const Location& from, size_t size, void* to) const {
    if (is_on_host(from))
        return void(std::memcpy(to, static_cast<const std::byte*>(buffer_at(from)) + from.offset, size));
    Engine& engine = *program_.engine;
    const Buffer buffer = Buffer::retain(engine, buffer_at(from));
    engine.check(engine.api().read(stream_.queue, buffer.get(),
                                   buffer.offset_of(buffer_at(from)) + from.offset, size, to));
}

void Run::call(const Step& step, std::span<const Location> arguments) const {
    const Plan& plan = step.desc.plan();
    if (is_observed_ || !plan.engine().is_cpu()) [[unlikely]]
        return call_on_memory_objects(step, arguments);
    boost::container::small_vector<void*, 32> data(arguments.size(), boost::container::default_init);
    for (size_t slot = 0; slot < arguments.size(); ++slot)
        data[slot] = static_cast<std::byte*>(buffer_at(arguments[slot])) + arguments[slot].offset;
    if (stream_.pool) [[unlikely]]
        if (const RankingRef wide =
                widened(*step.desc.ranking, *step.desc.choice, pool_threads(stream_.pool)))
            return wide->best().plan->run_on_cpu(data.data(), stream_.pool);
    plan.run_on_cpu(data.data(), stream_.pool, scratch_);
}

void Run::call_on_memory_objects(const Step& step, std::span<const Location> arguments) const {
    std::deque<Memory> memories;
    std::vector<dnnl_exec_arg_t> listed;
    for (size_t slot = 0; slot < arguments.size(); ++slot) {
        const Location& location = arguments[slot];
        const int id = step.desc.plan().bindings()[slot].id;
        Desc desc = step.desc.problem().find(id);
        if (desc->needed_bytes == 0) continue;
        if (is_on_host(location)) {
            if (!program_.engine->is_cpu()) desc = host_scalar_desc(desc->tensor.type);
            memories.emplace_back(desc, cpu_engine(),
                                  static_cast<std::byte*>(buffer_at(location)) + location.offset);
        } else {
            memories.emplace_back(desc, *program_.engine, buffer_at(location)).start += location.offset;
        }
        listed.push_back({id, &memories.back()});
    }
    execute(step.desc, stream_, listed);
}

void Run::call_for_each_index(const Step& step) const {
    const Indexing& indexing = *step.indexing;
    // A few at a time, so that nothing is allocated. All are checked before anything is written.
    const auto for_each_index = [&](auto&& visit) {
        constexpr Dim batch = 512;
        union {
            int32_t narrow[batch];
            int64_t wide[batch];
        } indices;
        for (Dim first = 0; first < indexing.count; first += batch) {
            const Dim count = std::min(batch, indexing.count - first);
            Location from = indexing.indices;
            from.offset += bytes_of(indexing.type, first);
            read(from, bytes_of(indexing.type, count), &indices);
            for (Dim place = 0; place < count; ++place)
                visit(first + place, indexing.type == dnnl_s32 ? indices.narrow[place] : indices.wide[place]);
        }
    };
    for_each_index([&](Dim, Dim index) {
        if (index < 0 || index >= indexing.limit)
            fail(dnnl_invalid_arguments, step.origin->title(), ": index ", index,
                 " is out of range: it must be at least 0 and below ", indexing.limit);
    });
    for_each_index([&](Dim place, Dim index) {
        std::array sides{step.arguments[0], step.arguments[1]};
        sides[!indexing.moves_source].offset += index * indexing.indexed_bytes;
        sides[indexing.moves_source].offset += place * indexing.running_bytes;
        call(step, sides);
    });
}

} // namespace plugdnn::core::graph

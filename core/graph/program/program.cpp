#include "graph/program/program.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <deque>

#include "dispatch/observer.hpp"
#include "dispatch/widening.hpp"
#include "threads/threads.hpp"

namespace plugdnn::core::graph {
namespace {

template <class Integer>
Dim index_at(const std::byte* indices, Dim place) {
    Integer index;
    std::memcpy(&index, indices + place * sizeof index, sizeof index);
    return index;
}

// Passes on the first exception, once all workers are done.
template <class Body>
void run_parallel_or_throw(int workers, const Body& body) {
    if (workers == 1) return body(0);
    std::atomic_flag has_failed;
    std::exception_ptr failure;
    auto guarded = [&](int worker) {
        try {
            body(worker);
        } catch (...) {
            if (!has_failed.test_and_set()) failure = std::current_exception();
        }
    };
    const auto task = [](void* context, int32_t worker) {
        (*static_cast<decltype(guarded)*>(context))(worker);
    };
    run_parallel({task, &guarded, workers}, nullptr);
    if (failure) std::rethrow_exception(failure);
}

} // namespace

Run::Run(const Program& program, Stream& stream, const Buffers& buffers, void* scratch)
    : program_(program),
      stream_(stream),
      buffers_(buffers),
      scratch_(scratch),
      is_observed_(is_observing()) {}

void Run::operator()(const Step& step) const {
    if (step.indexing) return call_for_each_index(step);
    if (step.is_upload) return upload(step);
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

void Run::upload(const Step& step) const {
    const Location &from = step.arguments[0], &to = step.arguments[1];
    Engine& engine = *program_.engine;
    const Buffer buffer = Buffer::retain(engine, buffer_at(to));
    engine.check(engine.api().write(stream_.queue, buffer.get(), buffer.offset_of(buffer_at(to)) + to.offset,
                                    byte_span(step.desc.problem()[DNNL_ARG_TO]), buffer_at(from)));
}

const std::byte* Run::indices_of(const Indexing& indexing) const {
    const Location& from = indexing.indices;
    if (is_on_host(from)) return static_cast<const std::byte*>(buffer_at(from)) + from.offset;
    const std::pair source{from.region == Region::input ? buffer_at(from) : nullptr, from.offset};
    const size_t size = bytes_of(indexing.type, indexing.count);
    if (!source.first || source != fetched_from_ || size > fetched_indices_.size()) {
        fetched_indices_.resize(size);
        read(from, size, fetched_indices_.data());
        fetched_from_ = source;
    }
    return fetched_indices_.data();
}

void Run::call_for_each_index(const Step& step) const {
    const Indexing& indexing = *step.indexing;
    const std::byte* indices = indices_of(indexing);
    const auto index_of = [&](Dim place) {
        return indexing.type == dnnl_s32 ? index_at<int32_t>(indices, place)
                                         : index_at<int64_t>(indices, place);
    };
    // All are checked before anything is written.
    for (Dim place = 0; place < indexing.count; ++place)
        if (const Dim index = index_of(place); index < 0 || index >= indexing.limit)
            fail(dnnl_invalid_arguments, step.origin->title(), ": index ", index,
                 " is out of range: it must be at least 0 and below ", indexing.limit);
    const int workers = workers_for_indices(step);
    run_parallel_or_throw(workers, [&](int worker) {
        const Dim end = indexing.count * (worker + 1) / workers;
        for (Dim place = indexing.count * worker / workers; place < end; ++place) {
            std::array sides{step.arguments[0], step.arguments[1]};
            sides[!indexing.moves_source].offset += index_of(place) * indexing.indexed_bytes;
            sides[indexing.moves_source].offset += place * indexing.running_bytes;
            call(step, sides);
        }
    });
}

// The rows of a gather are apart, where those of a scatter may meet. Each waits for memory, so few repay a
// thread.
int Run::workers_for_indices(const Step& step) const {
    constexpr Dim rows_of_worker = 16;
    const Plan& plan = step.desc.plan();
    const bool may_share = step.indexing->moves_source && plan.engine().is_cpu() && !is_observed_ &&
                           !stream_.pool && plan.scratch_size() == 0;
    return may_share ? int(std::clamp<Dim>(step.indexing->count / rows_of_worker, 1, plan.threads())) : 1;
}

} // namespace plugdnn::core::graph

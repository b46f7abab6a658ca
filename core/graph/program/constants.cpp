#include "graph/program/constants.hpp"

#include <charconv>
#include <map>

#include "base/forever.hpp"
#include "base/split.hpp"
#include "graph/program/arena.hpp"
#include "platform/log.hpp"
#include "text/text.hpp"

namespace plugdnn::core::graph {
namespace {

struct Budget {
    std::atomic<size_t> megabytes = 0;
    std::atomic<size_t> used = 0; // In bytes.
};

struct Cache {
    // The variable is like "cpu:1024;gpu:2048".
    Cache() {
        const char* text = secure_getenv("ONEDNN_GRAPH_CONSTANT_TENSOR_CACHE_CAPACITY");
        for (const std::string_view entry : split_list(text ? text : "", ';')) {
            size_t megabytes = 0;
            const bool has_engine = entry.starts_with("cpu:") || entry.starts_with("gpu:");
            if (has_engine && std::from_chars(entry.data() + 4, entry.data() + entry.size(), megabytes).ptr ==
                                  entry.data() + entry.size()) {
                budget(entry.starts_with("cpu") ? dnnl_cpu : dnnl_gpu).megabytes =
                    std::min(megabytes, unlimited_megabytes);
            } else if (!entry.empty()) {
                log_warning("ONEDNN_GRAPH_CONSTANT_TENSOR_CACHE_CAPACITY: \"", entry,
                            "\" is not like cpu:1024, and is ignored");
            }
        }
    }

    Budget& budget(dnnl_engine_kind_t kind) {
        require(is_one_of(kind, dnnl_cpu, dnnl_gpu), "engine kind ", int(kind), " is neither cpu nor gpu");
        return budgets[kind == dnnl_gpu];
    }

    struct Entry {
        std::shared_ptr<const Constants> constants;
        const Budget* budget; // Null if it is held to none.
    };
    using Key = std::pair<const Program*, uint64_t>; // With a hash of the constant inputs' addresses.

    std::array<Budget, 2> budgets;
    Mutex mutex;
    std::map<Key, Entry> entries;
};

Cache& cache() {
    static auto& only = forever<Cache>();
    return only;
}

std::shared_ptr<Buffer> allocate(Engine& engine, size_t size, Budget* budget) {
    if (!budget) return std::make_shared<Buffer>(engine, size);
    auto* buffer = new Buffer(engine, size);
    budget->used += size;
    return {buffer, [budget](const Buffer* dropped) {
                budget->used -= dropped->size();
                delete dropped;
            }};
}

std::shared_ptr<void> part_of(const std::shared_ptr<Buffer>& buffer, size_t offset = 0) {
    return {buffer, static_cast<std::byte*>(buffer->get()) + offset};
}

// Most weights are smaller than a huge page, so on the CPU they lie side by side in slabs, in the order of
// their use. A slab lives as long as any of them, which is why there is not just one.
void allocate_together(const Program& program, std::span<const size_t> indices, Budget* budget,
                       std::span<std::shared_ptr<void>> owners) {
    const size_t enough = program.engine->is_cpu() ? size_t{32} << 20 : 1;
    std::vector<size_t> offsets;
    size_t size = 0;
    for (size_t place = 0; place < indices.size(); ++place) {
        offsets.push_back(round_up(Dim(size), Arena::alignment));
        size = offsets.back() + program.constants[indices[place]].size;
        if (size < enough && place + 1 < indices.size()) continue;
        const auto slab = allocate(*program.engine, std::exchange(size, 0), budget);
        for (size_t member = place + 1; !offsets.empty(); offsets.pop_back())
            owners[indices[--member]] = part_of(slab, offsets.back());
    }
}

template <class Visit>
void for_each_access(const Step& step, uint32_t access, Visit&& visit) {
    for (size_t slot = 0; slot < step.arguments.size(); ++slot)
        if (step.desc.plan().bindings()[slot].access & access) visit(step.arguments[slot]);
    if (step.indexing && access == plugdnn_read) visit(step.indexing->indices);
}

std::vector<uint64_t> recipes_of(const Program& program, void* const* inputs) {
    std::vector<uint64_t> recipes(program.constants.size());
    std::unordered_map<const Plan*, uint64_t> problems;
    for (const Step& step : program.constant_steps) {
        const auto [problem, is_new] = problems.try_emplace(&step.desc.plan());
        if (is_new)
            problem->second = std::hash<std::string>()(
                join(step.desc.plan().implementation().name, canonical_text(step.desc.problem())));
        Hasher hasher;
        hasher.add(problem->second);
        hasher.add(reinterpret_cast<uintptr_t>(program.engine->device.context));
        for_each_access(step, plugdnn_read, [&](const Location& from) {
            hasher.add(from.offset);
            hasher.add(from.region == Region::input     ? reinterpret_cast<uintptr_t>(inputs[from.buffer])
                       : from.region == Region::literal ? program.literal_hashes[from.buffer]
                                                        : recipes[from.buffer]);
        });
        if (const auto& by = step.indexing)
            for (const size_t number :
                 {size_t(by->count), size_t(by->type), by->indexed_bytes, by->running_bytes})
                hasher.add(number);
        for_each_access(step, plugdnn_write, [&](const Location& to) {
            hasher.add(recipes[to.buffer]);
            hasher.add(program.constants[to.buffer].size);
            recipes[to.buffer] = hasher.value();
        });
    }
    return recipes;
}

} // namespace

bool Store::keeps_constants(const Engine& engine) const {
    return !is_limited_ || cache().budget(engine.kind()).megabytes > 0;
}

Desc Store::first_layout(const std::string& key, const Desc& proposed) {
    const std::lock_guard lock(mutex_);
    return layouts_.try_emplace(key, proposed).first->second;
}

std::shared_ptr<const Constants> Store::constants_for(const Program& program, Stream& stream,
                                                      void* const* inputs,
                                                      std::span<const size_t> constant_ports) {
    Hasher hasher;
    for (const size_t port : constant_ports) hasher.add(reinterpret_cast<uintptr_t>(inputs[port]));
    const Cache::Key key{&program, hasher.value()};
    Cache& all = cache();
    {
        const std::lock_guard lock(all.mutex);
        if (const auto found = all.entries.find(key); found != all.entries.end())
            return found->second.constants;
    }
    std::shared_ptr<const Constants> constants = compute(program, stream, inputs);
    const Budget* budget = is_limited_ ? &all.budget(program.engine->kind()) : nullptr;
    if (!budget || budget->used <= budget->megabytes << 20) {
        const std::lock_guard lock(all.mutex);
        all.entries.try_emplace(key, Cache::Entry{constants, budget});
    }
    return constants;
}

// Runs only the steps that lead to something that is not there yet, and frees what lies on the way at once.
std::shared_ptr<Constants> Store::compute(const Program& program, Stream& stream, void* const* inputs) {
    const size_t count = program.constants.size();
    const std::vector<uint64_t> recipes = recipes_of(program, inputs);
    auto constants = std::make_shared<Constants>(
        Constants{std::vector<std::shared_ptr<void>>(count), std::vector<void*>(count)});
    auto& [owners, buffers] = *constants;
    const std::lock_guard lock(mutex_);

    std::vector<bool> is_missing(count), must_run(program.constant_steps.size());
    std::vector<size_t> last_steps(count);
    for (size_t index = 0; index < count; ++index) {
        if (!program.constants[index].is_kept) continue;
        if (const auto found = by_recipe_.find(recipes[index]); found != by_recipe_.end())
            owners[index] = found->second.lock();
        buffers[index] = owners[index].get();
        is_missing[index] = !owners[index];
    }
    for (size_t position = must_run.size(); position-- > 0;) {
        const Step& step = program.constant_steps[position];
        for_each_access(step, plugdnn_write, [&](const Location& to) {
            must_run[position] = must_run[position] || is_missing[to.buffer];
        });
        if (!must_run[position]) continue;
        // Others may be reading what is there, so a step that runs again writes all of its results anew.
        for_each_access(step, plugdnn_write, [&](const Location& to) {
            is_missing[to.buffer] = true;
            owners[to.buffer] = nullptr;
        });
        for_each_access(step, plugdnn_read, [&](const Location& from) {
            if (from.region != Region::constant || owners[from.buffer]) return;
            is_missing[from.buffer] = true;
            last_steps[from.buffer] = std::max(last_steps[from.buffer], position);
        });
    }

    std::vector<size_t> to_keep;
    for (size_t index = 0; index < count; ++index)
        if (program.constants[index].is_kept && program.constants[index].size > 0 && is_missing[index])
            to_keep.push_back(index);
    allocate_together(program, to_keep, is_limited_ ? &cache().budget(program.engine->kind()) : nullptr,
                      owners);

    const Run run(program, stream,
                  {nullptr, inputs, nullptr, program.literal_buffers.data(), buffers.data()});
    for (size_t position = 0; position < must_run.size(); ++position) {
        if (!must_run[position]) continue;
        const Step& step = program.constant_steps[position];
        for_each_access(step, plugdnn_write, [&](const Location& to) {
            if (!owners[to.buffer])
                owners[to.buffer] =
                    part_of(allocate(*program.engine, program.constants[to.buffer].size, nullptr));
            buffers[to.buffer] = owners[to.buffer].get();
        });
        static_cast<void>(Primitive(step.desc));
        run(step);
        for_each_access(step, plugdnn_read, [&](const Location& from) {
            if (from.region == Region::constant && !program.constants[from.buffer].is_kept &&
                last_steps[from.buffer] == position)
                owners[from.buffer] = nullptr;
        });
    }
    // Other streams will read them too.
    if (!program.engine->is_cpu()) stream.wait();

    for (size_t index = 0; index < count; ++index) {
        if (!program.constants[index].is_kept) owners[index] = nullptr;
        if (owners[index] && is_missing[index]) by_recipe_[recipes[index]] = owners[index];
    }
    if (by_recipe_.size() > 2 * recipes_after_sweep_) {
        std::erase_if(by_recipe_, [](const auto& entry) { return entry.second.expired(); });
        recipes_after_sweep_ = by_recipe_.size();
    }
    return constants;
}

void forget_constants(const Program& program) {
    if (program.constants.empty()) return;
    Cache& all = cache();
    const std::lock_guard lock(all.mutex);
    all.entries.erase(all.entries.lower_bound({&program, 0}),
                      all.entries.upper_bound({&program, UINT64_MAX}));
}

size_t constant_capacity(dnnl_engine_kind_t kind) { return cache().budget(kind).megabytes; }

void set_constant_capacity(dnnl_engine_kind_t kind, size_t megabytes) {
    Cache& all = cache();
    Budget& budget = all.budget(kind);
    if (budget.megabytes.exchange(std::min(megabytes, unlimited_megabytes)) == megabytes) return;
    const std::lock_guard lock(all.mutex);
    std::erase_if(all.entries, [&](const auto& entry) { return entry.second.budget == &budget; });
}

} // namespace plugdnn::core::graph

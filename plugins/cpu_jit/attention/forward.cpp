// The forward pass. A task keeps the sums of its rows' weighted values, and rescales them whenever a block
// of keys raises a row's largest score. Tasks that share their rows are merged in the same way.

#include <cstring>

#include "attention/attention.hpp"
#include "attention/scoring.hpp"
#include "plan/caches.hpp"
#include "plan/partition.hpp"
#include "vector/amx.hpp"

namespace plugdnn::jit::attention {
namespace {

using Task = Scoring::Task;

class Forward : public Kernel {
public:
    Forward(const Planner& planner, ProblemView problem, const Machine& machine)
        : isa_(machine),
          sizes_(problem),
          method_(planner, problem, machine),
          query_parts_(ceil_div(sizes_.queries, method_.task_queries)),
          task_rows_(method_.task_queries * sizes_.group()),
          results_(problem, DNNL_ARG_DST),
          statistics_(problem, PLUGDNN_ARG_STATISTICS),
          scoring_(planner, problem, machine, method_, method_.task_queries,
                   {.sums_stride = int(results_.stride()),
                    .sums_vectors = int(ceil_div(sizes_.value_size, machine.lanes))},
                   memory_),
          values_(problem, PLUGDNN_ARG_VALUES, BlockProduct::Form::mix, Scoring::scores_stride(method_),
                  machine, method_, memory_),
          factors_(memory_.reserve(task_rows_ * Dim{sizeof(float)})),
          tile_bytes_(ceil_div(task_rows_, method_.tile_rows) * Dim{sizeof(Tile)}) {
        // Parts of the keys leave their tiles and sums for whichever finishes last.
        const Dim state_bytes = tile_bytes_ + task_rows_ * results_.stride();
        if (method_.key_parts > 1) {
            states_ = book_apart(planner, state_bytes, int(row_sets() * method_.key_parts));
            arrivals_ = planner.book_scratch(row_sets() * sizeof(int));
        } else {
            own_state_ = memory_.reserve(state_bytes);
        }
        workers_ = book_apart(planner, memory_.size(), method_.workers);
        planner.estimate_seconds(method_.seconds);
    }

    void prepare() override {
        const Dim last_rows = (sizes_.queries - (query_parts_ - 1) * method_.task_queries) * sizes_.group();
        const auto heights = {std::min(task_rows_, method_.tile_rows), task_rows_ % method_.tile_rows,
                              last_rows % method_.tile_rows};
        scoring_.prepare(heights);
        values_.prepare(heights);
        results_.prepare(isa_);
    }

    void execute(const Execution& execution) const override {
        scoring_.sight().scan_mask(execution);
        if (method_.key_parts > 1) std::fill_n(execution.scratch<int>(arrivals_), row_sets(), 0);
        parallel_for(execution, method_.workers, row_sets() * method_.key_parts, [&](Dim number, int worker) {
            const AmxScope scope(method_.on_amx);
            run(execution, number, execution.scratch(workers_, worker));
        });
    }

private:
    Dim row_sets() const { return sizes_.key_heads * query_parts_; }
    Rows sums_of(std::byte* state) const { return {state + tile_bytes_, results_.stride()}; }

    void run(const Execution& execution, Dim number, std::byte* memory) const {
        const Dim parts = method_.key_parts, set = number / parts;
        // Late queries come first, since they may see more keys.
        const Range queries =
            block_of(sizes_.queries, method_.task_queries, query_parts_ - 1 - set % query_parts_);
        std::byte* state = parts > 1 ? execution.scratch(states_, int(number)) : memory + own_state_;
        Task task = scoring_.start(execution, memory, scoring_.head_at(set / query_parts_), queries, state);
        scoring_.gather(execution, task);
        const Range share = even_share(task.seen.size(), parts, number % parts);
        attend(execution, task, {task.seen.begin + share.begin, task.seen.begin + share.end}, sums_of(state));
        if (parts > 1) {
            if (std::atomic_ref(execution.scratch<int>(arrivals_)[set]).fetch_add(1) != parts - 1) return;
            state = execution.scratch(states_, int(set * parts));
            task.tiles = {reinterpret_cast<Tile*>(state), task.tiles.size()};
            for (Dim part = 1; part < parts; ++part)
                merge(task, state, execution.scratch(states_, int(set * parts + part)));
        }
        finish(execution, task, sums_of(state));
    }

    void attend(const Execution& execution, const Task& task, Range keys, Rows sums) const {
        const Dim step = even_block_size(keys.size(), method_.block, scoring_.keys().product().alignment());
        for (Dim key = keys.begin; key < keys.end; key += step)
            add_block(execution, task, {key, std::min(key + step, keys.end)}, sums);
        for (const Tile& tile : task.tiles) {
            if (!tile.has_sums) std::memset(sums.data, 0, tile.rows * sums.stride);
            sums = sums.from(tile.rows);
        }
    }

    void add_block(const Execution& execution, const Task& task, Range block, Rows sums) const {
        const Rows keys = scoring_.keys().load(execution, task.head, block, task.memory);
        const auto [values_ahead, keys_ahead] = upcoming(execution, task, block);
        Rows values{};
        scoring_.for_each_tile(
            task, block, keys, values_ahead, [&](Dim row, Range within, SoftmaxArguments& scores) {
                const bool accumulates = std::exchange(scores.tile->has_sums, true);
                if (accumulates) scores.sums = sums.from(row).data;
                scoring_.softmax(task, scores);
                if (!values.data) values = values_.load(execution, task.head, block, task.memory);
                values_.product().multiply(scores.scores, scores.tile->rows, values, within, sums.from(row),
                                           accumulates, keys_ahead);
            });
    }

    // What each product fetches: the block's values, and the keys that will probably follow.
    std::pair<const std::byte*, const std::byte*> upcoming(const Execution& execution, const Task& task,
                                                           Range block) const {
        if (!method_.fetches_ahead) return {};
        Index head = task.head;
        const bool is_last = block.end == task.seen.end;
        if (is_last) advance(head, scoring_.heads());
        return {values_.reader().locate(execution, task.head, block.begin).data,
                scoring_.keys().reader().locate(execution, head, is_last ? task.seen.begin : block.end).data};
    }

    void merge(const Task& task, std::byte* state, std::byte* other_state) const {
        const auto* other = reinterpret_cast<const Tile*>(other_state);
        Dim place = 0;
        for (Tile& tile : task.tiles) {
            for (Dim row = 0; row < tile.rows; ++row, ++place) {
                const float largest = std::max(tile.largest[row], other->largest[row]);
                const float own = std::exp((tile.largest[row] - largest) * task.rate());
                const float theirs = std::exp((other->largest[row] - largest) * task.rate());
                tile.largest[row] = largest;
                tile.total[row] = tile.total[row] * own + other->total[row] * theirs;
                float* sums = sums_of(state).row(place);
                std::transform(sums, sums + sizes_.value_size, sums_of(other_state).row(place), sums,
                               [=](float a, float b) { return a * own + b * theirs; });
            }
            ++other;
        }
    }

    void finish(const Execution& execution, const Task& task, Rows sums) const {
        const Rows factors{task.memory + factors_, sizeof(float)};
        const float if_empty = sizes_.zeroes_empty_rows ? 0 : NAN;
        float* factor = factors.row(0);
        for (const Tile& tile : task.tiles) {
            // The largest score weighs one, unless there is none.
            factor = std::transform(tile.total.begin(), tile.total.begin() + tile.rows, factor,
                                    [=](float total) { return total == 0 ? if_empty : 1 / total; });
        }
        results_(execution, task.head, task.queries, sums, factors);
        if (statistics_) write_statistics(execution, task);
    }

    void write_statistics(const Execution& execution, const Task& task) const {
        auto* query = reinterpret_cast<float*>(statistics_.find(execution, task.head, task.queries.begin));
        Dim member = 0;
        for (const Tile& tile : task.tiles) {
            for (Dim row = 0; row < tile.rows; ++row) {
                query[statistics_.member_offset(member)] =
                    tile.largest[row] * task.rate() + std::log(tile.total[row]);
                if (++member == sizes_.group()) member = 0, query += statistics_.row_stride;
            }
        }
    }

    Isa isa_;
    Attention sizes_;
    Method method_;
    Dim query_parts_, task_rows_;
    WorkerMemory memory_;
    Scatterer results_;
    Matrices statistics_;
    Scoring scoring_;
    Cache values_;
    Dim factors_, tile_bytes_, own_state_ = 0;
    ScratchSlot workers_, states_, arrivals_;
};

} // namespace

Outcome plan_forward(const Planner& planner, ProblemView problem, const Machine& machine) {
    return std::make_unique<Forward>(planner, problem, machine);
}

} // namespace plugdnn::jit::attention

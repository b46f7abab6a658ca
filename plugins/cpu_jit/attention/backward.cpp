// The backward pass, which makes the weights again from the scores and the statistics.
//
// The gradient of a query sums over keys, and that of a key or a value over queries. Where there are heads
// enough, a task takes a whole one and finds all three. Otherwise some tasks take a few queries and others a
// block of keys: that makes the weights twice, but no sum is shared, and memory does not grow with threads.

#include <cstring>

#include "attention/attention.hpp"
#include "attention/scoring.hpp"
#include "plan/caches.hpp"
#include "plan/partition.hpp"
#include "vector/amx.hpp"

namespace plugdnn::jit::attention {
namespace {

using Task = Scoring::Task;
using enum BlockProduct::Form;

// The gradient of the keys or the values: a tile's transpose times its rows of the queries or their gradient.
class KeyGradient {
public:
    KeyGradient(ProblemView problem, int id, Isa isa, const Method& method, WorkerMemory& memory)
        : isa_(isa),
          type_(method.weight_type),
          output_(problem, id),
          turned_stride_(buffer_stride(type_, method.tile_rows)),
          product_(isa, {mix, type_, type_, false, true, method.on_amx, turned_stride_,
                         shape_of(problem[id]).back(), method.tile_rows}),
          turned_(memory.reserve(method.block * turned_stride_)),
          packed_(memory.reserve(product_.buffer_bytes())),
          sums_(memory.reserve(method.block * output_.stride())) {}

    void prepare() {
        output_.prepare(isa_);
        turner_ = {isa_, {.to = type_, .transposed = true, .width = isa_.lanes}};
        for (Dim rows = 1; rows <= Brgemm::tallest_tile; ++rows) product_.prepare(rows);
    }

    void start(std::byte* memory, Dim keys) const {
        std::memset(memory + turned_, 0, keys * turned_stride_);
        std::memset(memory + sums_, 0, keys * output_.stride());
    }

    void add(std::byte* memory, Rows tile, Dim rows, Range keys, Rows factors) const {
        turner_({tile.data, memory + turned_, keys.size(), rows, tile.stride, turned_stride_,
                 bytes_of(type_, isa_.lanes)});
        product_.multiply(memory + turned_, keys.size(), product_.pack(factors, rows, memory + packed_),
                          {0, rows}, sums(memory).from(keys.begin), true);
    }

    void finish(const Execution& execution, std::byte* memory, const Index& head, Range keys,
                float factor) const {
        output_(execution, head, keys, sums(memory), {reinterpret_cast<std::byte*>(&factor), 0});
    }

private:
    Rows sums(std::byte* memory) const { return {memory + sums_, output_.stride()}; }

    Isa isa_;
    DataType type_;
    Scatterer output_;
    Dim turned_stride_;
    BlockProduct product_;
    Packer turner_;
    Dim turned_, packed_, sums_;
};

// For each row of a head: its weights are e^(score - largest) * factor, and `mean` weighs their gradients.
struct RowTable {
    float *largest, *factor, *mean;
};

class Backward : public Kernel {
public:
    Backward(const Planner& planner, ProblemView problem, const Machine& machine)
        : isa_(machine),
          sizes_(problem),
          method_(planner, problem, machine),
          chunk_(std::min(sizes_.queries, ceil_div(4 * method_.tile_rows, sizes_.group()))),
          chunk_rows_(chunk_ * sizes_.group()),
          statistics_(problem, PLUGDNN_ARG_STATISTICS),
          results_(problem, DNNL_ARG_DST, dnnl_f32),
          exact_gradients_(problem, DNNL_ARG_DIFF_DST, dnnl_f32),
          gradients_(problem, DNNL_ARG_DIFF_DST, method_.weight_type),
          row_product_(machine, {scores, dnnl_f32, dnnl_f32, false, false, false, results_.stride(),
                                 sizes_.value_size, 1}),
          scoring_(planner, problem, machine, method_, chunk_, {}, memory_),
          values_(problem, PLUGDNN_ARG_VALUES, scores, gradients_.stride(), machine, method_, memory_),
          keys_(problem, PLUGDNN_ARG_KEYS, mix, Scoring::scores_stride(method_), machine, method_, memory_),
          diff_keys_(problem, PLUGDNN_ARG_DIFF_KEYS, machine, method_, memory_),
          diff_values_(problem, PLUGDNN_ARG_DIFF_VALUES, machine, method_, memory_),
          diff_queries_(problem, PLUGDNN_ARG_DIFF_QUERIES),
          tiles_(memory_.reserve(ceil_div(chunk_rows_, method_.tile_rows) * Dim{sizeof(Tile)})),
          result_rows_(memory_.reserve(results_.buffer_bytes(chunk_))),
          gradient_rows_(memory_.reserve(
              std::max(exact_gradients_.buffer_bytes(chunk_), gradients_.buffer_bytes(chunk_)))),
          diff_scores_(memory_.reserve(2 * method_.tile_rows * Scoring::scores_stride(method_))) {
        constexpr double products = 5, products_if_apart = 7, forward_products = 2;
        const int workers = method_.workers;
        const double whole =
            products * double(round_up(sizes_.key_heads, workers)) / double(sizes_.key_heads);
        const Dim head_bytes = sizes_.queries * sizes_.group() * diff_queries_.stride();
        takes_whole_heads_ = whole <= products_if_apart &&
                             (head_bytes <= worker_scratch_limit / 2 || sizes_.key_heads >= workers);
        task_queries_ = takes_whole_heads_ ? sizes_.queries : round_up(method_.task_queries, chunk_);
        query_sums_ = memory_.reserve(task_queries_ * sizes_.group() * diff_queries_.stride());
        workers_ = book_apart(planner, memory_.size(), workers);
        table_ = planner.book_scratch(3 * table_size() * sizeof(float));
        planner.estimate_seconds(method_.seconds * std::min(whole, products_if_apart) / forward_products);
    }

    void prepare() override {
        const Dim last_rows = sizes_.queries % chunk_ * sizes_.group();
        const auto heights = {std::min(chunk_rows_, method_.tile_rows), chunk_rows_ % method_.tile_rows,
                              last_rows % method_.tile_rows};
        scoring_.prepare(heights);
        values_.prepare(heights);
        keys_.prepare(heights);
        for (Gatherer* gatherer : {&results_, &exact_gradients_, &gradients_}) gatherer->prepare(isa_);
        row_product_.prepare(1);
        diff_keys_.prepare();
        diff_values_.prepare();
        diff_queries_.prepare(isa_);
        gradient_ = {isa_, scoring_.adjusting_softmax(), generate_softmax_gradient};
    }

    void execute(const Execution& execution) const override {
        scoring_.sight().scan_mask(execution);
        const auto for_each_part = [&](Dim parts, const auto& work) {
            parallel_for(execution, method_.workers, sizes_.key_heads * parts, [&](Dim number, int worker) {
                const AmxScope scope(method_.on_amx);
                const Dim head = number / parts;
                float* table = execution.scratch<float>(table_) + head * sizes_.queries * sizes_.group();
                work(Head{execution,
                          execution.scratch(workers_, worker),
                          scoring_.head_at(head),
                          {table, table + table_size(), table + 2 * table_size()}},
                     number % parts);
            });
        };
        const Range queries{0, sizes_.queries}, keys{0, sizes_.keys};
        const Dim query_parts = ceil_div(sizes_.queries, task_queries_);
        for_each_part(query_parts, [&](const Head& head, Dim part) {
            const Range own = block_of(sizes_.queries, task_queries_, query_parts - 1 - part);
            for_blocks(own, chunk_, [&](Range chunk) { fill_table(head, chunk); });
            differentiate(head, own, keys, {true, takes_whole_heads_});
        });
        if (takes_whole_heads_) return;
        for_each_part(ceil_div(sizes_.keys, method_.block), [&](const Head& head, Dim part) {
            differentiate(head, queries, block_of(sizes_.keys, method_.block, part), {false, true});
        });
    }

private:
    struct Head {
        const Execution& execution;
        std::byte* memory;
        Index index;
        RowTable table;
    };

    struct Wanted {
        bool queries, keys_and_values;
    };

    Dim table_size() const { return sizes_.heads * sizes_.queries; }

    Task start(const Head& head, Range chunk) const {
        Task task = scoring_.start(head.execution, head.memory, head.index, chunk, head.memory + tiles_);
        task.adjusts = true;
        return task;
    }

    void fill_table(const Head& head, Range chunk) const {
        const Rows results = results_(head.execution, head.index, chunk, head.memory + result_rows_);
        const Rows gradients =
            exact_gradients_(head.execution, head.index, chunk, head.memory + gradient_rows_);
        const auto* statistics = reinterpret_cast<const float*>(statistics_.find(head.execution, head.index));
        constexpr float largest_exact = 64; // Beyond it, f32 statistics lose digits that the weights need.
        bool is_exact = true;
        Dim row = 0, place = chunk.begin * sizes_.group();
        for (Dim query = chunk.begin; query < chunk.end; ++query) {
            for (Dim member = 0; member < sizes_.group(); ++member, ++row, ++place) {
                const float statistic =
                    statistics[statistics_.member_offset(member) + query * statistics_.row_stride];
                const bool is_empty = statistic == -INFINITY;
                is_exact &= is_empty || std::abs(statistic) < largest_exact;
                head.table.largest[place] = is_empty ? INFINITY : statistic;
                head.table.factor[place] = is_empty ? 0 : 1;
                head.table.mean[place] = 0;
                if (is_empty) continue;
                row_product_.multiply(gradients.from(row).data, 1, results.from(row), {0, 1},
                                      {reinterpret_cast<std::byte*>(head.table.mean + place), 0}, false);
            }
        }
        if (!is_exact) repeat_softmax(head, chunk);
    }

    // In the blocks and tiles that will follow, so that the scores come out the same to the last bit.
    void repeat_softmax(const Head& head, Range chunk) const {
        Task task = start(head, chunk);
        scoring_.gather(head.execution, task);
        const Range keys{0, scoring_.sight().length(head.execution, head.index)};
        for_blocks(keys, method_.block, [&](Range block) {
            if (overlap(block, task.seen).size() <= 0) return;
            scoring_.for_each_tile(
                task, block, scoring_.keys().load(head.execution, head.index, block, head.memory), nullptr,
                [&](Dim, Range, const SoftmaxArguments& tile) { scoring_.softmax(task, tile); });
        });
        Dim place = chunk.begin * sizes_.group();
        for (const Tile& tile : task.tiles) {
            for (Dim row = 0; row < tile.rows; ++row, ++place) {
                head.table.largest[place] = tile.largest[row];
                head.table.factor[place] = tile.total[row] == 0 ? 0 : 1 / tile.total[row];
            }
        }
    }

    void differentiate(const Head& head, Range queries, Range keys, Wanted wanted) const {
        const Rows sums{head.memory + query_sums_, diff_queries_.stride()};
        const Dim rows = queries.size() * sizes_.group();
        for (Dim row = 0; wanted.queries && row < rows; ++row) {
            const bool is_undefined =
                !sizes_.zeroes_empty_rows && head.table.factor[queries.begin * sizes_.group() + row] == 0;
            std::fill_n(sums.row(row), sums.stride / sizeof(float), is_undefined ? NAN : 0);
        }
        const Range counted{0, scoring_.sight().length(head.execution, head.index)};
        float scale = scoring_.scale(head.execution);
        for_blocks(keys, method_.block, [&](Range block) {
            if (wanted.keys_and_values) {
                diff_keys_.start(head.memory, block.size());
                diff_values_.start(head.memory, block.size());
            }
            add_block(head, queries, overlap(block, counted), wanted, sums);
            if (!wanted.keys_and_values) return;
            diff_keys_.finish(head.execution, head.memory, head.index, block, scale);
            diff_values_.finish(head.execution, head.memory, head.index, block, 1);
        });
        if (wanted.queries)
            diff_queries_(head.execution, head.index, queries, sums,
                          {reinterpret_cast<std::byte*>(&scale), 0});
    }

    void add_block(const Head& head, Range queries, Range block, Wanted wanted, Rows query_sums) const {
        const auto load = [&](const Cache& cache) {
            return cache.load(head.execution, head.index, block, head.memory);
        };
        const Rows diff_scores{head.memory + diff_scores_, Scoring::scores_stride(method_)};
        const Rows narrowed =
            method_.weight_type == dnnl_f32 ? diff_scores : diff_scores.from(method_.tile_rows);
        Rows scored_keys{}, values{}, mixed_keys{};
        for_blocks(queries, chunk_, [&](Range chunk) {
            Task task = start(head, chunk);
            if (overlap(task.seen, block).size() <= 0) return;
            if (!values.data) {
                scored_keys = load(scoring_.keys());
                values = load(values_);
                if (wanted.queries) mixed_keys = load(keys_);
            }
            scoring_.gather(head.execution, task);
            const Rows gradients =
                gradients_(head.execution, head.index, chunk, head.memory + gradient_rows_);
            scoring_.for_each_tile(
                task, block, scored_keys, nullptr, [&](Dim row, Range within, SoftmaxArguments& arguments) {
                    Tile& tile = *arguments.tile;
                    const Dim place = chunk.begin * sizes_.group() + row;
                    values_.product().multiply(gradients.from(row).data, tile.rows, values, within,
                                               diff_scores, false);
                    std::copy_n(head.table.largest + place, tile.rows, tile.largest.begin());
                    std::copy_n(head.table.factor + place, tile.rows, tile.total.begin());
                    Tile::PerRow<float> means{};
                    std::copy_n(head.table.mean + place, tile.rows, means.begin());
                    arguments.gradients = diff_scores.data;
                    arguments.means = means.data();
                    arguments.narrow_gradients = narrowed.data;
                    gradient_(arguments);
                    if (wanted.queries) {
                        keys_.product().multiply(narrowed.data, tile.rows, mixed_keys, within,
                                                 query_sums.from(place - queries.begin * sizes_.group()),
                                                 true);
                    }
                    if (!wanted.keys_and_values) return;
                    diff_values_.add(head.memory, {arguments.scores, diff_scores.stride}, tile.rows, within,
                                     gradients.from(row));
                    diff_keys_.add(head.memory, diff_scores, tile.rows, within, task.rows.from(row));
                });
        });
    }

    Isa isa_;
    Attention sizes_;
    Method method_;
    Dim chunk_, chunk_rows_; // the queries that are gathered together
    WorkerMemory memory_;
    Matrices statistics_;
    Gatherer results_, exact_gradients_, gradients_;
    BlockProduct row_product_;
    Scoring scoring_;
    Cache values_, keys_;
    KeyGradient diff_keys_, diff_values_;
    Scatterer diff_queries_;
    Code<SoftmaxArguments> gradient_;
    Dim tiles_, result_rows_, gradient_rows_, diff_scores_, query_sums_;
    bool takes_whole_heads_;
    Dim task_queries_;
    ScratchSlot workers_, table_;
};

} // namespace

Outcome plan_backward(const Planner& planner, ProblemView problem, const Machine& machine) {
    return std::make_unique<Backward>(planner, problem, machine);
}

} // namespace plugdnn::jit::attention

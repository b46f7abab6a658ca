// What both passes start with: the scores of some queries, block by block of keys and tile by tile of rows.
#pragma once

#include <numbers>
#include <utility>

#include "attention/method.hpp"
#include "attention/product.hpp"
#include "attention/softmax.hpp"

namespace plugdnn::jit::attention {

// Lays out one worker's scratch memory.
class WorkerMemory {
public:
    Dim reserve(Dim bytes) { return std::exchange(size_, size_ + round_up(bytes, cache_line)); }
    // Converted keys are done with before values are converted, so they take turns in the first cache.
    Dim reserve_for_conversions(Dim bytes) {
        if (bytes > conversions_.size()) conversions_ = {reserve(bytes), size_};
        return conversions_.begin;
    }
    Dim size() const { return size_; }

private:
    Dim size_ = 0;
    Range conversions_{};
};

// The keys or the values as the right side of a product.
class Cache {
public:
    Cache(ProblemView problem, int id, BlockProduct::Form form, Dim a_stride, Isa isa, const Method& method,
          WorkerMemory& memory);
    void prepare(std::initializer_list<Dim> tile_rows);
    Rows load(const Execution& execution, const Index& head, Range keys, std::byte* memory) const;
    const BlockProduct& product() const { return product_; }
    const BlockReader& reader() const { return reader_; }

private:
    Isa isa_;
    BlockReader reader_;
    BlockProduct product_;
    Dim converted_, packed_;
};

class Scoring {
public:
    // `softmax` needs only what concerns the sums.
    Scoring(const Planner& planner, ProblemView problem, const Machine& machine, const Method& method,
            Dim most_queries, SoftmaxShape softmax, WorkerMemory& memory);
    // For tiles of these heights.
    void prepare(std::initializer_list<Dim> tile_rows);

    static Dim scores_stride(const Method& method);
    const Sight& sight() const { return sight_; }
    const Cache& keys() const { return keys_; }
    const SoftmaxShape& adjusting_softmax() const { return softmax_; }
    Shape heads() const { return heads_; }
    Index head_at(Dim number) const { return unravel(number, heads_); }
    float scale(const Execution& execution) const;

    // Some queries of all the members of a head.
    struct Task {
        std::byte* memory;
        Index head;
        Range queries;
        std::span<Tile> tiles;
        Range seen;
        float scale;
        bool adjusts; // see SoftmaxShape
        Rows rows;    // the queries, once they are gathered

        // The factor that turns a tile's `largest` into a score.
        float rate() const { return adjusts ? 1 : std::numbers::ln2_v<float>; }
    };
    Task start(const Execution& execution, std::byte* memory, const Index& head, Range queries,
               std::byte* tiles) const;
    void gather(const Execution& execution, Task& task) const {
        task.rows = queries_(execution, task.head, task.queries, task.memory + query_buffer_);
    }

    // Calls `use(first row, keys within the block, arguments)` with the scores of each tile that sees the
    // block. `packed` is what keys().load() gave.
    void for_each_tile(const Task& task, Range block, Rows packed, const std::byte* upcoming,
                       const auto& use) const {
        const Rows scores{task.memory + score_buffer_, softmax_.stride};
        Dim first = 0;
        for (Tile& tile : task.tiles) {
            if (Range keys = overlap(tile.seen, block); keys.size() > 0) {
                const Range within{(keys.begin - block.begin) & -keys_.product().alignment(),
                                   keys.end - block.begin};
                keys.begin = block.begin + within.begin;
                keys_.product().multiply(task.rows.from(first).data, tile.rows, packed, within, scores, false,
                                         upcoming);
                SoftmaxArguments arguments = softmax_arguments(tile, keys, granule_, scores.data, task.scale);
                use(first, within, arguments);
            }
            first += tile.rows;
        }
    }

    void softmax(const Task& task, const SoftmaxArguments& arguments) const {
        (task.adjusts ? adjusting_ : plain_)(arguments);
    }

private:
    Isa isa_;
    Attention sizes_;
    Shape heads_;
    float default_scale_;
    Dim tile_rows_, granule_;
    Sight sight_;
    Gatherer queries_;
    Cache keys_;
    SoftmaxShape softmax_;
    Dim query_buffer_, score_buffer_;
    Code<SoftmaxArguments> plain_, adjusting_;
};

} // namespace plugdnn::jit::attention

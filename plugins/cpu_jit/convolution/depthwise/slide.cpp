#include "convolution/depthwise/slide.hpp"

#include <algorithm>

#include "convolution/depthwise/block.hpp"

namespace plugdnn::jit {
namespace {

using Arguments = SlideArguments;

class SlideGenerator {
public:
    explicit SlideGenerator(const SlideTile& tile)
        : tile_(tile), line_parts_{cursor::source, cursor::weights} {
        if (tile.along_rows) line_parts_.push_back(cursor::masks);
        parts_ = line_parts_;
        parts_.push_back(cursor::target);
        if (tile.bias_gradient) parts_.push_back(cursor::bias);
        if (tile.zero_points != SlideTile::ZeroPoints::none) parts_.push_back(cursor::zero_points);
        const auto steps = tile.epilogue.all();
        if (std::any_of(steps.begin(), steps.end(),
                        [](const EpilogueStep& step) { return step.varies_by_row; }))
            parts_.push_back(cursor::row);
        if (std::any_of(steps.begin(), steps.end(),
                        [](const EpilogueStep& step) { return step.columns != EpilogueStep::Columns::same; }))
            parts_.push_back(cursor::column);
    }

    void emit() {
        const Tail tail(tile_.tail % lanes() > 0 ? tile_.tail % lanes() : lanes());
        const Address row = copy(argument(&Arguments::start), parts_);
        run_loop(argument(&Arguments::rows), row, parts_, [&] {
            const Address block = copy(row, parts_);
            if (tile_.along_rows) aim_prefetches(row);
            for (int index = 0; index < tile_.segment_count; ++index) {
                run_loop(part_of(argument(&Arguments::blocks), index), argument(&Arguments::block_step),
                         block, parts_, [&] { sweep_vectors(tile_.segments[index], block, tail); });
            }
        });
    }

private:
    using Parts = std::vector<int>;

    // Cursors and counters live on the stack, which leaves the registers to the innermost loop and the
    // epilogue.
    static Address copy(const Address& original, const Parts& parts) {
        const Address copied = local(sizeof(SlideCursor));
        for (const int part : parts) store_int(part_of(copied, part), part_of(original, part));
        return copied;
    }

    static void run_loop(const Address& count, const Address& step, const Address& place, const Parts& parts,
                         Body body) {
        const Address left = spill(count);
        loop_while(left > 0, [&] {
            body();
            for (const int part : parts) add_to(part_of(place, part), part_of(step, part));
            add_to(left, -1);
        });
    }

    static void run_loop(const Address& loop, const Address& place, const Parts& parts, Body body) {
        run_loop(loop, loop + offsetof(SlideLoop, step), place, parts, body);
    }

    void sweep_vectors(const SlideSegment& segment, const Address& block, const Tail& tail) const {
        const int tail_vectors = int(ceil_div(tile_.tail, lanes()));
        if (tile_.has_one_vector_block)
            return run_block(segment, block, tile_.tail > 0 ? tail_vectors : tile_.vectors, tail);
        const Address vector = copy(block, parts_);
        if (tile_.has_whole_vectors)
            run_loop(argument(&Arguments::vectors), vector, parts_,
                     [&] { run_block(segment, vector, tile_.vectors, Tail()); });
        if (tile_.tail > 0)
            when(argument(&Arguments::with_tail) != 0,
                 [&] { run_block(segment, vector, tail_vectors, tail); });
    }

    // Blocks go down a plane in an order that the processor cannot foresee, but they use it up at an even
    // pace.
    void aim_prefetches(const Address& plane) {
        const Address distances = argument(&Arguments::prefetch_distances);
        ahead_ = {spill(Int(part_of(plane, cursor::source)) + distances),
                  spill(Int(part_of(plane, cursor::target)) + part_of(distances, 1))};
    }

    void prefetch_for(int outputs) const {
        const int inputs = outputs * std::min(tile_.stride, 2) * tile_.lane_stride;
        for (const auto& [variable, bytes] :
             {std::pair(ahead_[0], bytes_of(tile_.source_type, inputs * lanes())),
              {ahead_[1], bytes_of(tile_.target_type, outputs * lanes())}}) {
            const Int ahead = variable;
            for (Dim offset = 0; offset < bytes; offset += cache_line) prefetch(at(ahead, offset));
            add_to(variable, bytes);
        }
    }

    void run_block(const SlideSegment& segment, const Address& place, int vectors, const Tail& tail) const {
        if (tile_.along_rows) prefetch_for(segment.outputs);
        SlideBlock block(tile_, segment, place, vectors, tail);
        if (segment.first_input < segment.end_input) run_lines(block, tile_.line_loops - 1, place);
        if (!tile_.gradient) block.finish();
    }

    void run_lines(SlideBlock& block, int level, const Address& start) const {
        const Address loop = argument(&Arguments::lines) + level * Dim{sizeof(SlideLoop)};
        if (level > 0) {
            const Address place = copy(start, line_parts_);
            return run_loop(loop, place, line_parts_, [&] { run_lines(block, level - 1, place); });
        }
        SlideLine line;
        for (const int part : line_parts_) line.place[part] = part_of(start, part);
        if (tile_.band.lines() > 1) return block.multiply(line);
        repeat(loop, [&] {
            for (int half = 0; tile_.along_rows && half < tile_.lane_stride; ++half)
                line.masks[half] =
                    Mask::of_bits(load_int(dnnl_s32, at(line.place[cursor::masks])) >> half * lanes());
            block.multiply(line);
            line.masks = {};
            for (const int part : line_parts_)
                line.place[part] += part_of(loop + offsetof(SlideLoop, step), part);
        });
    }

    const SlideTile& tile_;
    std::array<Address, 2> ahead_;
    Parts line_parts_, parts_; // of a cursor that are in use: within a block, and in all
};

} // namespace

int SlideTile::most_outputs(const Machine& machine) const {
    constexpr int longest_block = 16, for_epilogue = 5;
    const int weights = held_taps * vectors * band.sharing_rows();
    const int for_masks = along_rows && !machine.has_masks() ? lane_stride : 0;
    const int for_inputs = 2 * lane_stride - 1 + for_masks + (copies > 1);
    const int for_zero_points = zero_points != ZeroPoints::none ? vectors : 0;
    const int for_products =
        std::max(weights, gradient && weights < 4 ? 2 * weights : 0) + for_inputs + for_zero_points;
    return std::min((machine.registers() - std::max(for_products, for_epilogue)) / (vectors * band.rows),
                    longest_block);
}

void generate_slide(const SlideTile& tile) { SlideGenerator(tile).emit(); }

} // namespace plugdnn::jit

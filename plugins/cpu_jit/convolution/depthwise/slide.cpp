#include "convolution/depthwise/slide.hpp"

#include <algorithm>

#include "epilogue/apply.hpp"
#include "vector/vector.hpp"

namespace plugdnn::jit {
namespace {

using Arguments = SlideArguments;

constexpr Dim word = sizeof(Dim);

// Addresses a stride apart, asked for in rising order.
class Walk {
public:
    Walk(const IntOperand& start, const Int& stride) : pointer_(start), stride_(stride) {}

    Address operator()(int index) {
        const int ahead = index - index_;
        if (ahead == 1 || ahead == 2) return at(pointer_, stride_, ahead);
        if (ahead != 0) pointer_ += stride_ * ahead;
        index_ = index;
        return at(pointer_);
    }

private:
    Int pointer_;
    const Int& stride_;
    int index_ = 0;
};

class SlideGenerator {
public:
    explicit SlideGenerator(const SlideTile& tile)
        : tile_(tile), line_parts_{cursor::source, cursor::weights} {
        if (tile.along_rows) line_parts_.push_back(cursor::masks);
        parts_ = line_parts_;
        parts_.push_back(cursor::target);
        if (tile.bias_gradient) parts_.push_back(cursor::bias);
        if (tile.zero_points != SlideTile::ZeroPoints::none) parts_.push_back(cursor::zero_points);
        if (!tile.epilogue.empty()) parts_.insert(parts_.end(), {cursor::row, cursor::column});
    }

    void emit() {
        const Tail tail(tile_.tail > 0 ? tile_.tail : lanes());
        const Address row = copy(argument(&Arguments::start), parts_);
        run_loop(argument(&Arguments::rows), row, parts_, [&] {
            const Address block = copy(row, parts_);
            if (tile_.along_rows) aim_prefetches(row);
            for (int index = 0; index < tile_.segment_count; ++index) {
                run_loop(argument(&Arguments::blocks) + index * word, argument(&Arguments::block_step), block,
                         parts_, [&] { sweep_vectors(tile_.segments[index], block, tail); });
            }
        });
    }

private:
    using Parts = std::vector<int>;

    // Cursors and counters live on the stack, which leaves the registers to the innermost loop and the
    // epilogue.
    static Address copy(const Address& original, const Parts& parts) {
        const Address copied = local(sizeof(SlideCursor));
        for (const int part : parts) store_int(copied + part * word, original + part * word);
        return copied;
    }

    static void run_loop(const Address& count, const Address& step, const Address& place, const Parts& parts,
                         Body body) {
        const Address left = spill(count);
        loop_while(left > 0, [&] {
            body();
            for (const int part : parts) add_to(place + part * word, step + part * word);
            add_to(left, -1);
        });
    }

    static void run_loop(const Address& loop, const Address& place, const Parts& parts, Body body) {
        run_loop(loop, loop + offsetof(SlideLoop, step), place, parts, body);
    }

    static Address slide(int part) { return argument(&Arguments::slide) + part * word; }

    void sweep_vectors(const SlideSegment& segment, const Address& block, const Tail& tail) const {
        const Address vector = copy(block, parts_);
        if (tile_.has_whole_vectors)
            run_loop(argument(&Arguments::vectors), vector, parts_, [&] {
                run_block({segment, vector, Tail()});
            });
        if (tile_.tail > 0)
            when(argument(&Arguments::with_tail) != 0, [&] { run_block({segment, vector, tail}); });
    }

    struct Block {
        const SlideSegment& segment;
        Address place;
        const Tail& tail;
        std::vector<Vec> outputs;
        Vec zero_point, source_lanes;
        Tail source_tail;

        Address operator[](int part) const { return place + part * word; }
    };

    // Blocks go down a plane in an order that the processor cannot foresee, but they use it up at an even
    // pace.
    void aim_prefetches(const Address& plane) {
        const Address distances = argument(&Arguments::prefetch_distances);
        ahead_ = {spill(Int(plane + cursor::source * word) + distances),
                  spill(Int(plane + cursor::target * word) + (distances + word))};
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

    void run_block(Block block) const {
        if (tile_.along_rows) prefetch_for(block.segment.outputs);
        block.outputs.resize(block.segment.outputs);
        if (tile_.gradient) {
            load_gradients(block);
        } else {
            for (Vec& sum : block.outputs) sum = 0.f;
        }
        if (tile_.copies > 1) {
            block.source_tail = Tail(block.tail.known_count() / tile_.copies);
            block.source_lanes = per_lane([&](int lane) { return lane / tile_.copies; });
        }
        if (tile_.zero_points != SlideTile::ZeroPoints::none) {
            const Int values = block[cursor::zero_points];
            block.zero_point = tile_.zero_points == SlideTile::ZeroPoints::common
                                   ? broadcast(dnnl_s32, at(values))
                                   : Operand(load(dnnl_s32, at(values), block.tail));
        }
        if (block.segment.first_input < block.segment.end_input)
            run_lines(block, tile_.line_loops - 1, block.place);
        if (!tile_.gradient) finish(block);
    }

    void load_gradients(Block& block) const {
        const Int stride = slide(cursor::target);
        Walk target(block[cursor::target], stride);
        for (int output = 0; output < block.segment.outputs; ++output)
            block.outputs[output] = load(tile_.target_type, target(output), block.tail);
        if (!tile_.bias_gradient) return;
        Vec sum = block.outputs.front();
        for (const Vec& gradient : std::span(block.outputs).subspan(1)) sum += gradient;
        const Int bias = block[cursor::bias];
        store(at(bias), std::move(sum) + at(bias));
    }

    void run_lines(Block& block, int level, const Address& start) const {
        const Address loop = argument(&Arguments::lines) + level * Dim{sizeof(SlideLoop)};
        if (level > 0) {
            const Address place = copy(start, line_parts_);
            return run_loop(loop, place, line_parts_, [&] { run_lines(block, level - 1, place); });
        }
        Line line{.input_stride = slide(cursor::source), .tap_stride = slide(cursor::weights)};
        for (const int part : line_parts_) line.place[part] = start + part * word;
        repeat(loop, [&] {
            for (int half = 0; tile_.along_rows && half < tile_.lane_stride; ++half)
                line.masks[half] =
                    Mask::of_bits(load_int(dnnl_s32, at(line.place[cursor::masks])) >> half * lanes());
            for (int first = 0; first < tile_.taps; first += tile_.held_taps())
                apply_taps(block, line, first, std::min(first + tile_.held_taps(), tile_.taps));
            line.masks = {};
            for (const int part : line_parts_)
                line.place[part] += loop + offsetof(SlideLoop, step) + part * word;
        });
    }

    struct Line {
        Int input_stride, tap_stride;
        std::array<Int, cursor::count> place;
        std::array<Mask, 2> masks;
    };

    struct Product {
        int input, output, tap;
        auto operator<=>(const Product&) const = default;
    };

    std::vector<Product> real_products(const SlideSegment& segment, int first_tap, int end_tap) const {
        std::vector<Product> products;
        for (int output = 0; output < segment.outputs; ++output)
            for (int tap = first_tap; tap < end_tap; ++tap)
                if (const int input = output * tile_.stride + tap * tile_.step;
                    input >= segment.first_input && input < segment.end_input)
                    products.push_back({input, output, tap - first_tap});
        std::sort(products.begin(), products.end());
        return products;
    }

    Vec load_input(const Block& block, const Line& line, const Address& from) const {
        if (!tile_.along_rows) {
            Vec x = load(tile_.source_type, from, tile_.copies > 1 ? block.source_tail : block.tail);
            if (tile_.copies > 1) x = permute(block.source_lanes, std::move(x));
            if (block.zero_point) x -= block.zero_point;
            return x;
        }
        Vec x = load_lanes(tile_.source_type, from, line.masks[0]);
        if (tile_.lane_stride == 1) return x;
        return even_lanes(
            std::move(x),
            load_lanes(tile_.source_type, from + bytes_of(tile_.source_type, lanes()), line.masks[1]));
    }

    // Calls `use(product, input)` for each product, and loads each input once.
    template <class Use>
    void for_each_product(const Block& block, const Line& line, std::span<const Product> products,
                          const Use& use) const {
        Walk source(line.place[cursor::source], line.input_stride);
        for (auto product = products.begin(); product != products.end();) {
            const int input = product->input;
            const Vec x = load_input(block, line, source(input));
            for (; product != products.end() && product->input == input; ++product) use(*product, x);
        }
    }

    void apply_taps(Block& block, const Line& line, int first, int end) const {
        const std::vector<Product> products = real_products(block.segment, first, end);
        Walk weights(line.place[cursor::weights], line.tap_stride);
        if (tile_.gradient) return sum_gradients(block, line, products, weights, first, end);
        std::vector<Vec> held(end - first);
        for (int tap = first; tap < end; ++tap)
            held[tap - first] = tile_.along_rows ? broadcast(tile_.weights_type, weights(tap))
                                                 : Operand(load(tile_.weights_type, weights(tap)));
        for_each_product(block, line, products, [&](const Product& product, const Vec& x) {
            block.outputs[product.output].add_product(x, held[product.tap]);
        });
    }

    void sum_gradients(const Block& block, const Line& line, std::span<const Product> products, Walk& weights,
                       int first, int end) const {
        // A tap has several sums if the registers allow, or each addition would wait for the one before.
        const int taps = end - first, sets = std::clamp((free_vectors() - 2 * tile_.lane_stride + 1) / taps,
                                                        1, int(ceil_div(8, taps)));
        std::vector<Vec> sums(taps * sets);
        for_each_product(block, line, products, [&](const Product& product, const Vec& x) {
            Vec& sum = sums[product.tap * sets + product.output % sets];
            sum ? sum.add_product(x, block.outputs[product.output])
                : void(sum = x * block.outputs[product.output]);
        });
        for (int tap = 0; tap < taps; ++tap) {
            Vec total;
            for (Vec& sum : std::span(sums).subspan(tap * sets, sets))
                if (sum) total = total ? total + std::move(sum) : std::move(sum);
            if (!total) continue;
            const Address to = weights(first + tap);
            store(to, std::move(total) + to);
        }
    }

    // The epilogue's rows are pixels and its columns channels, or for plain data the other way round.
    void apply_steps(Block& block) const {
        const Address operands = argument(&Arguments::operands);
        const auto varies_by_pixel = [&](const EpilogueStep& step) {
            return tile_.along_rows ? step.columns != EpilogueStep::Columns::same : step.varies_by_row;
        };
        if (std::none_of(tile_.epilogue.all().begin(), tile_.epilogue.all().end(), varies_by_pixel)) {
            return apply_epilogue(tile_.epilogue,
                                  {block.outputs, tile_.along_rows ? block.segment.outputs : 1, block.tail},
                                  {operands, block[cursor::row], block[cursor::column]});
        }
        const Address place = copy(block.place, {cursor::row, cursor::column});
        const int pixels = tile_.along_rows ? cursor::column : cursor::row;
        for (Vec& sum : block.outputs) {
            apply_epilogue(tile_.epilogue, {{&sum, 1}, 1, block.tail},
                           {operands, place + cursor::row * word, place + cursor::column * word});
            add_to(place + pixels * word, slide(pixels));
        }
    }

    void finish(Block& block) const {
        apply_steps(block);
        const Int stride = slide(cursor::target);
        Walk target(block[cursor::target], stride);
        for (int output = 0; output < block.segment.outputs; ++output)
            store(tile_.target_type, target(output), std::move(block.outputs[output]), block.tail);
    }

    const SlideTile& tile_;
    std::array<Address, 2> ahead_;
    Parts line_parts_, parts_; // of a cursor that are in use: within a block, and in all
};

} // namespace

int SlideTile::most_outputs(Target target) const {
    constexpr int longest_block = 16, for_epilogue = 5;
    const int for_masks = along_rows && !target.avx512() ? lane_stride : 0;
    const int for_products =
        std::max(held_taps(), gradient && taps < 4 ? 2 * taps : 0) + 2 * lane_stride - 1 + for_masks;
    return std::min(target.registers() - std::max(for_products, for_epilogue) -
                        (zero_points != ZeroPoints::none) - (copies > 1),
                    longest_block);
}

void generate_slide(const SlideTile& tile) { SlideGenerator(tile).emit(); }

} // namespace plugdnn::jit

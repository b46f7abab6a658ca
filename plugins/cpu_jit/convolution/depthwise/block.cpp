#include "convolution/depthwise/block.hpp"

#include <algorithm>

#include "epilogue/apply.hpp"

namespace plugdnn::jit {
namespace {

using Arguments = SlideArguments;
using ZeroPoints = SlideTile::ZeroPoints;

Address band_step(int part) { return part_of(argument(&Arguments::band_step), part); }

// The epilogue's rows are pixels and its columns channels, or for plain data the other way round.
bool varies_by_pixel(const SlideTile& tile, const EpilogueStep& step) {
    return tile.along_rows ? step.columns != EpilogueStep::Columns::same : step.varies_by_row;
}

// A bias that nothing comes before costs no addition, since the sums can start from it.
bool starts_with_addend(const SlideTile& tile) {
    const EpilogueStep& step = tile.epilogue.steps.front();
    return !tile.epilogue.empty() && step.operation == EpilogueStep::Operation::binary &&
           step.algorithm == dnnl_binary_add && !varies_by_pixel(tile, step);
}

EpilogueSteps some_of(const EpilogueSteps& steps, int first, int end) {
    EpilogueSteps some{end - first};
    std::copy(steps.steps.begin() + first, steps.steps.begin() + end, some.steps.begin());
    return some;
}

} // namespace

SlideBlock::SlideBlock(const SlideTile& tile, const SlideSegment& segment, const Address& place, int vectors,
                       const Tail& tail)
    : tile_(tile),
      segment_(segment),
      place_(place),
      vectors_(vectors),
      tail_(tail),
      starts_from_addend_(starts_with_addend(tile)),
      outputs_(size_t(tile.band.rows) * segment.outputs * vectors) {
    tile.gradient ? load_gradients() : start_sums();
    prepare_inputs();
}

std::span<Vec> SlideBlock::pixel(int row, int output) {
    return std::span(outputs_).subspan(size_t(row * segment_.outputs + output) * vectors_, vectors_);
}

// Calls `visit(vectors, address)` for each pixel.
template <class Visit>
void SlideBlock::for_each_target(const Visit& visit) {
    Int start = part_of(place_, cursor::target);
    for (int row = 0; row < tile_.band.rows; ++row) {
        if (row > 0) start += band_step(cursor::target);
        for (int output = 0; output < segment_.outputs; ++output)
            visit(pixel(row, output), at(start, output * tile_.output_bytes));
    }
}

void SlideBlock::prepare_inputs() {
    if (tile_.copies > 1) {
        source_tail_ = Tail(tail_.known_count() / tile_.copies);
        source_lanes_.emplace(per_lane([&](int lane) { return lane / tile_.copies; }));
    }
    if (tile_.zero_points == ZeroPoints::none) return;
    const Int values = part_of(place_, cursor::zero_points);
    for (int vector = 0; vector < vectors_; ++vector)
        zero_points_.emplace_back(tile_.zero_points == ZeroPoints::common
                                      ? Vec(broadcast(dnnl_s32, at(values)))
                                      : load(dnnl_s32, at(values, vector * isa().bytes()), tail_of(vector)));
}

void SlideBlock::start_sums() {
    for (Vec& sum : pixel(0, 0)) sum = 0.f;
    if (starts_from_addend_)
        apply_epilogue(
            some_of(tile_.epilogue, 0, 1), {pixel(0, 0), vectors_, tail_},
            {argument(&Arguments::operands), part_of(place_, cursor::row), part_of(place_, cursor::column)});
    for (size_t index = vectors_; index < outputs_.size(); ++index)
        outputs_[index] = starts_from_addend_ ? Operand(outputs_[index % vectors_]) : 0.f;
}

void SlideBlock::load_gradients() {
    for_each_target([&](std::span<Vec> gradients, const Address& from) {
        for (int vector = 0; vector < vectors_; ++vector)
            gradients[vector] = load(tile_.target_type, from + bytes_of(tile_.target_type, vector * lanes()),
                                     tail_of(vector));
    });
    if (!tile_.bias_gradient) return;
    const Int bias = part_of(place_, cursor::bias);
    for (int vector = 0; vector < vectors_; ++vector) {
        Vec sum = outputs_[vector];
        for (size_t index = vector + vectors_; index < outputs_.size(); index += vectors_)
            sum += outputs_[index];
        const Address total = at(bias, vector * isa().bytes());
        store(total, std::move(sum) + total);
    }
}

std::vector<SlideBlock::Product> SlideBlock::real_products(int first_tap, int end_tap) const {
    std::vector<Product> products;
    for (int output = 0; output < segment_.outputs; ++output)
        for (int tap = first_tap; tap < end_tap; ++tap)
            if (const int input = output * tile_.stride + tap * tile_.step;
                input >= segment_.first_input && input < segment_.end_input)
                products.push_back({input, output, tap});
    std::sort(products.begin(), products.end());
    return products;
}

void SlideBlock::multiply(const SlideLine& line) {
    const Address line_stride =
        part_of(argument(&Arguments::lines) + offsetof(SlideLoop, step), cursor::source);
    for (int first = 0; first < tile_.taps; first += tile_.held_taps) {
        const int taps = std::min(tile_.held_taps, tile_.taps - first);
        // A tap has several sums if the registers allow, or each addition would wait for the one before.
        const int sums = taps * vectors_ * tile_.band.sharing_rows();
        if (tile_.gradient)
            gradient_parts_ =
                std::clamp((free_vectors() - 2 * tile_.lane_stride + 1) / sums, 1, int(ceil_div(6, sums)));
        const std::vector<Product> products = real_products(first, first + taps);
        Int source = line.place[cursor::source];
        for (int number = 0; number < tile_.band.lines(); ++number) {
            if (number > 0) source += line_stride;
            multiply_line(line, source, number, products);
            release_weights(line, number + 1);
        }
    }
}

// Loads each input of one line once.
void SlideBlock::multiply_line(const SlideLine& line, const Int& source, int number,
                               std::span<const Product> products) {
    for (auto begin = products.begin(), end = begin; begin != products.end(); begin = end) {
        while (end != products.end() && end->input == begin->input) ++end;
        for (int vector = 0; vector < vectors_; ++vector) {
            const Vec x = load_input(line, at(source, begin->input * tile_.input_bytes), vector);
            for (int row = 0; row < tile_.band.rows; ++row) {
                const int filter_line = number - row * tile_.band.stride;
                if (filter_line < 0 || filter_line >= tile_.band.taps) continue;
                for (const Product& product : std::span(begin, end))
                    take_product(line, x, pixel(row, product.output)[vector],
                                 {filter_line, product.tap, vector, product.output % gradient_parts_});
            }
        }
    }
}

void SlideBlock::take_product(const SlideLine& line, const Vec& x, Vec& output, const Weight& weight) {
    Vec& held = held_[weight];
    if (tile_.gradient) return held ? held.add_product(x, output) : void(held = x * output);
    const Address from = weight_at(line.place[cursor::weights], weight);
    if (!held)
        held = off_padding(line, tile_.along_rows ? Vec(broadcast(tile_.weights_type, from))
                                                  : Vec(load(tile_.weights_type, from)));
    output.add_product(x, held);
}

// Keeps only what the next line uses too. The sums of a gradient are added to those in memory.
void SlideBlock::release_weights(const SlideLine& line, int next_line) {
    const SlideBand& band = tile_.band;
    for (auto entry = held_.begin(); entry != held_.end();) {
        auto& [weight, held] = *entry;
        const auto next = std::next(entry);
        const int distance = next_line - weight.line;
        if (distance % band.stride != 0 || distance / band.stride >= band.rows) {
            const Address total = weight_at(line.place[cursor::weights], weight);
            if (next != held_.end() &&
                next->first == Weight{weight.line, weight.tap, weight.vector, next->first.part}) {
                next->second += held;
            } else if (tile_.gradient) {
                store(total, off_padding(line, std::move(held)) + total);
            }
            held_.erase(entry);
        }
        entry = next;
    }
}

// The lanes of a row that fall on padding read zeros, which would make a NaN of an infinite factor.
Vec SlideBlock::off_padding(const SlideLine& line, Vec x) const {
    if (!tile_.along_rows || !tile_.meets_padding) return x;
    if (tile_.lane_stride == 1) return keep(line.masks[0], std::move(x));
    return even_lanes(keep(line.masks[0], bits(~0U)), keep(line.masks[1], bits(~0U))) & std::move(x);
}

Address SlideBlock::weight_at(const Int& weights, const Weight& weight) const {
    return at(weights, weight.line * tile_.line_bytes + weight.tap * tile_.tap_bytes +
                           weight.vector * tile_.vector_bytes);
}

Vec SlideBlock::load_input(const SlideLine& line, const Address& input, int vector) const {
    const DataType type = tile_.source_type;
    const Address from = input + bytes_of(type, vector * lanes() / tile_.copies);
    if (tile_.along_rows) {
        Vec x = load_lanes(type, from, line.masks[0]);
        if (tile_.lane_stride == 1) return x;
        return even_lanes(std::move(x), load_lanes(type, from + bytes_of(type, lanes()), line.masks[1]));
    }
    Vec x = load(type, from, tile_.copies > 1 ? source_tail_ : tail_of(vector));
    if (tile_.copies > 1) x = permute(*source_lanes_, std::move(x));
    if (!zero_points_.empty()) x -= zero_points_[vector];
    return x;
}

void SlideBlock::apply_steps() {
    const EpilogueSteps steps = some_of(tile_.epilogue, starts_from_addend_, tile_.epilogue.count);
    if (steps.empty()) return;
    const Address operands = starts_from_addend_
                                 ? spill(Int(argument(&Arguments::operands)) + sizeof(EpilogueOperand))
                                 : argument(&Arguments::operands);
    const Address row = part_of(place_, cursor::row), column = part_of(place_, cursor::column);
    if (std::none_of(steps.all().begin(), steps.all().end(),
                     [&](const EpilogueStep& step) { return varies_by_pixel(tile_, step); }))
        return apply_epilogue(steps, {outputs_, tile_.along_rows ? segment_.outputs : vectors_, tail_},
                              {operands, row, column});
    const int pixels = tile_.along_rows ? cursor::column : cursor::row;
    Int first = part_of(place_, pixels);
    for (int band_row = 0; band_row < tile_.band.rows; ++band_row) {
        if (band_row > 0) first += band_step(pixels);
        Int number = first;
        for (int output = 0; output < segment_.outputs; ++output) {
            if (output > 0) number += argument(&Arguments::pixel_step);
            apply_epilogue(steps, {pixel(band_row, output), vectors_, tail_},
                           tile_.along_rows ? EpiloguePosition{operands, row, number}
                                            : EpiloguePosition{operands, number, column});
        }
    }
}

void SlideBlock::finish() {
    zero_points_.clear();
    source_lanes_.reset();
    apply_steps();
    const DataType type = tile_.target_type;
    for_each_target([&](std::span<Vec> sums, const Address& to) {
        if (tail_.full()) return store_run(type, to, sums);
        for (int vector = 0; vector < vectors_; ++vector)
            store(type, to + bytes_of(type, vector * lanes()), std::move(sums[vector]), tail_of(vector));
    });
}

} // namespace plugdnn::jit

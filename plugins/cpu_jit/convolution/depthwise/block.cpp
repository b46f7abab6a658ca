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
      joined_lines_(tile.band.joined_lines),
      starts_from_addend_(joined_lines_ == 1 && starts_with_addend(tile)),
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
    if (joined_lines_ > 1) {
        source_lanes_.emplace(per_lane([](int lane) { return lane % 4 * 4 + lane / 4; }));
        for (int line = 0; line < joined_lines_; ++line) quarters_[line] = Mask::of_bits(0xfU << 4 * line);
    } else if (tile_.zero_points != ZeroPoints::none) {
        for (int vector = 0; vector < vectors_; ++vector) zero_points_.emplace_back(zero_point(vector));
    }
}

Operand SlideBlock::zero_point(int vector) const {
    if (tile_.zero_points == ZeroPoints::none) return 0.f;
    const Int values = part_of(place_, cursor::zero_points);
    if (tile_.zero_points == ZeroPoints::common) return broadcast(dnnl_s32, at(values));
    return load(dnnl_s32, at(values, vector * isa().bytes()), tail_of(vector));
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
    const int lines = tile_.band.lines();
    for (int first = 0; first < tile_.taps; first += tile_.held_taps) {
        const int taps = std::min(tile_.held_taps, tile_.taps - first);
        // A tap has several sums if the registers allow, or each addition would wait for the one before.
        const int sums = taps * vectors_ * tile_.band.sharing_rows();
        if (tile_.gradient)
            gradient_parts_ =
                std::clamp((free_vectors() - 2 * tile_.lane_stride + 1) / sums, 1, int(ceil_div(6, sums)));
        const std::vector<Product> products = real_products(first, first + taps);
        std::vector<Int> sources(joined_lines_);
        for (int first_line = 0; first_line < lines; first_line += joined_lines_) {
            const int count = std::min(joined_lines_, lines - first_line);
            for (int part = 0; part < count; ++part) {
                const bool is_first = first_line + part == 0;
                sources[part] = is_first ? line.place[cursor::source]
                                         : sources[(part + joined_lines_ - 1) % joined_lines_];
                if (!is_first) sources[part] += line_stride;
            }
            multiply_lines(line, std::span(sources).first(count), first_line, products);
            release_weights(line, first_line + joined_lines_);
        }
    }
}

// Loads each input of one line, or of a few joined ones, once.
void SlideBlock::multiply_lines(const SlideLine& line, std::span<const Int> sources, int first_line,
                                std::span<const Product> products) {
    for (auto begin = products.begin(), end = begin; begin != products.end(); begin = end) {
        while (end != products.end() && end->input == begin->input) ++end;
        std::vector<Address> inputs;
        for (const Int& source : sources) inputs.push_back(at(source, begin->input * tile_.input_bytes));
        for (int vector = 0; vector < vectors_; ++vector) {
            const Vec x = load_input(line, inputs, vector);
            for (int row = 0; row < tile_.band.rows; ++row) {
                const int filter_line = first_line - row * tile_.band.stride;
                if (filter_line <= -joined_lines_ || filter_line >= tile_.band.taps) continue;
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
    if (!held) held = off_padding(line, load_weight(line.place[cursor::weights], weight));
    joined_lines_ > 1 ? output.add_dot_u8s8(x, held) : output.add_product(x, held);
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

Vec SlideBlock::load_weight(const Int& weights, const Weight& weight) const {
    if (tile_.along_rows) return broadcast(tile_.weights_type, weight_at(weights, weight));
    if (joined_lines_ == 1) return load(tile_.weights_type, weight_at(weights, weight));
    Vec lines = 0.f;
    for (int part = 0; part < joined_lines_; ++part)
        if (const int number = weight.line + part; number >= 0 && number < tile_.band.taps)
            lines = select(quarters_[part],
                           repeat_bits(16, weight_at(weights, {number, weight.tap, weight.vector})), lines);
    return interleave(std::move(lines));
}

// From the sixteen bytes of a line in each quarter of a vector, to a byte of each line in every lane.
Vec SlideBlock::interleave(Vec lines) const {
    return permute_bytes(permute(*source_lanes_, std::move(lines)),
                         per_lane([](int lane) { return 0x0c080400 + lane % 4 * 0x01010101; }));
}

Vec SlideBlock::join_lines(std::span<const Address> lines, Dim offset, const Tail& tail) const {
    Vec x = tail.full() ? repeat_bits(16, lines[0] + offset) : load_bits(1, lines[0] + offset, tail);
    for (int part = 1; part < std::ssize(lines); ++part) {
        const Address from = lines[part] + offset;
        x = tail.full() ? select(quarters_[part], repeat_bits(16, from), x)
                        : (load_bits(1, from, tail) << 8 * part) | x;
    }
    return tail.full() ? interleave(std::move(x)) : std::move(x);
}

Vec SlideBlock::load_input(const SlideLine& line, std::span<const Address> lines, int vector) const {
    const DataType type = tile_.source_type;
    const Dim offset = bytes_of(type, vector * lanes() / tile_.copies);
    const Address from = lines.front() + offset;
    if (tile_.along_rows) {
        Vec x = load_lanes(type, from, line.masks[0]);
        if (tile_.lane_stride == 1) return x;
        return even_lanes(std::move(x), load_lanes(type, from + bytes_of(type, lanes()), line.masks[1]));
    }
    if (joined_lines_ > 1) {
        Vec x = join_lines(lines, offset, tail_of(vector));
        return type == dnnl_s8 ? std::move(x) ^ bits(0x80808080) : std::move(x);
    }
    Vec x = load(type, from, tile_.copies > 1 ? source_tail_ : tail_of(vector));
    if (tile_.copies > 1) x = permute(*source_lanes_, std::move(x));
    if (!zero_points_.empty()) x -= zero_points_[vector];
    return x;
}

// Dot products leave the zero point to the sums of the weights. Signed inputs were raised by 128.
void SlideBlock::convert_dot_products() {
    for (Vec& sum : outputs_) sum = to_f32(sum);
    if (tile_.zero_points == ZeroPoints::none && tile_.source_type == dnnl_u8) return;
    const Int weights = part_of(place_, cursor::weights);
    const std::vector<Product> products = real_products(0, tile_.taps);
    for (int vector = 0; vector < vectors_; ++vector) {
        const Vec shift = Vec(zero_point(vector)) + (tile_.source_type == dnnl_s8 ? 128.f : 0.f);
        std::map<int, Vec> columns; // of the filter, summed
        for (const Product& product : products) {
            Vec& column = columns[product.tap];
            if (column) continue;
            column = 0.f;
            for (int number = 0; number < tile_.band.taps; ++number)
                column += load(dnnl_s8, weight_at(weights, {number, product.tap, vector}));
        }
        Vec total;
        std::vector<int> summed_taps{-1};
        for (int output = 0; output < segment_.outputs; ++output) {
            std::vector<int> taps;
            for (const Product& product : products)
                if (product.output == output) taps.push_back(product.tap);
            if (std::exchange(summed_taps, taps) != taps) {
                total = 0.f;
                for (const int tap : taps) total += columns[tap];
            }
            for (int row = 0; row < tile_.band.rows; ++row)
                pixel(row, output)[vector].subtract_product(total, shift);
        }
    }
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
    quarters_ = {};
    if (joined_lines_ > 1) convert_dot_products();
    apply_steps();
    const DataType type = tile_.target_type;
    for_each_target([&](std::span<Vec> sums, const Address& to) {
        if (tail_.full()) return store_run(type, to, sums);
        for (int vector = 0; vector < vectors_; ++vector)
            store(type, to + bytes_of(type, vector * lanes()), std::move(sums[vector]), tail_of(vector));
    });
}

} // namespace plugdnn::jit

#include "convolution/direct/channels/line_kernel.hpp"

#include "epilogue/apply.hpp"
#include "vector/vector.hpp"

namespace plugdnn::jit {
namespace {

// How many taps' vectors of B fit the registers beside the sums and a broadcast.
int taps_held(Isa isa, const LineSegment& segment, int vectors) {
    return std::clamp((isa.registers() - 1) / vectors - segment.pixels, 1, std::max(segment.taps, 1));
}

// The pixel that `tap` serves from this source position, or -1.
int pixel_served(const LineSegment& segment, int position, int tap) {
    const int distance = position - tap * segment.step, pixel = distance / segment.stride;
    return distance >= 0 && distance % segment.stride == 0 && pixel < segment.pixels ? pixel : -1;
}

class LineProduct {
    using Arguments = LineArguments;

public:
    explicit LineProduct(const LineTile& tile)
        : tile_(tile),
          vectors_(int(ceil_div(tile.columns, lanes()))),
          tail_(tile.columns - (vectors_ - 1) * lanes()) {}

    void generate() const {
        const Address line = spill(0);
        const std::vector<Address> corrections = find_corrections();
        do_while(
            [&] {
                std::vector<Vec> sums(size_t(segment_.pixels) * vectors_);
                for (size_t i = 0; i < sums.size(); ++i)
                    sums[i] = corrections.empty() ? Operand(0.f) : corrections[i];
                add_products(sums, line);
                when(argument(&Arguments::c) != 0, [&] { add_earlier_sums(sums, line); });
                finish(sums, line);
                add_to(line, 1);
            },
            IntOperand(line) < argument(&Arguments::lines));
    }

private:
    bool sums_integers() const { return tile_.arithmetic == Arithmetic::byte_quads; }

    // What each sum starts from: the zero point and the flip, times the weights of its pixel's real taps.
    std::vector<Address> find_corrections() const {
        if (!tile_.a_zero_point && tile_.flip_offset == 0) return {};
        const Address by_tap = local(segment_.taps * vectors_ * isa().bytes());
        const auto of_tap = [&](Dim index) { return by_tap + index * isa().bytes(); };
        for_blocks({0, segment_.taps}, (free_vectors() - 2) / vectors_, [&](Range taps) {
            std::vector<Vec> sums = sum_weights(taps);
            const Vec factor = splat(Int(-tile_.flip_offset) - argument(&Arguments::a_zero_point));
            for (int i = 0; i < std::ssize(sums); ++i)
                store(of_tap(taps.begin * vectors_ + i), multiply_s32(std::move(sums[i]), factor));
        });
        std::vector<Address> corrections;
        for_each_span(segment_.real_axis(), {0, segment_.pixels}, [&](const Span& span) {
            const Address total = local(vectors_ * isa().bytes());
            for (int vector = 0; vector < vectors_; ++vector) {
                Vec sum = 0.f;
                for (Dim tap = span.taps.begin; tap < span.taps.end; ++tap)
                    sum = add_s32(sum, of_tap(tap * vectors_ + vector));
                store(total + vector * isa().bytes(), std::move(sum));
            }
            for (Dim i = 0; i < span.outputs.size() * vectors_; ++i)
                corrections.push_back(total + i % vectors_ * isa().bytes());
        });
        return corrections;
    }

    std::vector<Vec> sum_weights(Range taps) const {
        std::vector<Vec> sums(taps.size() * vectors_);
        for (Vec& sum : sums) sum = 0.f;
        const Vec one = ones(tile_.arithmetic);
        Int member = argument(&Arguments::batch);
        repeat(argument(&Arguments::batch_size), [&] {
            Int b = argument(&Arguments::b) + IntOperand(at(member, offsetof(BatchOffsets, b)));
            repeat(argument(&Arguments::depth), [&] {
                for (int i = 0; i < std::ssize(sums); ++i)
                    accumulate(tile_.arithmetic, sums[i], one,
                               load(at(b, (taps.begin + i / vectors_) * tile_.tap_stride +
                                              i % vectors_ * isa().bytes())),
                               tile_.b_type);
                b += argument(&Arguments::b_step);
            });
            member += sizeof(BatchOffsets);
        });
        return sums;
    }

    void add_products(std::span<Vec> sums, const Address& line) const {
        const Int line_stride = argument(&Arguments::a_line_stride);
        const Address first = spill(line * line_stride + argument(&Arguments::a));
        const Int a_step = argument(&Arguments::a_step), b_step = argument(&Arguments::b_step);
        Int member = argument(&Arguments::batch);
        const Address end = spill(argument(&Arguments::batch_size) * sizeof(BatchOffsets) + member);
        const Int list = tile_.fetches_weights ? Int(argument(&Arguments::fetches)) : Int();
        const Int base = tile_.fetches_weights ? Int(at(list, offsetof(FetchList, base))) : Int();
        Int next = tile_.fetches_weights ? Int(at(list, offsetof(FetchList, next))) : Int();
        loop_while(member != end, [&] {
            Int a = first + IntOperand(at(member, offsetof(BatchOffsets, a)));
            Int b = argument(&Arguments::b) + IntOperand(at(member, offsetof(BatchOffsets, b)));
            repeat(argument(&Arguments::depth), [&] {
                if (tile_.fetches_source) fetch_line(at(a, line_stride));
                if (tile_.fetches_weights) {
                    const Int offset = at(next);
                    prefetch(at(base, offset), Prefetch::l2);
                    next += sizeof(Dim);
                }
                multiply_step(sums, a, b);
                a += a_step;
                b += b_step;
            });
            if (tile_.fetches_weights) next = min(next, at(list, offsetof(FetchList, end)));
            member += sizeof(BatchOffsets);
        });
        if (tile_.fetches_weights) store_int(at(list, offsetof(FetchList, next)), next);
    }

    void fetch_line(const Address& line) const {
        const Dim last = (segment_.real_end - 1) * tile_.pixel_stride;
        for (Dim offset = segment_.first_real * tile_.pixel_stride; offset < last; offset += cache_line)
            prefetch(line + offset);
        prefetch(line + last);
    }

    void multiply_step(std::span<Vec> sums, const Int& a, const Int& b) const {
        const DataType type = on_words(tile_.arithmetic) ? dnnl_f32 : tile_.b_type;
        const int held = taps_held(isa(), segment_, vectors_);
        for (int first = 0; first < segment_.taps; first += held) {
            const int taps = std::min(held, segment_.taps - first);
            std::vector<Vec> weights(size_t(taps) * vectors_);
            for (int i = 0; i < taps * vectors_; ++i) {
                const Dim column = bytes_of(type, i % vectors_ * lanes());
                weights[i] = load(type, at(b, (first + i / vectors_) * tile_.tap_stride + column));
            }
            // Pads of weights are zeros, so only floats need what follows a window kept from them.
            const bool cuts_last =
                first + taps == segment_.taps && tile_.last_word < tile_.word && !sums_integers();
            const int whole = taps - cuts_last;
            for (int position = std::max(segment_.first_real - tile_.word + 1, 0);
                 position < segment_.real_end; ++position) {
                multiply_position(sums, a, position, first, std::span(weights).first(whole * vectors_),
                                  tile_.word);
                multiply_position(sums, a, position, first + whole,
                                  std::span(weights).subspan(whole * vectors_), tile_.last_word);
            }
        }
    }

    // `weights` are those of the taps from `first` on.
    void multiply_position(std::span<Vec> sums, const Int& a, int position, int first,
                           std::span<const Vec> weights, int elements) const {
        std::vector<std::pair<Vec*, const Vec*>> products;
        for (int i = 0; i < std::ssize(weights); ++i)
            if (const int pixel = pixel_served(segment_, position, first + i / vectors_); pixel >= 0)
                products.emplace_back(&sums[pixel * vectors_ + i % vectors_], &weights[i]);
        if (products.empty()) return;
        // A word that lies partly on padding is loaded from within the line, and shifted.
        const int start = std::min(std::max(position, segment_.first_real), segment_.real_end - tile_.word),
                  width = 32 / tile_.word;
        Operand value = broadcast(at(a, start * tile_.pixel_stride));
        if (start > position) value = std::move(value) << (start - position) * width;
        if (start < position) value = std::move(value) >> (position - start) * width;
        if (tile_.flip_offset != 0) value = Vec(std::move(value)) ^ bits(0x80808080);
        if (elements < tile_.word) value = Vec(std::move(value)) & bits((1U << elements * width) - 1);
        if (products.size() > 1) value = Vec(std::move(value));
        for (const auto& [sum, weight] : products)
            accumulate(tile_.arithmetic, *sum, value, *weight, tile_.b_type);
    }

    void add_earlier_sums(std::span<Vec> sums, const Address& line) const {
        Int c = Int(line) * argument(&Arguments::c_line_stride) + argument(&Arguments::c);
        for (int i = 0; i < int(sums.size()); ++i) {
            if (i > 0 && i % vectors_ == 0) c += argument(&Arguments::c_stride);
            const Address earlier = at(c, i % vectors_ * isa().bytes());
            sums[i] = sums_integers() ? add_s32(sums[i], earlier) : sums[i] + earlier;
        }
    }

    void finish(std::span<Vec> sums, const Address& line) const {
        const Address row = spill(Int(line) * argument(&Arguments::pitch));
        const Int d = Int(row) * argument(&Arguments::d_stride) + argument(&Arguments::d);
        add_to(row, argument(&Arguments::row));
        // Large integers would lose digits in f32.
        const bool integers = sums_integers() && tile_.d_type == dnnl_s32 && keeps_integers(tile_.epilogue);
        if (sums_integers() && !integers)
            for (Vec& sum : sums) sum = to_f32(sum);
        finish_block(tile_.epilogue, {sums, vectors_, tail_, integers, tile_.d_block},
                     {argument(&Arguments::operands), row, argument(&Arguments::column)}, tile_.d_type, d,
                     argument(&Arguments::d_stride), argument(&Arguments::d_column_stride));
    }

    const LineTile& tile_;
    const LineSegment& segment_ = tile_.segment;
    const int vectors_;
    const Tail tail_;
};

} // namespace

LineSegment LineSegment::of(const WindowAxis& axis, Range pixels, int word) {
    LineSegment segment{int(pixels.size()), int(axis.kernel), int(axis.stride), int(axis.step)};
    const Dim first = axis.input_position(pixels.begin, 0),
              positions = std::max(segment.positions() + 2 * (word - 1), 0);
    segment.first_real = int(std::clamp<Dim>(-first, 0, positions));
    segment.real_end = int(std::clamp<Dim>(axis.in - first, segment.first_real, positions));
    return segment;
}

void generate_line_product(const LineTile& tile) { LineProduct(tile).generate(); }

int longest_segment(Isa isa, int vectors) {
    // Epilogues need three registers, and a single vector gains most from holding three taps.
    return std::min((isa.registers() - (vectors == 1 ? 4 : vectors + 1)) / vectors, Brgemm::tallest_tile);
}

double line_step_cycles(Isa isa, const LineSegment& segment, int vectors, bool b_is_near) {
    // Cycles of a dependent product, a load and a vector from the second cache; and instructions.
    constexpr double latency = 4.4, load = 0.55, cached_vector = 1.6, loop = 6, issue_width = 5;
    const int held = taps_held(isa, segment, vectors);
    int products = 0;
    for (int tap = 0; tap < segment.taps; ++tap)
        products += int(std::max<Dim>(real_outputs(segment.real_axis(), tap).size(), 0));
    const int group_positions = (segment.pixels - 1) * segment.stride + (held - 1) * segment.step + 1;
    const double weights = segment.taps * vectors, multiplications = products * vectors;
    const double loads = weights + std::min<double>(products, ceil_div(segment.taps, held) * group_positions);
    return std::max({multiplications / 2, loads * load, (multiplications + loads + loop) / issue_width,
                     segment.taps * latency, b_is_near ? 0 : weights * cached_vector});
}

void generate_plain_finish(const PlainFinishTile& tile) {
    using Arguments = PlainFinishArguments;
    const Address sums = spill(argument(&Arguments::sums)), column = spill(0);
    const auto finish = [&](const Tail& tail) {
        std::vector<Vec> block(lanes());
        {
            Int from = sums;
            const Int stride = argument(&Arguments::sums_stride);
            for (Vec& row : block) {
                row = load(at(from));
                from += stride;
            }
            store_int(sums, from);
        }
        block = transpose(std::move(block));
        block.resize(tile.channels);
        finish_block(tile.epilogue, {block, 1, tail},
                     {argument(&Arguments::operands), argument(&Arguments::row), column}, tile.type,
                     Int(column) * bytes_of(tile.type) + argument(&Arguments::target),
                     argument(&Arguments::target_stride));
        add_to(column, lanes());
    };
    const Address last_whole = spill(Int(argument(&Arguments::pixels)) - lanes());
    loop_while(IntOperand(column) <= last_whole, [&] { finish(Tail()); });
    when(IntOperand(column) < argument(&Arguments::pixels),
         [&] { finish(Tail(Int(argument(&Arguments::pixels)) - column)); });
}

} // namespace plugdnn::jit

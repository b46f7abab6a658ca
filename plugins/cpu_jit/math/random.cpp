#include "math/random.hpp"

#include <cstring>

#include "vector/lanes.hpp"
#include "vector/memory.hpp"

namespace plugdnn::jit {
namespace {

using Arguments = RandomPass::Arguments;

// The four words of a vector of counters.
std::array<Vec, 4> encrypt(const Vec& counters) {
    const auto word = [](const Address& pair, int half) { return broadcast(pair + 4 * half); };
    std::array<Vec, 4> x{counters, word(argument(&Arguments::counter), 1),
                         word(argument(&Arguments::offset), 0), word(argument(&Arguments::offset), 1)};
    const Vec first = bits(philox::multipliers[0]), second = bits(philox::multipliers[1]);
    for (int round = 0; round < philox::rounds; ++round) {
        const Address keys = argument(&Arguments::keys) + 8 * round;
        const Vec next_first = multiply_high_u32(x[2], second) ^ (x[1] ^ word(keys, 0));
        x[1] = multiply_s32(x[2], second);
        x[2] = multiply_high_u32(x[0], first) ^ (x[3] ^ word(keys, 1));
        x[3] = multiply_s32(x[0], first);
        x[0] = next_first;
    }
    return x;
}

Vec round_by_chance(const Vec& value, DataType type, const Vec& random) {
    constexpr uint32_t exponent_field = 0x7f800000;
    const Vec power = min(max(value & bits(exponent_field), std::ldexp(1.F, least_exponent(type))), 0x1p127F);
    const Vec steps = value / power * std::ldexp(1.F, traits_of(type).fraction_bits);
    Vec below = round(steps);
    below -= keep(below > steps, 1.F);
    return (below + keep(steps - below > random, 1.F)) * std::ldexp(1.F, -traits_of(type).fraction_bits) *
           power;
}

void generate(const DataType& type) {
    const DataType stored = type == dnnl_u8 ? dnnl_u8 : dnnl_f32;
    Int data = argument(&Arguments::data);
    Vec counters = add_s32(broadcast(argument(&Arguments::counter)), lane_numbers());
    repeat(argument(&Arguments::blocks), [&] {
        for (int first = 0; first < RandomStream::counters; first += lanes()) {
            std::array<Vec, 4> words = encrypt(counters);
            counters = add_s32(counters, bits(lanes()));
            for (int word = 0; word < 4; ++word) {
                const Address place = at(data, bytes_of(stored, word * RandomStream::counters + first));
                const Vec random = to_f32(std::move(words[word]) >> 8) * 0x1p-24F;
                if (type == dnnl_u8) {
                    store_bits(1, place,
                               keep(random >= broadcast(argument(&Arguments::probability)), bits(1)));
                } else {
                    store(place, round_by_chance(load(place), type, random));
                }
            }
        }
        data += bytes_of(stored, RandomStream::block);
    });
}

} // namespace

RandomPass::RandomPass(Isa isa, DataType type)
    : code_(isa, type, generate), element_bytes_(type == dnnl_u8 ? 1 : 4) {}

void RandomPass::operator()(const Execution& execution, int workers, std::byte* data, Range elements,
                            RandomStream stream, float probability) const {
    Arguments common{.offset = stream.offset, .probability = probability};
    for (uint32_t round = 0; round < philox::rounds; ++round)
        for (int half = 0; half < 2; ++half)
            common.keys[2 * round + half] =
                uint32_t(stream.seed >> 32 * half) + round * philox::key_steps[half];
    // A power of two, so that no counter carries into its upper word within a piece.
    constexpr Dim piece_size = 4096;
    constexpr Dim block = RandomStream::block;
    const Dim first_piece = elements.begin / piece_size;
    parallel_for(execution, workers, ceil_div(elements.end, piece_size) - first_piece, [&](Dim piece, int) {
        const Dim start = (first_piece + piece) * piece_size,
                  end = std::min(start + piece_size, elements.end);
        Arguments call = common;
        for (Dim next = std::max(start, elements.begin), count = 0; next < end; next += count) {
            const Dim skipped = next % block;
            std::byte* const place = data + (next - elements.begin) * element_bytes_;
            call.counter = next / block * RandomStream::counters;
            call.blocks = skipped == 0 ? (end - next) / block : 0;
            call.data = place;
            count = call.blocks > 0 ? call.blocks * block : std::min(block - skipped, end - next);
            if (call.blocks > 0) {
                code_(call);
                continue;
            }
            std::array<std::byte, block * sizeof(float)> padded{};
            std::memcpy(&padded[skipped * element_bytes_], place, count * element_bytes_);
            call.data = padded.data();
            call.blocks = 1;
            code_(call);
            std::memcpy(place, &padded[skipped * element_bytes_], count * element_bytes_);
        }
    });
}

} // namespace plugdnn::jit

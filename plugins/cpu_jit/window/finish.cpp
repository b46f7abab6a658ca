#include "window/finish.hpp"

#include <cfloat>
#include <cmath>

#include "epilogue/apply.hpp"
#include "math/activation.hpp"

namespace plugdnn::jit::window {
namespace {

using Arguments = FoldArguments;

Bundle estimate_reciprocal_sqrt(Bundle x) { return each(approximate_reciprocal_sqrt, std::move(x)); }

// x ^ -0.75, LRN's usual power, for a finite x: the cube of an estimated fourth root, corrected with a short
// series. It takes few registers, since only many vectors at once hide its latency.
Bundle usual_power(const Bundle& x) {
    Bundle root = estimate_reciprocal_sqrt(x * estimate_reciprocal_sqrt(x));
    Bundle cube = root * root * root;
    Bundle error = fnma(std::move(root) * x, cube, 1.f);
    // The estimates of AVX-512 are good enough for one term.
    error = isa().has_fine_estimates() ? std::move(error) * .75f : fma(error, 21.f / 32, .75f) * error;
    return fma(std::move(error), cube, cube);
}

// Turns each sum of squares into its base, and returns base ^ -beta.
std::vector<Vec> normalizing_factors(std::span<Vec> totals, float beta) {
    const bool is_usual = beta == .75f;
    Bundle bases;
    for (Vec& total : totals) {
        total = fma(total, broadcast(argument(&Arguments::alpha)), broadcast(argument(&Arguments::k)));
        if (is_usual) total = min(FLT_MAX, total);
        bases.add(total);
    }
    const bool all_fit = isa().has_many_registers() && free_vectors() >= 2 * bases.size() + 2;
    Bundle powers = !is_usual ? activate(dnnl_eltwise_pow, 1, -beta, std::move(bases))
                    : all_fit ? usual_power(bases)
                              : in_groups(3, std::move(bases), usual_power);
    std::vector<Vec> factors(totals.size());
    for (int part = 0; part < powers.size(); ++part) {
        factors[part] = powers.take(part, powers.size());
        // The largest finite base stands for infinity.
        if (is_usual) factors[part] = keep(totals[part] != FLT_MAX, std::move(factors[part]));
    }
    return factors;
}

Int second_half() { return Int(argument(&Arguments::workspace)) + argument(&Arguments::workspace_half); }

Vec normalized(const FoldTile& tile, const Unit& unit, const Vec& base, const Vec& factor) {
    Vec result = factor * unit.read(argument(&Arguments::input), tile.input);
    if (tile.fold == WindowFold::normalize) return result;
    unit.write(argument(&Arguments::workspace), dnnl_f32, result / base);
    unit.write(second_half(), dnnl_f32, factor);
    return result;
}

Vec normalized_gradient(const FoldTile& tile, const Unit& unit, const Vec& total) {
    Vec through_neighbours = total * broadcast(argument(&Arguments::alpha)) * (-2 * tile.beta);
    through_neighbours *= unit.read(argument(&Arguments::source), tile.source);
    return fma(unit.read(argument(&Arguments::input), tile.input), unit.read(second_half(), dnnl_f32),
               std::move(through_neighbours));
}

void apply_post_ops(const FoldTile& tile, const OutputPlace& place, std::span<Vec> totals) {
    const Int pixel =
        Int(at(place.row, offsetof(Stop, pixel))) + at(place.column, offsetof(Stop, pixel)) + place.output;
    apply_epilogue(tile.epilogue, {totals, int(totals.size()), Tail()},
                   {argument(&Arguments::operands), pixel, place.chunk});
}

// Vectors that are stored together wait for the last of them.
void write(const FoldTile& tile, const Unit& unit, const Int& output, std::span<Vec> totals) {
    Vec& total = totals[unit.number];
    const Address place = unit.place(output, tile.output);
    if (bit_width(tile.output) == 8 && tile.pattern_count > 0 && tile.output_width % (4 * lanes()) == 0) {
        if (unit.number % 4 == 3)
            store_run(tile.output, place - 3 * lanes(), totals.subspan(unit.number - 3, 4));
        return;
    }
    if (tile.input != dnnl_bf16 || tile.output != dnnl_bf16 || isa().bf16 || isa().doubles ||
        !tile.epilogue.empty())
        return unit.write(output, tile.output, total);
    // A maximum of bf16 is exact, and a NaN that was bf16 has no low bits to carry.
    if (!compares_floats(tile)) total = add_s32(add_s32((total >> 16) & bits(1), bits(0x7fff)), total);
    store_bits(2, place, total >> 16, unit.tail);
}

} // namespace

void finish(const FoldTile& tile, const Units& outputs, const OutputPlace& place, const Folded& folded) {
    for (Vec& total : folded.totals) {
        if (sums_integers(tile)) total = to_f32(total);
        if (folded.divisor) total /= folded.divisor;
    }
    if (!tile.epilogue.empty()) apply_post_ops(tile, place, folded.totals);
    const bool takes_power = is_one_of(tile.fold, WindowFold::normalize, WindowFold::normalize_and_keep);
    const std::vector<Vec> factors =
        takes_power ? normalizing_factors(folded.totals, tile.beta) : std::vector<Vec>();
    const Int output = argument(&Arguments::output);
    Int moving = place.offset;
    outputs.for_each(moving, place.output * tile.column_stride, [&](const Unit& unit) {
        Vec& total = folded.totals[unit.number];
        if (takes_power) total = normalized(tile, unit, total, factors[unit.number]);
        if (tile.fold == WindowFold::normalize_backward) total = normalized_gradient(tile, unit, total);
        write(tile, unit, output, folded.totals);
        if (tile.fold == WindowFold::max_with_index) {
            const Int workspace = argument(&Arguments::workspace);
            if (isa().doubles) return unit.write(workspace, tile.workspace, folded.indices[unit.number]);
            store_bits(int(bytes_of(tile.workspace)), unit.place(workspace, tile.workspace),
                       to_s32(folded.indices[unit.number]), unit.tail);
        }
    });
}

} // namespace plugdnn::jit::window

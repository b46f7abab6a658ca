#include "window/finish.hpp"

#include <cfloat>
#include <cmath>

#include "epilogue/apply.hpp"
#include "math/activation.hpp"

namespace plugdnn::jit::window {
namespace {

using Arguments = FoldArguments;

Bundle estimate_reciprocal_sqrt(Bundle x) { return each(approximate_reciprocal_sqrt, std::move(x)); }

// x ^ -0.75, LRN's usual power: the cube of an estimated fourth root, corrected with a short series.
Bundle usual_power(Bundle x) {
    x = min(FLT_MAX, std::move(x));
    Bundle root = estimate_reciprocal_sqrt(x * estimate_reciprocal_sqrt(x));
    Bundle square = root * root;
    const Bundle error = fnma(std::move(x) * square, square, 1.f);
    const Bundle cube = std::move(square) * std::move(root);
    return fma(fma(error, 21.f / 32, .75f) * error, cube, cube);
}

// Turns each sum of squares into its base, and returns base ^ -beta.
std::vector<Vec> normalizing_factors(std::span<Vec> totals, float beta) {
    Bundle bases;
    for (Vec& total : totals) {
        total = fma(total, broadcast(argument(&Arguments::alpha)), broadcast(argument(&Arguments::k)));
        bases.add(total);
    }
    Bundle powers = beta == .75f ? in_groups(4, std::move(bases), usual_power)
                                 : activate(dnnl_eltwise_pow, 1, -beta, std::move(bases));
    std::vector<Vec> factors(totals.size());
    for (int part = 0; part < powers.size(); ++part) {
        factors[part] = powers.take(part, powers.size());
        // The usual power stops at the largest finite base.
        if (beta == .75f) factors[part] = keep(totals[part] != INFINITY, std::move(factors[part]));
    }
    return factors;
}

Int second_half() { return Int(argument(&Arguments::workspace)) + argument(&Arguments::workspace_half); }

Vec normalized(const FoldTile& tile, const Unit& unit, const Vec& base, const Vec& factor) {
    Vec result = factor * unit.read(argument(&Arguments::input), tile.input);
    if (tile.fold == Fold::normalize) return result;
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

} // namespace

void finish(const FoldTile& tile, const Units& outputs, const OutputPlace& place, const Folded& folded) {
    for (Vec& total : folded.totals) {
        if (sums_integers(tile)) total = to_f32(total);
        if (folded.divisor) total /= folded.divisor;
    }
    if (!tile.epilogue.empty()) apply_post_ops(tile, place, folded.totals);
    const bool takes_power = is_one_of(tile.fold, Fold::normalize, Fold::normalize_and_keep);
    const std::vector<Vec> factors =
        takes_power ? normalizing_factors(folded.totals, tile.beta) : std::vector<Vec>();
    const Int output = argument(&Arguments::output);
    Int moving = place.offset;
    outputs.for_each(moving, place.output * tile.column_stride, [&](const Unit& unit) {
        Vec& total = folded.totals[unit.number];
        if (takes_power) total = normalized(tile, unit, total, factors[unit.number]);
        if (tile.fold == Fold::normalize_backward) total = normalized_gradient(tile, unit, total);
        if (tile.input == dnnl_bf16 && tile.output == dnnl_bf16 && tile.epilogue.empty() &&
            is_one_of(tile.fold, Fold::max, Fold::max_with_index) && !target().bf16) {
            store_bits(2, unit.place(output, dnnl_bf16), total >> 16,
                       unit.tail); // a maximum needs no rounding
        } else {
            unit.write(output, tile.output, total);
        }
        if (tile.fold == Fold::max_with_index) {
            const Int workspace = argument(&Arguments::workspace);
            store_bits(int(bytes_of(tile.workspace)), unit.place(workspace, tile.workspace),
                       to_s32(folded.indices[unit.number]), unit.tail);
        }
    });
}

} // namespace plugdnn::jit::window

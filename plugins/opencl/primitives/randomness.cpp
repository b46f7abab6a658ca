#include "primitives/randomness.hpp"

#include <plugdnn/sdk/random.hpp>

namespace plugdnn::opencl {
namespace {

enum Stream { dropout_stream, rounding_stream, stream_count };

// The bits of the two halves of a seed or an offset. An s32 extends its sign.
std::array<Expression, 2> words_of(const Schedule& schedule, int argument) {
    if (!schedule.problem().has(argument)) return {0, 0};
    const auto word = [&](Dim number) { return View{argument, dnnl_f32, number, 0, {{}}}; };
    if (schedule.problem()[argument].type == dnnl_s64) return {word(0), word(1)};
    return {word(0), Expression(op_to_integer, -Expression(op_integer_less, word(0), 0))};
}

Expression random_numbers(const Schedule& schedule, Stream stream, int target) {
    const Tensor positions = row_major(shape_of(schedule.problem()[target]), dnnl_f32);
    return {op_random, float(stream), View::of(scratch_argument, positions)};
}

Expression probability(const Schedule& schedule) {
    const Sizes ones(schedule.problem()[DNNL_ARG_DST].rank, 1);
    return min(max(schedule.operand(DNNL_ARG_ATTR_DROPOUT_PROBABILITY, ones, 0), 0), 1);
}

} // namespace

void schedule_random_streams(Schedule& schedule) {
    if (!schedule.problem().has_feature(features::randomness)) return;
    const View words = schedule.temporary({Dim{4} * stream_count});
    const Expression all_ones(op_to_integer, -1);
    Stores stores;
    for (const auto& pair :
         {words_of(schedule, DNNL_ARG_ATTR_DROPOUT_SEED), words_of(schedule, DNNL_ARG_ATTR_DROPOUT_OFFSET),
          words_of(schedule, DNNL_ARG_ATTR_ROUNDING_SEED), std::array{all_ones, all_ones}})
        for (const Expression& word : pair) stores.push_back({words.at(0, std::ssize(stores)), word});
    map(schedule, stores);
}

Expression kept_by_dropout(const Schedule& schedule) {
    return random_numbers(schedule, dropout_stream, DNNL_ARG_DST) >= probability(schedule);
}

Expression dropout_factor(const Schedule& schedule) {
    const Expression kept_share = 1 - probability(schedule);
    return only_if(kept_share, 1 / kept_share);
}

Expression rounded_for(const Schedule& schedule, int target, const Expression& value) {
    const ProblemView problem = schedule.problem();
    if (!problem.has_feature(plugdnn_feature_stochastic_rounding) ||
        target != rounded_argument(problem.propagation()))
        return value;
    const DataType type = problem[target].type;
    // The step between neighbours is the binade over this. It is never formed, since it may be subnormal.
    const float steps = std::ldexp(1.0F, traits_of(type).fraction_bits);
    const Expression binade = max({op_mask, value, INFINITY}, std::ldexp(1.0F, least_exponent(type)));
    const Expression exact = value / binade * steps, nearest(op_round, exact);
    const Expression below = nearest - (nearest > exact);
    const Expression chosen = below + (exact - below > random_numbers(schedule, rounding_stream, target));
    return where(binade < INFINITY, chosen * (1 / steps) * binade, value);
}

} // namespace plugdnn::opencl

#include "rnn/schedule.hpp"

namespace plugdnn::jit::rnn {
namespace {

constexpr double cycle = 1 / 3.5e9;
constexpr double fork_seconds = .7e-6, team_start_seconds = 1e-6;
// Cores that share no cache take twice this, and neighbours a third.
constexpr double hand_over_seconds = .35e-6, shared_line_seconds = 6e-9;
constexpr Dim largest_slice = 128; // rows, so that the states of a step stay in cache

// Cycles for each line of weights that are read over and over. Turning round at each end, a walk finds a
// cache's worth of them still there.
double cycles_per_line(const Machine& machine, Dim bytes) {
    const auto share_beyond = [&](Dim cache) {
        return std::max(1 - .7 * double(cache) / double(bytes), 0.0);
    };
    return .5 + share_beyond(machine.caches.l1) + 1.5 * share_beyond(machine.caches.l2) +
           4 * share_beyond(machine.caches.l3);
}

} // namespace

bool prefers_amx(DataType type, Dim rows, Dim depth) {
    // Vectors keep up with the cache on a single row of bytes, but not of bf16, which they must convert.
    return rows >= (is_integer(type) ? 2 : 1) && bytes_of(type, depth) >= cache_line;
}

double product_seconds(const Machine& machine, Dim rows, Dim count, DataType type, Dim resident) {
    const int per_lane = is_integer(type) && machine.vnni         ? 4
                         : type == dnnl_bf16 && machine.bf16_dots ? 2
                                                                  : 1;
    const double lines = double(bytes_of(type, count)) / cache_line;
    double arithmetic = double(rows * count) / (2 * machine.lanes * per_lane);
    if (machine.amx) arithmetic = std::min(arithmetic, 1.5 * lines * double(ceil_div(rows, 16)));
    const double reading = lines * cycles_per_line(machine, resident);
    return (std::max(arithmetic, reading) + .2 * std::min(arithmetic, reading)) * cycle;
}

Schedule::Schedule(const Planner& planner, const Machine& machine, const Recurrence& sizes)
    : machine_(machine),
      sizes_(sizes),
      weights_type_(planner.problem()[DNNL_ARG_WEIGHTS_ITER].type),
      backward_(planner.problem().is_backward()),
      projects_(planner.problem().has(DNNL_ARG_WEIGHTS_PROJECTION)) {
    const int threads = planner.threads();
    const Dim fewest_slices = ceil_div(sizes.batch, largest_slice);
    consider(1, 1, fewest_slices, false);
    for (int teams = 1; threads > 1; teams = std::min(teams * 2, threads)) {
        const Dim slices = std::min(round_up(fewest_slices, ceil_div(teams, sizes.directions)), sizes.batch);
        const int largest_team = int(std::min<Dim>(threads / teams, ceil_div(sizes.hidden_channels, 32)));
        for (int size = largest_team; size >= 1; size /= 2) consider(teams * size, size, slices, false);
        if (!backward_ && sizes.layers > 1) consider(threads, 1, slices, true);
        if (teams == threads) break;
    }
    pieces_ = planner.book_scratch(team_size_ > 1 ? workers() * sizeof(Team::Piece) : 0);
    progress_ = planner.book_scratch(
        overlaps_layers_ ? sizes.layers * sizes.directions * slices_ * sizeof(Progress) : 0);
}

double Schedule::step_seconds(Dim rows, int team_size) const {
    const Dim units = round_up(ceil_div(sizes_.hidden_channels, team_size), machine_.lanes);
    const Dim recurrent =
        units * (sizes_.gates * sizes_.state_channels + (projects_ ? sizes_.output_channels : 0));
    const Dim input = backward_ ? 0 : units * sizes_.gates * sizes_.input_channels;
    const Dim input_bytes = bytes_of(weights_type_, input),
              recurrent_bytes = bytes_of(weights_type_, recurrent);
    // A single step reads both kinds of weights in turn.
    const Dim resident = recurrent_bytes + (sizes_.steps == 1 ? input_bytes : 0);
    double seconds =
        product_seconds(machine_, rows, recurrent, weights_type_, resident) +
        product_seconds(machine_, rows * sizes_.steps, input, weights_type_, input_bytes + recurrent_bytes) /
            double(sizes_.steps);

    const bool has_two_stages = projects_ || is_one_of(sizes_.cell, dnnl_vanilla_gru, dnnl_vanilla_augru);
    const int stages = has_two_stages ? 2 : 1;
    constexpr Dim stage_cycles = 200, activation_cycles = 12;
    const Dim activations = rows * sizes_.gates * units / machine_.lanes;
    seconds += double(stages * stage_cycles + activations * activation_cycles) * cycle;
    if (team_size == 1) return seconds;
    const Dim shared = rows * (sizes_.hidden_channels - units) * (backward_ ? sizes_.gates : stages);
    return seconds + stages * hand_over_seconds + double(shared) * 4 / cache_line * shared_line_seconds;
}

void Schedule::consider(int threads, int team_size, Dim slices, bool overlaps_layers) {
    const Dim layers = backward_ ? 1 : sizes_.layers, chains = sizes_.directions * slices;
    const int teams = int(std::min<Dim>(threads / team_size, chains * (overlaps_layers ? layers : 1)));
    if (overlaps_layers && teams <= chains) return;
    auto steps = double(ceil_div(chains, teams) * layers * sizes_.steps);
    if (overlaps_layers) {
        const auto lag = double(Schedule::lag(sizes_.steps));
        steps = double(ceil_div(chains * layers, teams) * sizes_.steps) +
                lag * double(ceil_div(teams, chains) - 1);
    }
    const double seconds = steps * step_seconds(ceil_div(sizes_.batch, slices), team_size) +
                           (teams * team_size > 1 ? fork_seconds : 0) +
                           (team_size > 1 ? team_start_seconds : 0);
    if (seconds >= seconds_) return;
    seconds_ = seconds;
    slices_ = slices;
    teams_ = teams;
    team_size_ = team_size;
    overlaps_layers_ = overlaps_layers;
}

} // namespace plugdnn::jit::rnn

#include "rnn/roster.hpp"

namespace plugdnn::jit::rnn {
namespace {

// In cycles. A hand-over takes twice this between cores that share no cache, and a third between neighbours.
constexpr double crew_start = 3500, hand_over = 1200, shared_line = 20;
constexpr double stage_start = 100, activation = 12; // of a vector
constexpr Dim largest_slice = 128;                   // rows, so that the states of a step stay in cache
constexpr Dim fewest_units = 32;                     // of a crew's member

} // namespace

Roster::Roster(const Planner& planner, const Machine& machine, const Recurrence& sizes, DataType state_type)
    : machine_(machine),
      sizes_(sizes),
      weights_type_(planner.problem()[DNNL_ARG_WEIGHTS_ITER].type),
      backward_(planner.problem().is_backward()),
      projects_(planner.problem().has(DNNL_ARG_WEIGHTS_PROJECTION)) {
    const ProductPrice price(machine, state_type, weights_type_);
    const int threads = machine.cores;
    const Dim fewest_slices = ceil_div(sizes.batch, largest_slice);
    consider(price, 1, 1, fewest_slices, false);
    for (int crews = 1; threads > 1; crews = std::min(crews * 2, threads)) {
        const Dim slices = std::min(round_up(fewest_slices, ceil_div(crews, sizes.directions)), sizes.batch);
        const int largest_crew =
            int(std::min<Dim>(threads / crews, ceil_div(sizes.hidden_channels, fewest_units)));
        for (int size = largest_crew; size >= 1; size /= 2)
            consider(price, crews * size, size, slices, false);
        if (!backward_ && sizes.layers > 1) consider(price, threads, 1, slices, true);
        if (crews == threads) break;
    }
    pieces_ = planner.book_scratch(crew_size_ > 1 ? workers() * sizeof(Crew::Piece) : 0);
    progress_ = planner.book_scratch(
        overlaps_layers_ ? sizes.layers * sizes.directions * slices_ * sizeof(Progress) : 0);
}

double Roster::step_cycles(const ProductPrice& product, Dim rows, int crew_size) const {
    const Dim units = round_up(ceil_div(sizes_.hidden_channels, crew_size), machine_.lanes),
              columns = units * sizes_.gates;
    const Dim inputs = backward_ ? 0 : sizes_.input_channels,
              outputs = projects_ ? sizes_.output_channels : 0;
    const Dim input_bytes = bytes_of(weights_type_, columns * inputs),
              recurrent_bytes = bytes_of(weights_type_, columns * sizes_.state_channels + units * outputs);
    // A single step reads both kinds of weights in turn.
    const Dim resident = recurrent_bytes + (sizes_.steps == 1 ? input_bytes : 0);
    const int stages = projects_ || is_one_of(sizes_.cell, dnnl_vanilla_gru, dnnl_vanilla_augru) ? 2 : 1;
    const double cycles =
        product(rows, sizes_.state_channels, columns, resident) + product(rows, outputs, units, resident) +
        product(rows * sizes_.steps, inputs, columns, input_bytes + recurrent_bytes) / double(sizes_.steps) +
        stages * stage_start + double(rows * columns) / machine_.lanes * activation;
    if (crew_size == 1) return cycles;
    const Dim shared = rows * (sizes_.hidden_channels - units) * (backward_ ? sizes_.gates : stages);
    return cycles + stages * hand_over + double(bytes_of(dnnl_f32, shared)) / cache_line * shared_line;
}

void Roster::consider(const ProductPrice& price, int threads, int crew_size, Dim slices,
                      bool overlaps_layers) {
    const Dim layers = backward_ ? 1 : sizes_.layers, chains = sizes_.directions * slices;
    const int crews = int(std::min<Dim>(threads / crew_size, chains * (overlaps_layers ? layers : 1)));
    if (overlaps_layers && crews <= chains) return;
    auto steps = double(ceil_div(chains, crews) * layers * sizes_.steps);
    if (overlaps_layers) {
        const auto lag = double(Roster::lag(sizes_.steps));
        steps = double(ceil_div(chains * layers, crews) * sizes_.steps) +
                lag * double(ceil_div(crews, chains) - 1);
    }
    const int workers = crews * crew_size;
    const double cycles = parallel_cycles(workers, 0, workers) + (crew_size > 1 ? crew_start : 0) +
                          steps * step_cycles(price, ceil_div(sizes_.batch, slices), crew_size);
    if (cycles >= cycles_) return;
    cycles_ = cycles;
    slices_ = slices;
    crews_ = crews;
    crew_size_ = crew_size;
    overlaps_layers_ = overlaps_layers;
}

} // namespace plugdnn::jit::rnn

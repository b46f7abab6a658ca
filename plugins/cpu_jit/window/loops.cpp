#include "window/loops.hpp"

#include "plan/cycles.hpp"

namespace plugdnn::jit::window {
namespace {

constexpr int usual_planes = 4; // that share each entry of a table
// Whole vectors, and whole runs of most lengths.
constexpr Dim granule_of_columns = 48;

// For a vector of outputs, by whether it picks its lanes; and to list a tap during a call.
constexpr double tap_cycles = .4, picked_tap_cycles = 1, listing_cycles = 40;
// Picks take long to list, which so many rows must repay if they are listed during each call.
constexpr Dim rows_that_repay_picks = 16;

// A partial vector of channels beats picks unless most of it is empty, or must be loaded in pieces.
bool prefers_picks(const Machine& machine, const FoldTile& tile, Dim channels) {
    if (machine.doubles) return false;
    if (machine.has_masks()) return channels <= 4;
    const bool has_words = bit_width(tile.input) == 32 && bit_width(tile.output) == 32;
    return channels < (has_words && !uses_indices(tile.fold) ? 3 : machine.lanes);
}

// How many vectors of outputs a tile has, if their windows share no columns. The other registers hold what
// goes with them. A large window visits many pixels, and long runs of each suit the prefetchers.
int sums_of_tile(Isa isa, WindowFold fold, Dim taps) {
    constexpr int enough_to_hide_latency = 8, small_window = 12;
    if (normalizes(fold)) return isa.registers() / 4;
    if (fold == WindowFold::max_with_index) return isa.has_many_registers() ? 12 : 4;
    return taps <= small_window ? enough_to_hide_latency : isa.has_many_registers() ? 24 : 10;
}

} // namespace

WindowLoops::WindowLoops(const Machine& machine, const FoldTile& tile, const WindowShape& shape,
                         const TapRules& rules, Epilogue epilogue)
    : machine_(machine), tile_(tile), shape_(shape), epilogue_(std::move(epilogue)) {
    tile_.epilogue = epilogue_.steps();
    work_on_words();
    tile_.picks = prefers_picks(machine_, tile_, shape_.channels);
    lay_tracks(rules);
    estimate();
}

void WindowLoops::lay_tracks(const TapRules& rules) {
    const bool has_indices = uses_indices(tile_.fold);
    TapRule rows = joined(rules[0], rules[1], has_indices), columns = rules[2];
    // Rows that leave much of their vectors empty become one, if that adds no taps to a lane.
    constexpr Dim largest_joined_plane = 2048;
    const Dim row = columns.outputs * shape_.channels;
    if (tile_.picks && rows.outputs > 1 && rows.most_taps == 1 && row < 2 * machine_.lanes &&
        row % machine_.lanes != 0 && row * rows.outputs <= largest_joined_plane) {
        columns = joined(rows, columns, has_indices);
        rows = window_taps({}, {has_indices ? TapValue::Kind::index : TapValue::Kind::one});
    }
    rows_ = Track(std::move(rows), 1);
    columns_ = Track(columns, std::lcm(granule_of_columns, std::max<Dim>(shape_.blocks.size, 1)));
    if (columns_.is_kept() || shape_.blocks.size) return;
    tile_.picks &= shape_.planes * rows_.rule().outputs * shape_.channels >= rows_that_repay_picks &&
                   columns.most_taps <= granule_of_columns * machine_.lanes;
    if (!tile_.picks) columns_ = Track(std::move(columns), 1);
}

void WindowLoops::estimate() {
    const TapRule &rows = rows_.rule(), &columns = columns_.rule();
    const auto lines = double(shape_.images * shape_.planes * shape_.channels);
    const double outputs = lines * double(rows.outputs * columns.outputs);
    const double bytes = lines * double(bytes_of(tile_.input, rows.inputs * columns.inputs)) +
                         outputs * double(bytes_of(tile_.output));
    cycles_ = bytes / machine_.speeds.streaming.own_cache +
              outputs / machine_.lanes * shape_.taps * (tile_.picks ? picked_tap_cycles : tap_cycles);
    for (const Track* track : {&rows_, &columns_})
        if (!track->is_kept())
            cycles_ += double(track->rule().outputs * track->rule().most_taps) * listing_cycles;
    workers_ = workers_worth(machine_, cycles_, Sharing::borders);
}

// Copies and maxima of integers need no conversion. So they are exact, and a lane can hold several channels.
void WindowLoops::work_on_words() {
    if (tile_.input != tile_.output || !epilogue_.empty() || machine_.doubles) return;
    const bool compares_integers = tile_.fold == WindowFold::max && is_integer(tile_.input);
    const Dim per_word = 32 / bit_width(tile_.input);
    if ((!compares_integers && tile_.fold != WindowFold::copy) || shape_.channels % per_word != 0) return;
    if (compares_integers) {
        tile_.fold = WindowFold::max_of_integers;
        tile_.integer_type = tile_.input;
    }
    tile_.input = tile_.output = dnnl_f32;
    for (Dim* size : {&shape_.channels, &shape_.input_plane_stride, &shape_.output_plane_stride})
        *size /= per_word;
}

void WindowLoops::set_planes(int most) {
    tile_.planes = epilogue_.empty() ? int(even_block_size(shape_.planes, most)) : 1;
    plane_tiles_ = ceil_div(shape_.planes, tile_.planes);
}

// For vectors along the row.
void WindowLoops::choose_fetches(const TapList& columns, Dim row_taps) {
    const Dim lanes = machine_.lanes, input_columns = columns.inputs(),
              output_columns = columns_.rule().outputs;
    const auto width = [&](Dim count, Dim most) {
        return int(shape_.blocks.size ? lanes : std::min(count * shape_.channels, most));
    };
    // AVX-512 picks from two vectors as fast as from one. AVX2 does better to fetch each tap of a row in
    // place.
    tile_.input_width =
        width(input_columns,
              machine_.permutes_two_vectors() && input_columns >= output_columns ? 2 * lanes : lanes);
    tile_.output_width = width(output_columns, lanes);
    tile_.has_whole_fetches = !machine_.permutes_two_vectors() && row_taps == 1 &&
                              input_columns == output_columns && input_columns >= 2 * lanes &&
                              !shape_.blocks.size && !uses_indices(tile_.fold);
    // LRN's power needs many vectors at once, and indices need registers of their own.
    const bool is_roomy = machine_.has_many_registers();
    set_planes(is_roomy && normalizes(tile_.fold)      ? 2 * usual_planes
               : !is_roomy && uses_indices(tile_.fold) ? usual_planes / 2
                                                       : usual_planes);
}

// Returns how many vectors a tile then has of a pixel.
int WindowLoops::set_width(int most_vectors) {
    const Dim all = ceil_div(shape_.channels, machine_.lanes);
    int vectors = int(even_block_size(all, most_vectors));
    // Chunks that overlap would read what they have already written.
    while (epilogue_.reads_destination() && all % vectors != 0) --vectors;
    tile_.input_width = tile_.output_width = int(std::min<Dim>(vectors * machine_.lanes, shape_.channels));
    tile_.has_chunks = tile_.output_width < shape_.channels;
    return vectors;
}

// Lists the longest runs of at least this length that read at most so many columns.
std::optional<StopTable> WindowLoops::try_runs(const TapList& columns, int shortest, int most_columns) {
    tile_.column_stride = shape_.channels;
    // A short job gains less from runs made to measure than from code that other shapes have generated.
    constexpr double short_job_cycles = 16000;
    const bool is_short = cycles_ < short_job_cycles;
    constexpr int common_run = 4;
    const Dim outputs = columns.outputs();
    for (int length = is_short ? common_run : RunPattern::most_outputs; length >= shortest; --length) {
        if (!is_short || outputs < 2 * length) length = int(even_block_size(outputs, length));
        if (!columns_.admits_runs(length)) continue;
        const bool wastes_little =
            is_short || round_up(outputs, length) - outputs <= outputs / RunPattern::most_outputs;
        const bool may_overlap = wastes_little && !epilogue_.reads_destination();
        if (auto runs = StopTable::of_runs(columns, length, most_columns, may_overlap, tile_)) return runs;
    }
    tile_.column_stride = 0;
    return std::nullopt;
}

// Long runs share more of their columns, and wide ones spread far-apart pixels over the sets of the cache.
std::optional<StopTable> WindowLoops::choose_runs(const TapList& columns) {
    // Where windows share nothing, runs still spread the work on the tables over more than a narrow pixel.
    const bool windows_overlap = columns.tap_count() > columns.inputs();
    const bool is_narrow = shape_.channels <= 2 * machine_.lanes && tile_.fold != WindowFold::weighted_sum;
    if (uses_indices(tile_.fold) || columns.outputs() == 1 || !(windows_overlap || is_narrow))
        return std::nullopt;
    // The registers that finishing takes, and that each vector of an output does.
    const int spare = normalizes(tile_.fold) || !epilogue_.empty() ? 6
                      : tile_.fold == WindowFold::average          ? 5
                                                                   : 4;
    const int for_output = normalizes(tile_.fold) ? 2 : 1;
    constexpr Dim far_pixels = 1024; // bytes
    set_planes(1);
    const auto try_width = [&](int most_vectors, Dim shortest) {
        const int vectors = set_width(most_vectors);
        return try_runs(columns, int(std::min(shortest, columns.outputs())),
                        (machine_.registers() - spare) / vectors - for_output);
    };
    const bool is_far_apart = bytes_of(tile_.input, shape_.channels) >= far_pixels;
    const bool shares_little = columns.tap_count() < 2 * columns.inputs();
    auto runs = is_far_apart ? try_width(4, 4) : std::nullopt;
    if (!runs) runs = try_width(2, is_far_apart && shares_little ? 2 : 4);
    if (!runs && !(is_far_apart && shares_little)) runs = try_width(1, 2);
    return runs;
}

// For vectors along the channels, without runs.
void WindowLoops::choose_vectors(Dim taps) {
    const int units = sums_of_tile(machine_, tile_.fold, taps);
    const int vectors = set_width(tile_.fold == WindowFold::routed_sum ? usual_planes : units);
    set_planes(std::max(std::min(units, usual_planes) / vectors, 1));
}

void WindowLoops::choose_grid() {
    grid_ = {{GridAxis{shape_.images * plane_tiles_}, {rows_.length()}, {columns_.length()}, {chunks()}}};
    const Dim pieces = pieces_for_balance(cycles_, workers_);
    // Each piece lists its own share of a track that is not kept, so that is cut first.
    if (!columns_.is_kept() || !rows_.is_kept())
        grid_.axes[columns_.is_kept() ? row_axis : column_axis].parts = pieces;
    grid_ = grid_.cut_in_order(pieces);
}

StopTable WindowLoops::list_rows(const TapList& rows) const {
    return StopTable::of_taps(rows, {columns_.rule().inputs, columns_.rule().outputs, shape_.channels},
                              takes_last_tap_first(tile_.fold));
}

StopTable WindowLoops::list_columns(const TapList& columns) const {
    return tile_.picks
               ? StopTable::of_fetches(columns, shape_.channels, shape_.blocks, machine_.lanes, tile_)
               : StopTable::of_taps(columns, {1, 1, shape_.channels}, takes_last_tap_first(tile_.fold));
}

void WindowLoops::prepare() {
    const Dim channels = shape_.channels;
    if ((channels <= machine_.narrowed().lanes && !tile_.picks) || shape_.blocks.size % machine_.lanes != 0)
        machine_ = machine_.narrowed();
    const TapList rows = rows_.taps(), columns = columns_.taps();
    const Dim row_taps = rows_.is_kept() ? rows.most_taps() : rows_.rule().most_taps;
    if (tile_.picks) choose_fetches(columns, row_taps);
    auto runs = tile_.picks ? std::nullopt : choose_runs(columns);
    if (!tile_.picks && !runs) choose_vectors(row_taps * columns.most_taps());
    rows_.keep(list_rows(rows), [&](Dim row) { return row * columns_.rule().outputs * channels; });
    columns_.keep(runs ? std::move(*runs) : list_columns(columns),
                  [&](Dim column) { return shape_.blocks.offset_of(column * channels); });
    choose_grid();
    code_ = {machine_, tile_, tile_.pattern_count > 0 ? generate_runs : generate_fold};
}

void WindowLoops::operator()(const Execution& execution, const FoldArguments& arguments) const {
    // Only a track that is not kept does.
    for_pieces_that_allocate(execution, workers_, grid_.pieces(),
                             [&](Dim piece) { run_box(execution, arguments, grid_.box(piece)); });
}

void WindowLoops::run_box(const Execution& execution, const FoldArguments& whole, const Box& box) const {
    StopTable listed_rows, listed_columns;
    for (Range columns = box[column_axis]; columns.size() > 0;) {
        const Stretch across = columns_.first_of(columns, listed_columns,
                                                 [this](const TapList& taps) { return list_columns(taps); });
        for (Range rows = box[row_axis]; rows.size() > 0;) {
            const Stretch down =
                rows_.first_of(rows, listed_rows, [this](const TapList& taps) { return list_rows(taps); });
            run_planes(execution, whole, box, down, across);
            rows.begin = down.end;
        }
        columns.begin = across.end;
    }
}

void WindowLoops::run_planes(const Execution& execution, const FoldArguments& whole, const Box& box,
                             const Stretch& rows, const Stretch& columns) const {
    FoldArguments arguments = whole;
    arguments.columns = columns.stops.data();
    arguments.columns_end = arguments.columns + columns.stops.size();
    arguments.rows = rows.stops.data();
    arguments.rows_end = arguments.rows + rows.stops.size();
    arguments.input_plane_stride = shape_.input_plane_stride;
    arguments.output_plane_stride = shape_.output_plane_stride;
    const Dim first_pixel = rows.output_shift * columns_.rule().outputs + columns.output_shift;
    const Dim output_shift = shape_.blocks.offset_of(first_pixel * shape_.channels);
    const Dim input_shift = shape_.blocks.offset_of(
        (rows.input_shift * columns_.rule().inputs + columns.input_shift) * shape_.channels);
    const Dim width = tile_.has_chunks ? tile_.output_width : shape_.channels;
    const auto chunk_start = [&](Dim chunk) { return std::min(chunk * width, shape_.channels - width); };
    const Dim first_channel = chunk_start(box[chunk_axis].begin);
    arguments.last_chunk = chunk_start(box[chunk_axis].end - 1) - first_channel;

    const Dim input_size = bytes_of(tile_.input), source_size = bytes_of(tile_.source);
    const Dim output_size = bytes_of(tile_.output), workspace_size = bytes_of(tile_.workspace);
    EpilogueOperands operands;
    arguments.operands = &operands;
    Dim start = box[plane_axis].begin / plane_tiles_ * shape_.image_stride + first_channel;
    for (Dim left = box[plane_axis].size(), tile = box[plane_axis].begin % plane_tiles_; left > 0; --left) {
        // The last tile of planes overlaps the one before it.
        const Dim plane = std::min(tile * tile_.planes, shape_.planes - tile_.planes);
        const Dim input = start + plane * shape_.input_plane_stride + input_shift,
                  output = start + plane * shape_.output_plane_stride + output_shift;
        arguments.input = whole.input + input * input_size;
        arguments.source = whole.source + input * source_size;
        arguments.output = whole.output + output * output_size;
        arguments.workspace =
            whole.workspace + (tile_.fold == WindowFold::routed_sum ? input : output) * workspace_size;
        if (!epilogue_.empty()) {
            const Tensor& result = execution.problem()[DNNL_ARG_DST];
            const Dim channel = plane * shape_.channels + first_channel;
            Index origin = first_pixel > 0 ? unravel(first_pixel, shape_of(result)) : Index{};
            origin[0] = channel / result.dims[1];
            origin[1] = channel % result.dims[1];
            operands = epilogue_.locate(execution, origin);
        }
        code_(arguments);
        if (++tile < plane_tiles_) continue;
        tile = 0;
        start += shape_.image_stride;
    }
}

} // namespace plugdnn::jit::window

#include "window/sweep.hpp"

#include <cfloat>
#include <climits>
#include <utility>

#include "plan/turning.hpp"

namespace plugdnn::jit::window {
namespace {

constexpr Dim small_window = 12; // in taps
constexpr int usual_planes = 4;  // of a tile; only LRN takes more

// The size of the parts when `count` is cut evenly into as few as hold at most `most` each.
int even_size(Dim count, Dim most) { return int(ceil_div(count, ceil_div(count, most))); }

} // namespace

Sweep::Sweep(const Machine& machine, const FoldTile& tile, const SweepShape& shape, Epilogue epilogue,
             int threads)
    : machine_(machine), tile_(tile), shape_(shape), epilogue_(std::move(epilogue)) {
    tile_.epilogue = epilogue_.steps();
    work_on_words();
    // A partial vector of channels beats picks unless most of it is empty, or AVX2 must load it in pieces.
    const bool has_words = bit_width(tile_.input) == 32 && bit_width(tile_.output) == 32;
    tile_.picks = shape_.channels < (machine_.has_masks()                     ? 5
                                     : has_words && !uses_indices(tile_.fold) ? 3
                                                                              : 8);

    constexpr double bytes_per_second = 120e9;
    const double seconds_per_tap = tile_.picks ? .25e-9 : .1e-9;
    const auto elements = [&](const SweepShape::Side& side) {
        return double(shape_.images * shape_.planes * shape_.channels * side.rows * side.columns);
    };
    bytes_ = Dim(elements(shape_.input) * double(bytes_of(tile_.input)) +
                 elements(shape_.output) * double(bytes_of(tile_.output)));
    seconds_ = double(bytes_) / bytes_per_second +
               elements(shape_.output) / machine_.lanes * shape_.taps * seconds_per_tap;
    // Neighbours contend for the rows between them, so a share must be longer than usual to pay.
    workers_ = workers_for(0.6 * seconds_, threads);
}

// Copies and maxima of bytes need no conversion, so a lane can hold several channels.
void Sweep::work_on_words() {
    if (tile_.input != tile_.output || !epilogue_.empty()) return;
    const bool compares_bytes = tile_.fold == Fold::max && bit_width(tile_.input) == 8;
    const Dim per_word = 32 / bit_width(tile_.input);
    if ((!compares_bytes && tile_.fold != Fold::copy) || shape_.channels % per_word != 0) return;
    if (compares_bytes) {
        tile_.fold = Fold::max_of_bytes;
        tile_.byte_type = tile_.input;
    }
    tile_.input = tile_.output = dnnl_f32;
    for (Dim* size : {&shape_.channels, &shape_.input.plane_stride, &shape_.output.plane_stride})
        *size /= per_word;
}

void Sweep::set_planes(int most) {
    tile_.planes = epilogue_.empty() ? even_size(shape_.planes, most) : 1;
    plane_tiles_ = ceil_div(shape_.planes, tile_.planes);
}

// For vectors along the row.
void Sweep::choose_fetches(const TapList& columns, Dim row_taps) {
    const Dim lanes = machine_.lanes, input_columns = shape_.input.columns,
              output_columns = shape_.output.columns;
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
    set_planes(machine_.has_many_registers() ? (normalizes(tile_.fold) ? 8 : usual_planes)
               : uses_indices(tile_.fold)    ? 2
                                             : usual_planes);
    if (row_taps <= small_window) tile_.row_taps = int(row_taps);
    columns_.list_fetches(columns, shape_.channels, shape_.blocks, machine_.lanes, tile_);
}

// Returns how many vectors a tile then has of a pixel.
int Sweep::set_width(int most_vectors) {
    const Dim all = ceil_div(shape_.channels, machine_.lanes);
    int vectors = even_size(all, most_vectors);
    // Chunks that overlap would read what they have already written.
    while (epilogue_.reads_destination() && all % vectors != 0) --vectors;
    tile_.input_width = tile_.output_width = int(std::min<Dim>(vectors * machine_.lanes, shape_.channels));
    tile_.has_chunks = tile_.output_width < shape_.channels;
    tile_.pairs = can_pair() && tile_.output_width % (2 * machine_.lanes) == 0;
    return vectors;
}

// Lists the longest runs of these lengths that read at most so many columns.
bool Sweep::try_runs(const TapList& columns, int longest, int shortest, int most_columns) {
    tile_.column_stride = shape_.channels;
    // A short job gains less from runs made to measure than from code that other shapes have generated.
    const bool is_short = seconds_ < 4e-6;
    const Dim outputs = columns.outputs();
    for (int length = std::min(longest, is_short ? 4 : RunPattern::most_outputs); length >= shortest;
         --length) {
        if (!is_short || outputs < 2 * length) length = even_size(outputs, length);
        const bool wastes_little = is_short || 12 * round_up(outputs, length) <= 13 * outputs;
        const bool may_overlap = wastes_little && !epilogue_.reads_destination();
        if (columns_.list_runs(columns, length, most_columns, may_overlap, tile_)) return true;
    }
    tile_.column_stride = 0;
    return false;
}

// Long runs share more of their columns, and wide ones spread far-apart pixels over the sets of the cache.
bool Sweep::try_shared_columns(const TapList& columns) {
    constexpr Dim long_stride = 1024;
    const int spare = normalizes(tile_.fold) || !epilogue_.empty() ? 6 : tile_.fold == Fold::average ? 5 : 4;
    const int for_output = normalizes(tile_.fold) ? 2 : 1;
    set_planes(1);
    const auto try_width = [&](int most_vectors, Dim shortest) {
        const int vectors = set_width(most_vectors);
        return try_runs(columns, INT_MAX, int(std::min(shortest, columns.outputs())),
                        (machine_.registers() - spare) / vectors - for_output);
    };
    const bool is_far_apart = bytes_of(tile_.input, shape_.channels) >= long_stride;
    const bool shares_little = columns.tap_count() < 2 * columns.inputs();
    if (is_far_apart && try_width(4, 4)) return true;
    if (try_width(2, (is_far_apart && shares_little) || can_pair() ? 2 : 4)) return true;
    return !(is_far_apart && shares_little) && try_width(1, 2);
}

// Without bf16 instructions, that spares all shuffles. Nothing else may depend on the order of the lanes.
bool Sweep::can_pair() const {
    return tile_.input == dnnl_bf16 && tile_.output == dnnl_bf16 && !machine_.bf16 && epilogue_.empty() &&
           !uses_indices(tile_.fold) && !normalizes(tile_.fold);
}

// For vectors along the channels.
void Sweep::choose_vectors(const TapList& columns, Dim row_taps) {
    const bool windows_overlap = columns.tap_count() > columns.inputs() && columns.outputs() > 1;
    tile_.folds_rows_first = windows_overlap && !uses_indices(tile_.fold) && try_shared_columns(columns);
    if (tile_.folds_rows_first) return;

    // A large window visits many pixels, and long runs of each suit the prefetchers.
    int units = row_taps * columns.most_taps() <= small_window ? 8 : machine_.has_many_registers() ? 24 : 10;
    if (tile_.fold == Fold::max_with_index) units = machine_.has_many_registers() ? 12 : 4;
    if (normalizes(tile_.fold)) units = machine_.registers() / 4;
    const int vectors = set_width(tile_.fold == Fold::routed_sum ? 4 : units);
    const int planes = std::max(std::min(units, usual_planes) / vectors, 1);
    // Planes share the work on a tap's index.
    set_planes(tile_.fold == Fold::max_with_index ? planes : 1);
    if (try_runs(columns, units / vectors / tile_.planes, 1, RunPattern::most_columns)) return;
    set_planes(planes);
    columns_.list_taps(columns, shape_.channels, shape_.channels, takes_last_tap_first(tile_.fold));
}

// Cuts the outermost axes that divide evenly enough. A short job has one part for each worker, so that the
// same core gets the same data in every call.
void Sweep::choose_parts() {
    constexpr double shortest_spare_part = 100e-6;
    if (workers_ == 1) return;
    Dim left = workers_ * Dim(std::clamp(seconds() / shortest_spare_part, 1.0, 8.0));
    struct Axis {
        Dim& parts;
        Dim count;
    };
    std::array axes{Axis{parts_.planes, shape_.images * plane_tiles_},
                    Axis{parts_.rows, Dim(rows_.stops().size())},
                    Axis{parts_.columns, Dim(columns_.stops().size())}, Axis{parts_.strips, chunks()}};
    for (const Axis& axis : axes) {
        const bool is_even = 20 * axis.count >= 17 * round_up(axis.count, left);
        axis.parts = is_even ? std::min(left, axis.count) : std::gcd(axis.count, left);
        left /= axis.parts;
    }
    const Axis& longest = *std::max_element(axes.begin(), axes.end(), [](const Axis& a, const Axis& b) {
        return a.count / a.parts < b.count / b.parts;
    });
    longest.parts = std::min(longest.parts * left, longest.count);
}

// Rows that leave much of their vectors empty become one, if that adds no taps to a lane.
bool Sweep::joins_rows(const TapList& rows) const {
    constexpr Dim largest_plane = 2048;
    const Dim row = shape_.output.columns * shape_.channels;
    return tile_.picks && rows.outputs() > 1 && rows.most_taps() == 1 && row < 2 * machine_.lanes &&
           row % machine_.lanes != 0 && row * rows.outputs() <= largest_plane;
}

void Sweep::prepare(const TapList& depth, const TapList& height, const TapList& width) {
    const bool has_indices = uses_indices(tile_.fold);
    const TapList rows = joined(depth, height, has_indices);
    if (!joins_rows(rows)) return prepare(rows, width);
    for (SweepShape::Side* side : {&shape_.input, &shape_.output})
        side->columns *= std::exchange(side->rows, 1);
    prepare(window_taps({}, [&](Dim, Dim) { return has_indices ? 0 : 1; }), joined(rows, width, has_indices));
}

void Sweep::prepare(const TapList& rows, const TapList& columns) {
    const Dim channels = shape_.channels;
    rows_.list_taps(rows, columns.inputs() * channels, columns.outputs() * channels,
                    takes_last_tap_first(tile_.fold));
    if ((channels <= 8 && !tile_.picks) || shape_.blocks.size % 16 != 0) machine_ = machine_.narrowed();
    tile_.picks ? choose_fetches(columns, rows.most_taps()) : choose_vectors(columns, rows.most_taps());
    if (is_one_of(tile_.fold, Fold::max, Fold::max_with_index) && tile_.output == dnnl_f32) {
        for (Dim row = 0; row < rows.outputs(); ++row)
            for (Dim column = 0; column < columns.outputs(); ++column)
                if (rows[row].empty() || columns[column].empty())
                    empty_windows_.push_back((row * columns.outputs() + column) * channels);
    }
    rows_.number_pixels(channels);
    columns_.number_pixels(channels);
    choose_parts();
    code_ = {machine_, tile_, tile_.pattern_count > 0 ? generate_runs : generate_fold};
}

void Sweep::operator()(const Execution& execution, const FoldArguments& arguments) const {
    const Turn turn(machine_, bytes_, workers_, parts_.count());
    parallel_for(execution, workers_, parts_.count(), [&](Dim claim, int) {
        Box box = box_of(turn.backwards() ? mirrored(claim, parts_.count(), workers_) : claim);
        Range* outer = &box.planes;
        for (Range* inner : {&box.rows, &box.columns})
            if (outer->size() < std::min(turn.stretches(), inner->size())) outer = inner;
        turn.for_each_stretch(*outer, 1, [&](Range stretch) {
            *outer = stretch;
            run_box(execution, arguments, box);
        });
    });
    if (!empty_windows_.empty()) mark_empty_windows(reinterpret_cast<float*>(arguments.output));
}

Sweep::Box Sweep::box_of(Dim part) const {
    const auto share = [&](Dim count, Dim parts) {
        const Range range = even_share(count, parts, part % parts);
        part /= parts;
        return range;
    };
    return {.chunks = share(chunks(), parts_.strips),
            .columns = share(std::ssize(columns_.stops()), parts_.columns),
            .rows = share(std::ssize(rows_.stops()), parts_.rows),
            .planes = share(shape_.images * plane_tiles_, parts_.planes)};
}

void Sweep::run_box(const Execution& execution, const FoldArguments& whole, const Box& box) const {
    FoldArguments arguments = whole;
    arguments.columns = columns_.stops().data() + box.columns.begin;
    arguments.columns_end = arguments.columns + box.columns.size();
    arguments.rows = rows_.stops().data() + box.rows.begin;
    arguments.rows_end = arguments.rows + box.rows.size();
    arguments.input_plane_stride = shape_.input.plane_stride;
    arguments.output_plane_stride = shape_.output.plane_stride;
    const Dim width = tile_.has_chunks ? tile_.output_width : shape_.channels;
    const auto chunk_start = [&](Dim chunk) { return std::min(chunk * width, shape_.channels - width); };
    const Dim first_channel = chunk_start(box.chunks.begin);
    arguments.last_chunk = chunk_start(box.chunks.end - 1) - first_channel;

    const Dim input_size = bytes_of(tile_.input), source_size = bytes_of(tile_.source);
    const Dim output_size = bytes_of(tile_.output), workspace_size = bytes_of(tile_.workspace);
    EpilogueOperands operands;
    arguments.operands = &operands;
    Dim start = box.planes.begin / plane_tiles_ * shape_.image_stride + first_channel;
    for (Dim left = box.planes.size(), tile = box.planes.begin % plane_tiles_; left > 0; --left) {
        // The last tile of planes overlaps the one before it.
        const Dim plane = std::min(tile * tile_.planes, shape_.planes - tile_.planes);
        const Dim input = start + plane * shape_.input.plane_stride,
                  output = start + plane * shape_.output.plane_stride;
        arguments.input = whole.input + input * input_size;
        arguments.source = whole.source + input * source_size;
        arguments.output = whole.output + output * output_size;
        arguments.workspace =
            whole.workspace + (tile_.fold == Fold::routed_sum ? input : output) * workspace_size;
        if (!epilogue_.empty()) {
            const Dim channel = plane * shape_.channels + first_channel;
            const Dim channels = execution.problem()[DNNL_ARG_DST].dims[1];
            operands = epilogue_.locate(execution, {channel / channels, channel % channels});
        }
        code_(arguments);
        if (++tile < plane_tiles_) continue;
        tile = 0;
        start += shape_.image_stride;
    }
}

// The maximum of padding alone is the lowest finite number, where the code leaves minus infinity.
void Sweep::mark_empty_windows(float* output) const {
    for (Dim plane = 0; plane < shape_.planes; ++plane)
        for (const Dim offset : empty_windows_)
            std::fill_n(output + plane * shape_.output.plane_stride + offset, shape_.channels, -FLT_MAX);
}

} // namespace plugdnn::jit::window

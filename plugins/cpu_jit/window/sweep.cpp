#include "window/sweep.hpp"

#include <cfloat>

namespace plugdnn::jit::window {
namespace {

// The size of the parts when `count` is cut evenly into as few as hold at most `most` each.
int even_size(Dim count, Dim most) { return int(ceil_div(count, ceil_div(count, most))); }

} // namespace

Sweep::Sweep(Target target, const FoldTile& tile, const SweepShape& shape, int threads)
    : target_(target), tile_(tile), shape_(shape) {
    work_on_words();

    constexpr double bytes_per_second = 60e9, seconds_per_tap = .3e-9;
    const auto elements = [&](const SweepShape::Side& side) {
        return double(shape_.images * shape_.planes * shape_.channels * side.rows * side.columns);
    };
    const double bytes = elements(shape_.input) * double(bytes_of(tile_.input)) +
                         elements(shape_.output) * double(bytes_of(tile_.output));
    seconds_ =
        bytes / bytes_per_second + elements(shape_.output) / target_.lanes * shape_.taps * seconds_per_tap;
    workers_ = workers_for(seconds_, threads);
}

// Copies and maxima of bytes need no conversion, so a lane can hold several channels.
void Sweep::work_on_words() {
    if (tile_.input != tile_.output) return;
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

void Sweep::choose_tile(const TapList& rows, const TapList& columns) {
    tile_.picks = shape_.channels < 8;
    if (shape_.channels == 8 || shape_.blocks.size % 16 != 0) target_ = target_.narrowed();
    const Dim row_taps = rows.most_taps(), column_taps = tile_.picks ? 1 : columns.most_taps();
    const bool is_small = row_taps * column_taps <= 12;
    const int most_planes = tile_.picks ? choose_fetches(row_taps) : choose_vectors(columns, is_small);
    tile_.planes = even_size(shape_.planes, most_planes);
    plane_tiles_ = ceil_div(shape_.planes, tile_.planes);
    if (!is_small || tile_.held_columns) return;
    tile_.row_taps = int(row_taps);
    tile_.column_taps = tile_.picks ? 0 : int(column_taps);
}

// For vectors along the row. Returns how many planes a tile may have.
int Sweep::choose_fetches(Dim row_taps) {
    const Dim lanes = target_.lanes, input_columns = shape_.input.columns,
              output_columns = shape_.output.columns;
    const auto width = [&](Dim columns, Dim most) {
        return int(shape_.blocks.size ? lanes : std::min(columns * shape_.channels, most));
    };
    // AVX-512 picks from two vectors as fast as from one. AVX2 does better to fetch each tap of a row in
    // place.
    tile_.input_width =
        width(input_columns, target_.avx512() && input_columns >= output_columns ? 2 * lanes : lanes);
    tile_.output_width = width(output_columns, lanes);
    tile_.has_whole_fetches = !target_.avx512() && row_taps == 1 && input_columns == output_columns &&
                              input_columns >= 2 * lanes && !shape_.blocks.size && !uses_indices(tile_.fold);
    if (target_.avx512()) return normalizes(tile_.fold) ? 8 : 4;
    return uses_indices(tile_.fold) ? 2 : 4;
}

// The same for vectors along the channels.
int Sweep::choose_vectors(const TapList& columns, bool is_small_window) {
    const int registers = target_.registers();
    // A large window visits many pixels, and long runs of each suit the prefetchers.
    Dim units = is_small_window ? 8 : target_.avx512() ? 24 : 10;
    if (uses_indices(tile_.fold) || normalizes(tile_.fold)) units = registers / 4;

    // Holding columns pays where each serves two outputs or more, unless that leaves the tile too narrow.
    const Dim reach = columns.reach();
    const Dim sliding_units =
        normalizes(tile_.fold) ? (registers - 6) / (reach + 2) : (registers - 4) / (reach + 1);
    if (!uses_indices(tile_.fold) && reach > 1 && columns.tap_count() >= 2 * columns.inputs() &&
        sliding_units >= (reach > 7 ? 1 : 2)) {
        tile_.held_columns = int(reach);
        units = std::min<Dim>(sliding_units, 8);
    }

    const int vectors = even_size(ceil_div(shape_.channels, target_.lanes), units);
    tile_.input_width = tile_.output_width = int(std::min<Dim>(vectors * target_.lanes, shape_.channels));
    tile_.has_chunks = tile_.output_width < shape_.channels;
    return int(std::max<Dim>(std::min<Dim>(units, 4) / vectors, 1));
}

// Cuts the outermost axes that divide evenly. A short job has one part for each worker, so that the same core
// gets the same data in every call.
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
                    Axis{parts_.strips, tile_.has_chunks ? ceil_div(shape_.channels, tile_.output_width) : 1},
                    Axis{parts_.columns, Dim(columns_.stops().size())}};
    for (const Axis& axis : axes) {
        axis.parts = axis.count >= 12 * left ? left : std::gcd(axis.count, left);
        left /= axis.parts;
    }
    const Axis& longest = *std::max_element(axes.begin(), axes.end(), [](const Axis& a, const Axis& b) {
        return a.count / a.parts < b.count / b.parts;
    });
    longest.parts = std::min(longest.parts * left, longest.count);
}

void Sweep::prepare(const TapList& depth, const TapList& height, const TapList& columns) {
    const TapList rows = joined(depth, height, uses_indices(tile_.fold));
    choose_tile(rows, columns);
    const bool last_tap_first = takes_last_tap_first(tile_.fold);
    const Dim channels = shape_.channels;
    rows_.list_taps(rows, columns.inputs() * channels, columns.outputs() * channels, last_tap_first);
    if (tile_.picks) {
        columns_.list_fetches(columns, channels, shape_.blocks, target_.lanes, tile_);
    } else if (tile_.held_columns) {
        columns_.list_held_columns(columns, channels, tile_.held_columns);
    } else {
        columns_.list_taps(columns, channels, channels, last_tap_first);
    }
    if (is_one_of(tile_.fold, Fold::max, Fold::max_with_index) && tile_.output == dnnl_f32) {
        for (Dim row = 0; row < rows.outputs(); ++row)
            for (Dim column = 0; column < columns.outputs(); ++column)
                if (rows[row].empty() || columns[column].empty())
                    empty_windows_.push_back((row * columns.outputs() + column) * channels);
    }
    choose_parts();
    code_ = {target_, tile_, generate_fold};
}

void Sweep::operator()(const Execution& execution, const FoldArguments& arguments) const {
    parallel_for(execution, workers_, parts_.count(), [&](Dim part, int) { run_part(arguments, part); });
    if (!empty_windows_.empty()) mark_empty_windows(reinterpret_cast<float*>(arguments.output));
}

void Sweep::run_part(const FoldArguments& whole, Dim part) const {
    FoldArguments arguments = whole;
    const auto share = [&](Dim count, Dim parts) {
        const Range range = even_share(count, parts, part % parts);
        part /= parts;
        return range;
    };
    const auto share_stops = [&](const StopTable& table, Dim parts) {
        const Range range = share(Dim(table.stops().size()), parts);
        return std::pair(table.stops().data() + range.begin, table.stops().data() + range.end);
    };
    std::tie(arguments.columns, arguments.columns_end) = share_stops(columns_, parts_.columns);
    std::tie(arguments.rows, arguments.rows_end) = share_stops(rows_, parts_.rows);

    const Dim width = tile_.picks ? shape_.channels : tile_.output_width;
    const Range chunks = share(ceil_div(shape_.channels, width), parts_.strips);
    const auto chunk_start = [&](Dim chunk) { return std::min(chunk * width, shape_.channels - width); };
    arguments.last_chunk = chunk_start(chunks.end - 1) - chunk_start(chunks.begin);
    arguments.column_stride = shape_.channels;
    arguments.input_plane_stride = shape_.input.plane_stride;
    arguments.output_plane_stride = shape_.output.plane_stride;

    run_planes(whole, arguments, share(shape_.images * plane_tiles_, parts_.planes),
               chunk_start(chunks.begin));
}

void Sweep::run_planes(const FoldArguments& whole, FoldArguments& arguments, Range tiles,
                       Dim first_channel) const {
    const Dim input_size = bytes_of(tile_.input), source_size = bytes_of(tile_.source);
    const Dim output_size = bytes_of(tile_.output), workspace_size = bytes_of(tile_.workspace);
    Dim start = tiles.begin / plane_tiles_ * shape_.image_stride + first_channel;
    for (Dim left = tiles.size(), tile = tiles.begin % plane_tiles_; left > 0; --left) {
        // The last tile of planes overlaps the one before it.
        const Dim plane = std::min(tile * tile_.planes, shape_.planes - tile_.planes);
        const Dim input = start + plane * shape_.input.plane_stride,
                  output = start + plane * shape_.output.plane_stride;
        arguments.input = whole.input + input * input_size;
        arguments.source = whole.source + input * source_size;
        arguments.output = whole.output + output * output_size;
        arguments.workspace =
            whole.workspace + (tile_.fold == Fold::routed_sum ? input : output) * workspace_size;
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

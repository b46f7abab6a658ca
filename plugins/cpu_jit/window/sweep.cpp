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
    choose_tile();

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

void Sweep::choose_tile() {
    tile_.picks = shape_.channels < 8;
    if (shape_.channels == 8 || shape_.blocks.size % 16 != 0) target_ = target_.narrowed();
    const Dim lanes = target_.lanes;
    // Indices, and what has been fetched but not yet picked, take registers too.
    const int copies = (uses_indices(tile_.fold) ? 2 : 1) * (tile_.picks ? 2 : 1);
    int units = std::min(target_.registers() / 2 / copies, 8);
    if (tile_.fold >= Fold::normalize || tile_.picks) units = std::min(units, 4);

    if (tile_.picks) {
        const auto width = [&](Dim columns) {
            return int(shape_.blocks.size ? lanes : std::min(columns * shape_.channels, lanes));
        };
        tile_.input_width = width(shape_.input.columns);
        tile_.output_width = width(shape_.output.columns);
    } else {
        const int vectors = even_size(ceil_div(shape_.channels, lanes), units);
        tile_.input_width = tile_.output_width = int(std::min(vectors * lanes, shape_.channels));
        units = std::max(std::min(units, 4) / vectors, 1);
    }
    tile_.planes = even_size(shape_.planes, units);
    plane_tiles_ = ceil_div(shape_.planes, tile_.planes);
}

// Cuts the outermost axes first. Very long pixels are always cut, so that the taps which neighbours share
// stay in cache.
void Sweep::choose_parts() {
    constexpr Dim longest_strip = 1024, parts_per_worker = 4;
    const Dim wanted = workers_ > 1 ? workers_ * parts_per_worker : 1;
    const auto cut = [&](Dim& parts, Dim count) {
        parts = std::min(ceil_div(wanted, parts_.count()), count);
    };
    cut(parts_.planes, shape_.images * plane_tiles_);
    if (shape_.input.rows * shape_.input.columns > 1 && shape_.output.rows * shape_.output.columns > 1)
        parts_.strips = ceil_div(shape_.channels, longest_strip);
    cut(parts_.rows, Dim(rows_.stops().size()));
    if (!tile_.picks && parts_.strips == 1) cut(parts_.strips, shape_.channels / tile_.output_width);
    cut(parts_.columns, Dim(columns_.stops().size()));
}

void Sweep::prepare(const TapList& depth, const TapList& height, const TapList& columns) {
    const TapList rows = joined(depth, height, uses_indices(tile_.fold));
    const bool last_tap_first = tile_.fold == Fold::max_with_index; // so that the first of equals wins
    const Dim channels = shape_.channels;
    rows_.list_taps(rows, columns.inputs() * channels, columns.outputs() * channels, last_tap_first);
    if (tile_.picks) {
        columns_.list_fetches(columns, channels, shape_.blocks, target_.lanes, last_tap_first);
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
    if (!empty_windows_.empty()) mark_empty_windows(static_cast<float*>(arguments.output));
}

void Sweep::run_part(FoldArguments arguments, Dim part) const {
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
    arguments.input_plane_stride = shape_.input.plane_stride;
    arguments.output_plane_stride = shape_.output.plane_stride;

    const Range tiles = share(shape_.images * plane_tiles_, parts_.planes);
    for (Dim tile = tiles.begin; tile < tiles.end; ++tile) {
        // The last tile of planes overlaps the one before it.
        const Dim plane = std::min(tile % plane_tiles_ * tile_.planes, shape_.planes - tile_.planes);
        const Dim start = tile / plane_tiles_ * shape_.image_stride + chunk_start(chunks.begin);
        arguments.input_start = start + plane * shape_.input.plane_stride;
        arguments.output_start = start + plane * shape_.output.plane_stride;
        code_(arguments);
    }
}

// The maximum of padding alone is the lowest finite number, where the code leaves minus infinity.
void Sweep::mark_empty_windows(float* output) const {
    for (Dim plane = 0; plane < shape_.planes; ++plane)
        for (const Dim offset : empty_windows_)
            std::fill_n(output + plane * shape_.output.plane_stride + offset, shape_.channels, -FLT_MAX);
}

} // namespace plugdnn::jit::window

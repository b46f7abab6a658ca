// The cost model behind ChannelBlocking.

#include <cmath>

#include "convolution/cost.hpp"
#include "convolution/direct/by_channels.hpp"

namespace plugdnn::jit {
namespace {

// Spans of an axis that are alike, and their averages.
struct SpanKind {
    double spans = 0, outputs = 0, taps = 0;

    void add(const Span& span) {
        const auto pixels = double(span.outputs.size()), before = spans * outputs;
        if (pixels <= 0) return;
        taps = (taps * before + double(span.taps.size()) * pixels) / (before + pixels);
        outputs = (before + pixels) / ++spans;
    }

    // Those in an average box, once an axis of `size` is cut into boxes of `extent`.
    SpanKind in_box(Dim size, Dim extent) const {
        if (spans == 0 || extent == size) return *this;
        const double cut = std::min(outputs, double(extent));
        return {spans * outputs / cut * double(extent) / double(size), cut, taps};
    }
};

// The spans that reach across the axis, and the others.
using SpanKinds = std::array<SpanKind, 2>;

SpanKinds spans_by_pixel(const WindowAxis& axis) {
    SpanKinds kinds;
    for_each_span(axis, {0, axis.out},
                  [&](const Span& span) { kinds[span.taps.size() < axis.kernel].add(span); });
    return kinds;
}

SpanKinds spans_by_tap(const WindowAxis& axis) {
    SpanKinds kinds;
    for (Dim tap = 0; tap < axis.kernel; ++tap) {
        const Range outputs = real_outputs(axis, tap);
        kinds[outputs.size() < axis.out].add({outputs, {tap, tap + 1}});
    }
    return kinds;
}

// Whether a copy of the source at twice the size is read often enough, and keeps scratch memory within
// bounds.
bool is_worth_converting(const Workload& workload) {
    const Sweep& sweep = workload.sweep;
    const Dim source_bytes =
        bytes_of(workload.source_type, sweep.groups * sweep.source_channels * sweep.source_pixels());
    const Dim target_bytes =
        bytes_of(workload.target_type, sweep.groups * sweep.target_channels * sweep.target_pixels());
    const double uses = double(sweep.target_channels * sweep.taps()) * double(sweep.target_pixels()) /
                        double(sweep.source_pixels() * sweep.phases());
    return uses >= 6 * workload.target.lanes &&
           (source_bytes <= target_bytes || 2 * source_bytes <= worker_scratch_limit * workload.threads);
}

class Search {
public:
    Search(const Workload& workload, bool takes_dots)
        : workload_(workload), best_{workload.sweep, channel_tile(workload)} {
        BrgemmTile& tile = best_.tile;
        if (takes_dots) {
            tile.b_layout = BLayout::transposed;
            tile.b_padded = false;
        }

        best_.source_block = workload.source_block;
        tile.d_block = workload.target_block;

        Sweep& sweep = best_.sweep;
        sweep.join_pointwise_axes(workload.even_from);
        if (sweep.groups == 1 && sweep.source_channels < workload.target.lanes && sweep.taps() > 1 &&
            !tile.has_a_sums)
            sweep.source_channels = round_up(sweep.source_channels, tile.group());
        tile.depth_remainder = int(sweep.source_channels % tile.group());
        best_.packs = workload.strided_weights && !takes_dots;
        const Dim target_bytes =
            bytes_of(tile.d_type, sweep.groups * sweep.target_channels * sweep.target_pixels());
        best_.fetches_target = !workload.strided_weights && !tile.d_block &&
                               sweep.joined_from == pixel::image && target_bytes > caches().l3 / 2;
        tile.looks_ahead = best_.packs || best_.fetches_target;
        tile.a_widened = wants_widened_a(workload.target, tile) && tile.depth_remainder == 0 &&
                         !tile.has_a_sums && is_worth_converting(workload);

        phase_ = sweep.largest_phase();
        // Without dot products of bytes, a call's first tile widens the weights for the others.
        constexpr Dim rows_worth_a_copy = 24;
        tile.copies_b =
            wants_widened_a(workload.target, tile) && phase_[pixel::width].out >= rows_worth_a_copy;
        phase_weight_ = double(sweep.taps());
        for (int axis = 0; axis < pixel::axes; ++axis) {
            sizes_[axis] = phase_[axis].out;
            phase_weight_ /= double(phase_[axis].kernel);
        }
        const SpanKinds depths = spans_by_pixel(phase_[pixel::depth]);
        depth_taps_ = 0;
        for (const SpanKind& kind : depths)
            depth_taps_ += kind.spans * kind.outputs * kind.taps / double(sizes_[pixel::depth]);
        heights_ = spans_by_pixel(phase_[pixel::height]);
        widths_ = {spans_by_pixel(phase_[pixel::width]), spans_by_tap(phase_[pixel::width])};
    }

    ChannelBlocking run() {
        choose_tile();
        choose_pieces();
        if (best_.takes_dots()) {
            // The first tile of a panel would wait for all its weights, and the others for none.
            const Dim tiles = sizes_[pixel::width] / best_.parts[pixel::width] /
                              product_cost(best_.tile.columns).most_rows();
            if (tiles > 1)
                best_.tile.prefetches = uint8_t(std::min<Dim>(ceil_div(best_.tile.columns, tiles), 3));
        }
        return best_;
    }

private:
    Dim room_for_block() const {
        if (best_.takes_dots()) return caches().l1 * 3 / 4;
        // A block that is packed shares the cache with the weights that the next will be packed from.
        return caches().l2 * (best_.packs ? 3 : 6) / 10;
    }

    void set_panel_width(int width) {
        BrgemmTile& tile = best_.tile;
        tile.columns = width;
        tile.rows =
            rows_in_cache(best_.source_pixel_bytes() * std::min<Dim>(phase_[pixel::width].stride, 4096));
        if (!best_.takes_dots()) tile.b_stride = int(bytes_of(tile.b_type, width * tile.group()));
        const Dim channels = best_.sweep.source_channels;
        const Dim bytes = best_.sweep.taps() * best_.tap_bytes(channels);
        const Dim blocks = workload_.channel_zero_points ? 1 : ceil_div(bytes, room_for_block());
        best_.depth_block = std::min(
            round_up(ceil_div(channels, blocks), best_.takes_dots() ? 64 : std::max(best_.source_block, 4)),
            channels);
        if (workload_.given_panel_width)
            best_.depth_block = workload_.given_depth_block ? workload_.given_depth_block : channels;
    }

    ProductCost product_cost(Dim columns) const {
        BrgemmTile tile = best_.tile;
        tile.columns = int(columns);
        return {workload_.target, tile, workload_.finish};
    }

    // Of a box of all phases on one panel.
    double box_cycles(const ProductCost& product, const PerPixelAxis<Dim>& box) const {
        const double blocks = double(best_.depth_blocks()),
                     depth = double(best_.sweep.source_channels) / blocks;
        const double runs = best_.source_block ? depth / best_.source_block : 1;
        const double images = double(box[pixel::image]), planes = double(box[pixel::depth]);
        const auto height_of = [&](double rows) { return rows / std::ceil(rows / product.most_rows()); };
        constexpr double region_cycles = 100;
        double cycles = 0;
        for (const SpanKind& all_heights : heights_) {
            for (const SpanKind& all_widths : widths_[best_.by_tap]) {
                const SpanKind height = all_heights.in_box(sizes_[pixel::height], box[pixel::height]);
                const SpanKind width = all_widths.in_box(sizes_[pixel::width], box[pixel::width]);
                if (height.spans == 0 || width.spans == 0) continue;
                double rows = width.outputs;
                for (const double other : {height.outputs, images})
                    if (height_of(other) > height_of(rows)) rows = other;
                const double calls =
                    height.spans * width.spans * images * planes * height.outputs * width.outputs / rows;
                cycles += calls * product(rows, depth / runs, runs * depth_taps_ * height.taps * width.taps) +
                          height.spans * width.spans * region_cycles;
            }
        }
        return cycles * blocks * phase_weight_;
    }

    struct Widths {
        int narrowest, usual, widest, step;
    };

    Widths panel_widths() const {
        const int lanes = workload_.target.lanes, given = workload_.given_panel_width;
        const Dim channels = best_.sweep.target_channels;
        if (given) return {given, given, given, lanes};
        if (best_.takes_dots()) return workload_.target.avx512() ? Widths{4, 4, 8, 2} : Widths{3, 3, 4, 1};
        const int widest = int(std::min<Dim>(round_up(channels, lanes), widest_panel(workload_.target)));
        return {std::min(2 * lanes, widest), best_panel_width(workload_.target, channels), widest, lanes};
    }

    void choose_tile() {
        const Dim channels = best_.sweep.target_channels;
        const auto [narrowest, usual, widest, step] = panel_widths();
        double least = HUGE_VAL, least_waiting = 0;
        std::pair<int, bool> choice;
        for (int width = widest; width >= narrowest; width -= step) {
            if (best_.tile.d_block && width % best_.tile.d_block != 0) continue;
            set_panel_width(width);
            for (const bool by_tap : {false, true}) {
                if (by_tap && (widths_[0][1].spans == 0 || workload_.channel_zero_points)) continue;
                best_.by_tap = by_tap;
                const Dim whole_panels = channels / width;
                double cycles = double(whole_panels) * box_cycles(product_cost(width), sizes_);
                if (channels % width != 0) cycles += box_cycles(product_cost(channels % width), sizes_);
                // The usual tile loads least for its arithmetic, which counts where the model sees a tie.
                if (width != usual) cycles *= 1.02;
                // Nothing is fetched ahead for a worker's first panel, so it had better be small.
                const double waiting = best_.packs ? double(best_.panel_bytes() * workload_.threads) /
                                                         double(4 * best_.sweep.groups)
                                                   : 0;
                if (cycles + waiting >= least + least_waiting) continue;
                least_waiting = waiting;
                least = cycles;
                choice = {width, by_tap};
            }
        }
        set_panel_width(choice.first);
        best_.by_tap = choice.second;
        best_.workers = workers_for_cycles(least * double(best_.sweep.groups), workload_.threads);
        panel_weight_ = least / double(best_.group_panels()) / box_cycles(product_cost(choice.first), sizes_);
    }

    void choose_pieces() {
        const ProductCost product = product_cost(best_.tile.columns);
        const Dim panels = best_.sweep.groups * best_.group_panels();
        const Dim fewest_sets = ceil_div(panels, std::max<Dim>(caches().l2 / 3 / best_.set_bytes(), 1));
        std::tuple<double, Dim, PerPixelAxis<Dim>> choice{HUGE_VAL, 1, sizes_};
        for (Dim sets = fewest_sets;; sets = std::min(2 * sets, panels)) {
            best_.set_size = ceil_div(panels, sets);
            double least = HUGE_VAL;
            for_each_count(volume(sizes_), best_.sets(), best_.workers, [&](Dim boxes) {
                best_.parts = parts_for(boxes, sizes_);
                const double cycles = loop_cycles(product);
                if (cycles < std::get<0>(choice)) choice = {cycles, best_.set_size, best_.parts};
                least = std::min(least, cycles);
                return cycles <= least * 1.01 || boxes * best_.sets() < 4 * best_.workers;
            });
            if (sets == panels || sets >= 4 * best_.workers) break;
        }
        std::tie(best_.cycles, best_.set_size, best_.parts) = choice;
    }

    double loop_cycles(const ProductCost& product) const {
        const Sweep& sweep = best_.sweep;
        PerPixelAxis<Dim> box{};
        double read_pixels = 1;
        for (int axis = 0; axis < pixel::axes; ++axis) {
            box[axis] = ceil_div(sizes_[axis], best_.parts[axis]);
            const WindowAxis& along = phase_[axis];
            read_pixels *= double(std::min(
                {box[axis] * along.kernel, (box[axis] - 1) * along.stride + along.reach(), along.in}));
        }
        const auto set_size = double(best_.set_size), l2 = double(caches().l2);
        const double sums_bytes = double(volume(box)) * set_size * best_.tile.columns * sizeof(float);
        if (best_.has_partial_sums() && sums_bytes > l2 / 3 && volume(box) > 1) return HUGE_VAL;

        // A box's source serves all panels of its group if it stays in cache.
        const double source_bytes = read_pixels * double(bytes_of(best_.tile.a_type, sweep.source_channels));
        const double source_reads =
            source_bytes > l2 / 4 ? set_size : std::ceil(set_size / double(best_.group_panels()));
        double piece =
            box_cycles(product, box) * panel_weight_ * set_size + fetch_cycles(source_bytes * source_reads);

        if (best_.fetches_target && sums_bytes > l2 / 4)
            piece *= 1.05; // The next box would crowd this one out.
        // Workers that write different channels of a pixel prefetch each other's cache lines.
        constexpr double shared_pixel_cycles = 8;
        if (best_.workers > 1 && best_.sets() > 1 && !best_.tile.d_block)
            piece += shared_pixel_cycles * double(volume(box));
        // The regions along the edges come back to pixels that a large box has lost from the cache.
        if (sweep.taps() > 1 && source_bytes > l2 / 4 * double(best_.depth_blocks())) piece *= 1.02;

        const Dim pieces = best_.sets() * best_.boxes();
        const Dim own_pieces = ceil_div(pieces, best_.workers),
                  own_sets = ceil_div(own_pieces, best_.boxes());
        const auto set_bytes = double(best_.set_bytes());
        const Dim fetches = best_.depth_blocks() > 1 ? own_pieces : own_sets;
        double cycles =
            parallel_cycles(pieces, piece, best_.workers) + fetch_cycles(set_bytes) * double(fetches);
        if (best_.packs) {
            const Dim packings = best_.keeps_packed_set() ? own_sets : own_pieces * sweep.phases();
            cycles +=
                1.8 * transposition_cycles(workload_.target, set_bytes / sizeof(float)) * double(packings);
        }
        return cycles;
    }

    const Workload& workload_;
    ChannelBlocking best_;
    Phase phase_;
    PerPixelAxis<Dim> sizes_{};
    double phase_weight_;     // all phases against the largest
    double panel_weight_ = 1; // the average panel against a whole one
    double depth_taps_;
    SpanKinds heights_;
    std::array<SpanKinds, 2> widths_; // by pixel and by tap
};

} // namespace

PerPixelAxis<Dim> ChannelBlocking::largest_box() const {
    const Phase largest = sweep.largest_phase();
    PerPixelAxis<Dim> box{};
    for (int axis = 0; axis < pixel::axes; ++axis) box[axis] = ceil_div(largest[axis].out, parts[axis]);
    return box;
}

bool ChannelBlocking::keeps_packed_set() const {
    return (boxes() > 1 || sweep.phases() > 1) && set_bytes() <= worker_scratch_limit;
}

BrgemmTile channel_tile(const Workload& workload) {
    const DataType source = workload.source_type, weights = workload.weights_type;
    const bool multiplies_as_is =
        is_integer(source) || (source == dnnl_bf16 && weights == dnnl_bf16 && workload.target.bf16_dots);
    const DataType a_type = multiplies_as_is || !is_worth_converting(workload) ? source : dnnl_f32;
    return {.a_type = a_type,
            .b_type = weights,
            .d_type = workload.target_type,
            .b_layout = best_b_layout(a_type, weights),
            .batched = true,
            .b_padded = true,
            .a_zero_point = workload.source_zero_point,
            .b_zero_points = workload.weights_zero_points,
            .has_a_sums = bool(workload.weights_zero_points)};
}

ChannelBlocking block_by_channels(const Workload& workload) {
    const ChannelBlocking usual = Search(workload, false).run();
    const bool may_take_dots = workload.depth_contiguous && !workload.source_block &&
                               !workload.target_block && workload.source_type == dnnl_f32 &&
                               workload.weights_type == dnnl_f32 &&
                               workload.sweep.source_channels >= workload.target.lanes;
    if (!may_take_dots) return usual;
    const ChannelBlocking dots = Search(workload, true).run();
    return dots.cycles < usual.cycles ? dots : usual;
}

} // namespace plugdnn::jit

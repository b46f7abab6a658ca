// The cost model behind ChannelBlocking.

#include <cmath>

#include "convolution/direct/box_cost.hpp"
#include "convolution/direct/line_kernel.hpp"
#include "convolution/direct/padded_box.hpp"
#include "plan/caches.hpp"
#include "plan/cycles.hpp"

namespace plugdnn::jit {
namespace {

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
    return uses >= 6 * workload.machine.lanes &&
           (source_bytes <= target_bytes ||
            2 * source_bytes <= worker_scratch_limit * workload.machine.cores);
}

bool suits_dots(const Workload& workload) {
    return workload.depth_contiguous && !workload.source_block && !workload.target_block &&
           workload.source_type == dnnl_f32 && workload.weights_type == dnnl_f32 &&
           workload.sweep.source_channels >= workload.machine.lanes;
}

// Whether a plane's pixels are evenly spaced in the target, and in all that the epilogue reads.
bool has_even_planes(const Workload& workload) {
    const Sweep& sweep = workload.sweep;
    const Dim line = sweep.window[pixel::height].stride * sweep.target_size(pixel::width);
    return workload.even_from <= pixel::height && (!sweep.backward || sweep.target_size(pixel::height) == 1 ||
                                                   line % sweep.window[pixel::width].stride == 0);
}

// The limits keep the kernel's code, and the number of its variants, small.
bool suits_lines(const Workload& workload, const BrgemmTile& tile) {
    const Sweep& sweep = workload.sweep;
    const WindowAxis& width = sweep.window[pixel::width];
    const Dim taps = ceil_div(width.kernel, sweep.phases_along(pixel::width));
    const auto is_modest = [](const WindowAxis& axis) {
        return axis.kernel <= 11 && axis.reach() <= 24 && axis.stride <= 4 && std::abs(axis.padding) <= 24;
    };
    return tile.a_type == dnnl_f32 && taps > 1 &&
           std::all_of(sweep.window.begin(), sweep.window.end(), is_modest) &&
           sweep.target_size(pixel::width) <= 1024 && has_even_planes(workload);
}

bool suits_flat(const Workload& workload) {
    const auto is_modest = [](const WindowAxis& axis) { return axis.stride <= 64 && axis.reach() <= 4096; };
    return workload.may_multiply_padding && !workload.channel_zero_points && !workload.weights_zero_points &&
           !workload.given_depth_block && has_even_planes(workload) &&
           std::all_of(workload.sweep.window.begin(), workload.sweep.window.end(), is_modest);
}

// Fills in what follows from the walk, the blocks and the types.
ChannelBlocking completed(const Workload& workload, ChannelBlocking blocking) {
    BrgemmTile& tile = blocking.tile;
    tile.d_block = blocking.has_plain_target() ? 0 : blocking.target_block;

    Sweep& sweep = blocking.sweep;
    sweep.join_pointwise_axes(workload.even_from);
    if (sweep.groups == 1 && sweep.source_channels < workload.machine.lanes && sweep.taps() > 1 &&
        !tile.has_a_sums && blocking.walk != WalkKind::flat)
        sweep.source_channels = round_up(sweep.source_channels, tile.group());
    tile.depth_remainder = int(sweep.source_channels % tile.group());
    blocking.packs = workload.strided_weights && !blocking.takes_dots();
    const Dim target_bytes =
        bytes_of(tile.d_type, sweep.groups * sweep.target_channels * sweep.target_pixels());
    blocking.fetches_target = !workload.strided_weights && !tile.amx() && !tile.d_block &&
                              blocking.walk == WalkKind::by_pixel && sweep.joined_from == pixel::image &&
                              target_bytes > workload.machine.caches.l3 / 2;
    if (tile.amx()) {
        tile.fetch =
            Fetch::stream; // Other taps and panels read the same rows, and looking ahead only slows AMX.
        return blocking;
    }
    if (blocking.packs || blocking.fetches_target) tile.fetch = Fetch::lookahead;
    tile.a_widened = wants_widened_a(workload.machine, tile) && tile.depth_remainder == 0 &&
                     !tile.has_a_sums && is_worth_converting(workload);

    // Without dot products of bytes, a call's first tile widens the weights for the others.
    constexpr Dim rows_worth_a_copy = 24;
    if (wants_widened_a(workload.machine, tile) &&
        sweep.largest_phase()[pixel::width].out >= rows_worth_a_copy)
        tile.form = BrgemmForm::copying_b;
    return blocking;
}

// The best blocking that has the tile and the blocks of `start`, and its walk; or by taps if that is by
// pixels.
class Search {
public:
    Search(const Workload& workload, const ChannelBlocking& start)
        : workload_(workload), best_(completed(workload, start)) {}

    // Empty if it cannot beat these cycles.
    std::optional<ChannelBlocking> run(double to_beat) {
        // The code for lines depends on the shape, and is not worth generating for a small gain.
        constexpr double worth_generating = 6000;
        if (by_line()) to_beat -= worth_generating;
        const double cycles = choose_tile();
        if (cycles >= to_beat * best_.workers) return std::nullopt;
        choose_pieces();
        if (best_.cycles >= to_beat) return std::nullopt;
        if (best_.takes_dots()) {
            // The first tile of a panel would wait for all its weights, and the others for none.
            const Dim tiles = sizes_[pixel::width] / best_.parts[pixel::width] /
                              cost_.panel(best_.tile.columns).product.most_rows();
            if (tiles > 1) best_.tile.fetch_next_panel(std::min<Dim>(ceil_div(best_.tile.columns, tiles), 3));
        }
        return best_;
    }

private:
    bool by_line() const { return best_.walk == WalkKind::by_line; }
    bool packs_near() const { return by_line() && best_.packs && volume(sizes_) <= 1024; }

    Dim room_for_block() const {
        if (best_.takes_dots()) return workload_.machine.caches.l1 * 3 / 4;
        // Packing into the first cache is twice as fast, and only this walk's calls are cheap enough for it.
        if (packs_near()) return workload_.machine.caches.l1 / 2;
        // A block that is packed shares the cache with the weights that the next will be packed from.
        return workload_.machine.caches.l2 * (best_.packs ? 3 : 6) / 10;
    }

    void set_panel_width(int width) {
        BrgemmTile& tile = best_.tile;
        tile.columns = width;
        tile.rows = tile.amx() ? amx_tile_rows
                               : int(std::min<Dim>(rows_in_cache(best_.source_pixel_bytes() *
                                                                 (phase_[pixel::width].stride % 4096)),
                                                   Brgemm::tallest_tile));
        if (!best_.takes_dots()) tile.b_stride = int(bytes_of(tile.b_type, width * tile.group()));
        const Dim channels = best_.sweep.source_channels;
        const Dim bytes = best_.sweep.taps() * best_.tap_bytes(channels);
        const bool is_one_block = workload_.channel_zero_points || best_.walk == WalkKind::flat;
        const Dim blocks = is_one_block ? 1 : ceil_div(bytes, room_for_block());
        const int unit = best_.takes_dots() || tile.amx()
                             ? 64
                             : std::max(best_.source_block, by_line() ? workload_.machine.lanes : 4);
        const Dim even = round_up(ceil_div(channels, blocks), packs_near() ? 1 : unit);
        best_.depth_block =
            blocks == 1 ? channels : std::min<Dim>(std::max<Dim>(even / unit, 1) * unit, channels);
        if (workload_.given_panel_width)
            best_.depth_block = workload_.given_depth_block ? workload_.given_depth_block : channels;
    }

    struct Widths {
        int narrowest, usual, widest, step;
    };

    Widths panel_widths() const {
        const int lanes = workload_.machine.lanes, given = workload_.given_panel_width;
        const Dim channels = best_.sweep.target_channels;
        if (given) return {given, given, given, lanes};
        if (best_.takes_dots())
            return workload_.machine.has_many_registers() ? Widths{4, 4, 8, 2} : Widths{3, 3, 4, 1};
        if (best_.tile.amx()) {
            const int width = channels > lanes ? amx_panel_width : lanes;
            return {width, width, width, lanes};
        }
        const int widest = int(std::min<Dim>(round_up(channels, lanes), widest_panel(workload_.machine)));
        return {by_line() ? std::max(lanes, best_.tile.d_block) : std::min(2 * lanes, widest),
                best_panel_width(workload_.machine, channels), widest, lanes};
    }

    // Returns the cycles of one worker.
    double choose_tile() {
        const Dim channels = best_.sweep.target_channels;
        const auto [narrowest, usual, widest, step] = panel_widths();
        const bool may_go_by_tap =
            best_.walk == WalkKind::by_pixel && cost_.has_edges() && !workload_.channel_zero_points;
        const std::array<WalkKind, 2> walks{best_.walk, WalkKind::by_tap};
        double least = HUGE_VAL, least_waiting = 0;
        std::pair<int, WalkKind> choice;
        for (int width = widest; width >= narrowest; width -= step) {
            if (best_.tile.d_block && width % best_.tile.d_block != 0) continue;
            set_panel_width(width);
            for (const WalkKind walk : std::span(walks).first(may_go_by_tap ? 2 : 1)) {
                best_.walk = walk;
                const Dim whole_panels = channels / width;
                double cycles = double(whole_panels) * cost_(cost_.panel(width), sizes_);
                if (channels % width != 0) cycles += cost_(cost_.panel(channels % width), sizes_);
                // The usual tile loads least for its arithmetic, which counts where the model sees a tie.
                if (width != usual && !by_line()) cycles *= 1.02;
                if (packs_near() && best_.block_bytes() > room_for_block()) cycles *= 1.05;
                if (width == workload_.machine.lanes && width < channels)
                    cycles *= best_.has_plain_source() ? 1.12 : 1.04;
                // Nothing is fetched ahead for a worker's first panel, so it had better be small.
                const Dim first_bytes = by_line() ? best_.block_bytes() : best_.panel_bytes();
                const double waiting = best_.packs ? double(first_bytes * workload_.machine.cores) /
                                                         double(4 * best_.sweep.groups)
                                                   : 0;
                if (cycles + waiting >= least + least_waiting) continue;
                least_waiting = waiting;
                least = cycles;
                choice = {width, walk};
            }
        }
        best_.walk = choice.second;
        set_panel_width(choice.first);
        best_.workers = workers_worth(workload_.machine, least * double(best_.sweep.groups), Sharing::input);
        panel_weight_ = least / double(best_.group_panels()) / cost_(cost_.panel(choice.first), sizes_);
        return least * double(best_.sweep.groups);
    }

    void choose_pieces() {
        const BoxCost::Panel panel = cost_.panel(best_.tile.columns);
        // Lines must stay whole, and a flat box is within a plane.
        const Dim planes = best_.walk == WalkKind::flat ? sizes_[pixel::image] * sizes_[pixel::depth] : 1;
        const Dim most_boxes = volume(sizes_) / (by_line() ? sizes_[pixel::width] : 1);
        const Dim panels = best_.sweep.groups * best_.group_panels();
        const Dim largest_set =
            by_line() && best_.packs ? 1 : workload_.machine.caches.l2 / 3 / best_.set_bytes();
        std::tuple<double, Dim, PerPixelAxis<Dim>> choice{HUGE_VAL, 1, sizes_};
        for (Dim sets = ceil_div(panels, std::max<Dim>(largest_set, 1));; sets = std::min(2 * sets, panels)) {
            best_.set_size = ceil_div(panels, sets);
            double least = HUGE_VAL;
            const auto consider = [&](Dim count) {
                best_.parts = parts_for(count * planes, sizes_);
                const double cycles = loop_cycles(panel);
                if (cycles < std::get<0>(choice)) choice = {cycles, best_.set_size, best_.parts};
                least = std::min(least, cycles);
                return cycles <= least * 1.01 || count * planes * best_.sets() < 4 * best_.workers;
            };
            for_each_count(most_boxes / planes, best_.sets() * planes, best_.workers, consider);
            if (sets == panels || sets >= 4 * best_.workers) break;
        }
        std::tie(best_.cycles, best_.set_size, best_.parts) = choice;
    }

    // Little hides behind the products of AMX.
    double fetching(double bytes) const { return fetch_cycles(bytes) * (best_.tile.amx() ? 8 : 1); }

    double loop_cycles(const BoxCost::Panel& panel) const {
        const Dim pieces = best_.sets() * best_.boxes();
        const Dim own_pieces = ceil_div(pieces, best_.workers),
                  own_sets = ceil_div(own_pieces, best_.boxes());
        const auto set_bytes = double(best_.set_bytes());
        const Dim fetches = best_.depth_blocks() > 1 && !packs_near() ? own_pieces : own_sets;
        const Dim packings = !best_.packs               ? 0
                             : best_.keeps_packed_set() ? own_sets
                                                        : own_pieces * best_.sweep.phases();
        const double packing =
            (packs_near() ? 0.9 : 1.8) * transposition_cycles(workload_.machine, set_bytes / sizeof(float));
        return parallel_cycles(pieces, cycles_of_piece(panel), best_.workers) +
               fetching(set_bytes) * double(fetches) + packing * double(packings);
    }

    double cycles_of_piece(const BoxCost::Panel& panel) const {
        const Sweep& sweep = best_.sweep;
        PerPixelAxis<Dim> box{};
        double read_pixels = 1;
        for (int axis = 0; axis < pixel::axes; ++axis) {
            box[axis] = ceil_div(sizes_[axis], best_.parts[axis]);
            const WindowAxis& along = phase_[axis];
            read_pixels *= double(std::min(
                {box[axis] * along.kernel, (box[axis] - 1) * along.stride + along.reach(), along.in}));
        }
        const auto set_size = double(best_.set_size), l2 = double(workload_.machine.caches.l2);
        const double sums_bytes = double(volume(box)) * set_size * best_.tile.columns * sizeof(float);
        if (best_.has_partial_sums() && sums_bytes > l2 / 3 && volume(box) > 1) return HUGE_VAL;

        // A box's source serves all panels of its group if it stays in cache.
        const double source_bytes = read_pixels * double(bytes_of(best_.tile.a_type, sweep.source_channels));
        const double groups = std::ceil(set_size / double(best_.group_panels()));
        double cycles = cost_(panel, box) * panel_weight_ * set_size +
                        fetching(source_bytes * (source_bytes > l2 / 4 ? set_size : groups));
        if (best_.walk == WalkKind::flat) cycles += padding_cycles(groups);

        if (best_.fetches_target && sums_bytes > l2 / 4)
            cycles *= 1.05; // The next box would crowd this one out.
        // A shallow product waits for its stores, unless a box has all channels and stays in cache.
        if (sweep.source_channels * sweep.taps() < 32 && best_.group_panels() > 1 &&
            (best_.set_size < best_.group_panels() || sums_bytes > l2 / 2))
            cycles *= 1.05;
        // Workers that write different channels of a pixel prefetch each other's cache lines.
        constexpr double shared_pixel_cycles = 8;
        if (best_.workers > 1 && best_.sets() > 1 && !best_.target_block)
            cycles += shared_pixel_cycles * double(volume(box));
        // The regions along the edges come back to pixels that a large box has lost from the cache.
        if (sweep.taps() > 1 && !best_.has_plain_source() &&
            source_bytes > l2 / 4 * double(best_.depth_blocks()))
            cycles *= 1.02;
        return cycles;
    }

    // Of a piece's padded copies. A worker that has only one box keeps its copy.
    double padding_cycles(double groups) const {
        constexpr double cycles_of_line = 3;
        const Dim bytes = best_.padded_box_bytes();
        if (bytes > std::min(workload_.machine.caches.l2, worker_scratch_limit) / 3 ||
            (best_.packs && best_.block_bytes() > worker_scratch_limit))
            return HUGE_VAL;
        const bool is_kept = best_.boxes() * best_.sweep.phases() * best_.sweep.groups == 1;
        const double copies =
            is_kept ? 1 / double(ceil_div(best_.sets(), best_.workers)) : cost_.phase_weight() * groups;
        return copies * double(bytes) / cache_line * cycles_of_line;
    }

    const Workload& workload_;
    ChannelBlocking best_;
    const BoxCost cost_{workload_, best_};
    const Phase& phase_ = cost_.phase();
    const PerPixelAxis<Dim>& sizes_ = cost_.sizes();
    double panel_weight_ = 1; // the average panel against a whole one
};

} // namespace

int ChannelBlocking::most_rows(const Machine& machine) const {
    return std::min(tile.rows, walk == WalkKind::by_line
                                   ? longest_segment(machine, tile.columns / machine.lanes)
                                   : most_tile_rows(machine, tile));
}

bool ChannelBlocking::folds_padded_width() const {
    const WindowAxis& width = sweep.window[pixel::width];
    if (sweep.backward || width.step > 1) return false;
    // Folded rows straddle cache lines, so they must save steps.
    const auto cycles = [&](Dim depth, Dim members) {
        return BrgemmPrice({.lanes = 16}, tile)(1024, double(depth), double(members));
    };
    return bytes_of(tile.a_type, padded_channels()) < cache_line ||
           cycles(width.kernel * padded_channels(), 4) < 0.85 * cycles(padded_channels(), 4 * width.kernel);
}

Dim ChannelBlocking::padded_pixel_bytes() const {
    const Dim bytes = bytes_of(tile.a_type, padded_channels());
    if (folds_padded_width()) return bytes;
    // An odd number of cache lines spreads a tile's rows over the cache's sets.
    const Dim lines = ceil_div(bytes, cache_line);
    return (lines % 4 == 0 ? lines + 1 : lines) * cache_line;
}

Dim ChannelBlocking::padded_box_bytes() const {
    Phase largest = sweep.largest_phase();
    largest[pixel::width].padding = 0; // so that lines share none
    const PerPixelAxis<Dim> box = largest_box();
    return PaddedBox(largest, box[pixel::height], {0, box[pixel::width]}, padded_pixel_bytes())
        .copy_offset(largest[pixel::depth].kernel, 0);
}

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
        is_integer(source) ||
        (source == dnnl_bf16 && weights == dnnl_bf16 && (workload.machine.bf16_dots || workload.machine.amx));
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
    const BrgemmTile tile = channel_tile(workload);
    ChannelBlocking best =
        Search(workload, {workload.sweep, tile, workload.source_block, workload.target_block})
            .run(HUGE_VAL)
            .value();
    const auto consider = [&](const BrgemmTile& other, WalkKind walk) {
        const int source_block = walk == WalkKind::flat ? 0 : workload.source_block;
        best = Search(workload, {workload.sweep, other, source_block, workload.target_block, walk})
                   .run(best.cycles)
                   .value_or(best);
    };
    if (suits_dots(workload)) {
        BrgemmTile dots = tile;
        dots.b_layout = BLayout::transposed;
        dots.b_padded = false;
        consider(dots, WalkKind::by_pixel);
    }
    if (suits_lines(workload, tile)) consider(tile, WalkKind::by_line);
    if (suits_amx(workload.machine, tile)) {
        BrgemmTile on_amx = tile;
        on_amx.form = BrgemmForm::amx;
        consider(on_amx, WalkKind::by_pixel);
        if (suits_flat(workload)) consider(on_amx, WalkKind::flat);
    }
    return best;
}

std::optional<ChannelBlocking> block_plain_by_channels(const Workload& workload, double cycles) {
    const BrgemmTile tile = channel_tile(workload);
    if (workload.source_type != dnnl_f32 || !suits_lines(workload, tile)) return std::nullopt;
    const int target_block = workload.sweep.phases() == 1 ? 1 : workload.target_block;
    return Search(workload, {workload.sweep, tile, 1, target_block, WalkKind::by_line}).run(cycles);
}

} // namespace plugdnn::jit

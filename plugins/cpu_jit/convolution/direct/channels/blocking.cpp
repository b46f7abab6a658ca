// The cost model behind ChannelBlocking: the panels, blocks and pieces that suit one way best.

#include <cmath>

#include "convolution/direct/channels/box_cost.hpp"
#include "convolution/direct/channels/line_kernel.hpp"
#include "convolution/direct/channels/padded_box.hpp"
#include "plan/caches.hpp"
#include "plan/cycles.hpp"

namespace plugdnn::jit {
namespace {

// The code for lines depends on the shape, and is not worth generating for a smaller gain.
constexpr double cycles_worth_line_code = 6000;
// With more pixels, the packing is too small a part to pay for short calls.
constexpr Dim most_pixels_to_pack_near = 1024;

// ---- Shares of the second cache ----

constexpr double share_of_block = 0.6, share_of_set = 1.0 / 3, share_of_sums = 1.0 / 3,
                 share_of_source = 0.25;
// Such a block shares the cache with the weights of the next, which are on their way.
constexpr double share_of_fetched_block = share_of_block / 2;

// ---- Corrections to the prices ----

// The usual tile loads least for its arithmetic, which counts where the model sees a tie.
constexpr double unusual_width = 1.02;
// A panel of one vector reads the source most often, and has the fewest products to hide that behind.
constexpr double single_vector = 1.04;
// Weights that come from memory are packed far slower into a block that overflows the first cache.
constexpr double overflowing_block = 1.05;
// A product of less depth waits for its stores, unless a box has all channels and stays in cache.
constexpr Dim shallow_depth = 32;
constexpr double scattered_stores = 1.2;
// Workers that write different channels of a pixel prefetch each other's cache lines.
constexpr double shared_pixel_cycles = 8;
// Packing a word, as a multiple of its transposition: into the first cache, and into the second.
constexpr double packing_near = 0.9, packing_far = 1.8;
// Little of a fetch hides behind the products of AMX.
constexpr double exposed_fetch_on_amx = 8;
constexpr double cycles_to_copy_line = 3, cycles_to_pad_pixel = 2;

class ChannelSearch {
public:
    ChannelSearch(const Workload& workload, const ChannelBlocking& start)
        : workload_(workload), trial_(start) {}

    std::optional<ChannelBlocking> run(double to_beat) {
        if (by_line() && trial_.tile.depth_remainder > 0) return std::nullopt;
        if (by_line()) to_beat -= cycles_worth_line_code;
        if (const double cycles = choose_tile(); cycles >= to_beat * trial_.workers) return std::nullopt;
        choose_pieces();
        if (!trial_.folded_window && trial_.stencil.source_channels > workload_.stencil.source_channels)
            trial_.cycles += cycles_to_pad_pixel * double(workload_.stencil.source_pixels()) / trial_.workers;
        if (trial_.cycles >= to_beat) return std::nullopt;
        // The first tile of a panel of dot products would wait for all its weights, and the others for none.
        constexpr Dim most_fetched_columns = 3;
        if (trial_.takes_dots())
            if (const Dim tiles = trial_.largest_box()[pixel::width] / trial_.most_rows(machine_); tiles > 1)
                trial_.tile.fetch_next_panel(
                    std::min(ceil_div(trial_.tile.columns, tiles), most_fetched_columns));
        return trial_;
    }

private:
    bool by_line() const { return trial_.walk == WalkKind::lines; }
    // Only the calls of the walk by lines are cheap enough for blocks that fit the first cache.
    bool packs_near() const {
        return by_line() && trial_.packs && volume(sizes_) <= most_pixels_to_pack_near;
    }

    Dim room_for_block() const {
        if (trial_.takes_dots()) return machine_.caches.l1 * 3 / 4;
        if (packs_near()) return machine_.caches.l1 / 2;
        return Dim(l2_ * (trial_.tile.looks_ahead() ? share_of_fetched_block : share_of_block));
    }

    void set_panel_width(int width) {
        BrgemmTile& tile = trial_.tile;
        tile.columns = width;
        const Dim row_stride = trial_.source_pixel_bytes() * (phase_[pixel::width].stride % 4096);
        tile.rows =
            tile.amx() ? amx_tile_rows : int(std::min<Dim>(rows_in_cache(row_stride), Brgemm::tallest_tile));
        if (!trial_.takes_dots()) tile.b_stride = int(bytes_of(tile.b_type, width * tile.group()));
        const Dim channels = trial_.stencil.source_channels;
        const bool is_one_block = workload_.channel_zero_points || trial_.walk == WalkKind::flat;
        const Dim blocks =
            is_one_block ? 1 : ceil_div(trial_.stencil.taps() * trial_.tap_bytes(channels), room_for_block());
        // Blocks of depth are whole steps of AMX and of dot products, and whole blocks of the source.
        const int unit = trial_.takes_dots() || tile.amx()
                             ? 64
                             : std::max(trial_.source_block, by_line() ? machine_.lanes : 4);
        const Dim even = round_up(ceil_div(channels, blocks), packs_near() ? 1 : unit);
        trial_.depth_block =
            blocks == 1 ? channels : std::min<Dim>(std::max<Dim>(even / unit, 1) * unit, channels);
        if (workload_.given_panel_width && !trial_.folded_window)
            trial_.depth_block = workload_.given_depth_block ? workload_.given_depth_block : channels;
    }

    struct Widths {
        int narrowest, usual, widest, step;
    };

    Widths panel_widths() const {
        const int lanes = machine_.lanes;
        const Dim channels = trial_.stencil.target_channels;
        const auto only = [&](int width) { return Widths{width, width, width, lanes}; };
        if (workload_.given_panel_width) return only(workload_.given_panel_width);
        if (trial_.takes_dots())
            return machine_.has_many_registers() ? Widths{4, 4, 8, 2} : Widths{3, 3, 4, 1};
        if (trial_.tile.amx()) return only(channels > lanes ? amx_panel_width : lanes);
        const int widest = int(std::min<Dim>(round_up(channels, lanes), widest_panel(machine_)));
        return {by_line() ? std::max(lanes, trial_.tile.d_block) : std::min(2 * lanes, widest),
                best_panel_width(machine_, channels), widest, lanes};
    }

    // Returns the cycles of one worker.
    double choose_tile() {
        const Dim channels = trial_.stencil.target_channels;
        const auto [narrowest, usual, widest, step] = panel_widths();
        std::pair<double, int> best{HUGE_VAL, usual};
        for (int width = widest; width >= narrowest; width -= step) {
            if (trial_.tile.d_block && width % trial_.tile.d_block != 0) continue;
            set_panel_width(width);
            const Dim whole_panels = channels / width;
            double cycles = double(whole_panels) * cost_(cost_.panel(width), sizes_);
            if (channels % width != 0) cycles += cost_(cost_.panel(channels % width), sizes_);
            if (width != usual && !by_line()) cycles *= unusual_width;
            if (width == machine_.lanes && width < channels) cycles *= single_vector;
            if (packs_near() && trial_.block_bytes() > room_for_block()) cycles *= overflowing_block;
            if (cycles < best.first) best = {cycles, width};
        }
        const auto [cycles, width] = best;
        set_panel_width(width);
        trial_.workers = workers_worth(machine_, cycles * double(trial_.stencil.groups), Sharing::input);
        panel_weight_ = cycles / double(trial_.group_panels()) / cost_(cost_.panel(width), sizes_);
        return cycles * double(trial_.stencil.groups);
    }

    // About `count` boxes. Lines are cut last, since that shortens the tiles.
    Grid<pixel::axes> boxes(Dim count) const {
        const bool cuts_lines = count > volume(sizes_) / sizes_[pixel::width];
        Grid<pixel::axes> grid{};
        for (int axis = 0; axis < pixel::width; ++axis) {
            const bool is_split = cuts_lines || (trial_.walk == WalkKind::flat && axis < pixel::height);
            grid.axes[axis] = is_split ? GridAxis::split(sizes_[axis]) : GridAxis{sizes_[axis]};
        }
        grid.axes[pixel::width] =
            cuts_lines ? GridAxis{sizes_[pixel::width]} : GridAxis::whole(sizes_[pixel::width]);
        return grid.cut_in_order(count);
    }

    void choose_pieces() {
        constexpr Dim pieces_per_worker = 4;
        const BoxCost::Panel panel = cost_.panel(trial_.tile.columns);
        // Lines must stay whole, and a flat box is within a plane.
        const Dim planes = trial_.walk == WalkKind::flat ? sizes_[pixel::image] * sizes_[pixel::depth] : 1;
        const Dim most_boxes = volume(sizes_) / (by_line() ? sizes_[pixel::width] : 1);
        const Dim panels = trial_.stencil.groups * trial_.group_panels();
        const Dim largest_set =
            by_line() && trial_.packs ? 1 : Dim(l2_ * share_of_set) / trial_.panel_bytes();
        const Grid<3> coarsest{{GridAxis{panels, 1, ceil_div(panels, std::max<Dim>(largest_set, 1))},
                                GridAxis::split(planes),
                                {most_boxes / planes}}};
        std::tuple best{HUGE_VAL, coarsest[0], boxes(most_boxes)};
        search_grids(coarsest, trial_.workers, pieces_per_worker, [&](const Grid<3>& grid) {
            trial_.sets = grid[0];
            trial_.boxes = boxes(planes * grid[2].parts);
            const double cycles = loop_cycles(panel);
            if (cycles < std::get<0>(best)) best = {cycles, trial_.sets, trial_.boxes};
            return cycles;
        });
        std::tie(trial_.cycles, trial_.sets, trial_.boxes) = best;
    }

    double fetching(double bytes) const {
        return fetch_cycles(bytes) * (trial_.tile.amx() ? exposed_fetch_on_amx : 1);
    }

    double loop_cycles(const BoxCost::Panel& panel) const {
        const Dim own_pieces = ceil_div(trial_.pieces(), trial_.workers),
                  own_sets = ceil_div(own_pieces, trial_.boxes.pieces());
        const auto set_bytes = double(trial_.set_bytes());
        const Dim fetches = trial_.depth_blocks() > 1 && !packs_near() ? own_pieces : own_sets;
        const Dim packings = !trial_.packs               ? 0
                             : trial_.keeps_packed_set() ? own_sets
                                                         : own_pieces * trial_.stencil.phases();
        const double packing = (packs_near() ? packing_near : packing_far) *
                               transposition_cycles(machine_, set_bytes / sizeof(float));
        return parallel_cycles(trial_.pieces(), cycles_of_piece(panel), trial_.workers) +
               fetching(set_bytes) * double(fetches) + packing * double(packings);
    }

    double cycles_of_piece(const BoxCost::Panel& panel) const {
        const Stencil& stencil = trial_.stencil;
        const PerPixelAxis<Dim> box = trial_.largest_box();
        double read_pixels = 1;
        for (int axis = 0; axis < pixel::axes; ++axis) {
            const WindowAxis& along = phase_[axis];
            read_pixels *= double(std::min(
                {box[axis] * along.kernel, (box[axis] - 1) * along.stride + along.reach(), along.in}));
        }
        const auto set_size = double(trial_.set_size());
        const double sums_bytes = double(volume(box)) * set_size * trial_.tile.columns * sizeof(float);
        if (trial_.has_partial_sums() && sums_bytes > l2_ * share_of_sums && volume(box) > 1) return HUGE_VAL;

        // A box's source serves all panels of its group if it stays in cache.
        const double source_bytes =
            read_pixels *
            double(bytes_of(trial_.tile.a_type, trial_.folded_window ? 1 : stencil.source_channels));
        const double groups = std::ceil(set_size / double(trial_.group_panels()));
        // A narrow last panel lightens the average set, but the worker that has none finishes last unless it
        // gets help.
        const double weight = trial_.set_size() >= trial_.group_panels()
                                  ? panel_weight_
                                  : std::lerp(panel_weight_, std::max(panel_weight_, 1.0),
                                              1 / double(ceil_div(trial_.pieces(), trial_.workers)));
        double cycles = cost_(panel, box) * weight * set_size +
                        fetching(source_bytes * (source_bytes > l2_ * share_of_source ? set_size : groups));
        if (trial_.walk == WalkKind::flat) cycles += padding_cycles(groups);
        if (stencil.source_channels * stencil.taps() < shallow_depth && trial_.group_panels() > 1 &&
            (trial_.set_size() < trial_.group_panels() || sums_bytes > l2_ / 2))
            cycles *= scattered_stores;
        if (trial_.workers > 1 && trial_.sets.parts > 1 && !trial_.target_block)
            cycles += shared_pixel_cycles * double(volume(box));
        return cycles;
    }

    // Of a piece's padded copies. A worker that has only one box keeps its copy.
    double padding_cycles(double groups) const {
        const Dim bytes = PaddedPixel(trial_).box_bytes(trial_);
        if (bytes > std::min(machine_.caches.l2, worker_scratch_limit) / 3 ||
            (trial_.packs && trial_.block_bytes() > worker_scratch_limit))
            return HUGE_VAL;
        const bool is_kept = trial_.boxes.pieces() * trial_.stencil.phases() * trial_.stencil.groups == 1;
        const double copies =
            is_kept ? 1 / double(ceil_div(trial_.sets.parts, trial_.workers)) : cost_.phase_weight() * groups;
        return copies * double(bytes) / cache_line * cycles_to_copy_line;
    }

    const Workload& workload_;
    const Machine& machine_ = workload_.machine;
    const double l2_ = double(machine_.caches.l2);
    ChannelBlocking trial_;
    const BoxCost cost_{workload_, trial_};
    const Phase& phase_ = cost_.phase();
    const PerPixelAxis<Dim>& sizes_ = cost_.sizes();
    double panel_weight_ = 1; // the average panel against a whole one
};

} // namespace

int ChannelBlocking::most_rows(Isa isa) const {
    return std::min(tile.rows, walk == WalkKind::lines ? longest_segment(isa, tile.columns / isa.lanes)
                                                       : most_tile_rows(isa, tile));
}

std::optional<ChannelBlocking> best_blocking(const Workload& workload, const ChannelBlocking& way,
                                             double to_beat) {
    return ChannelSearch(workload, way).run(to_beat);
}

} // namespace plugdnn::jit

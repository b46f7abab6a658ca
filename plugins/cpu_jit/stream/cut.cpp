#include "stream/cut.hpp"

#include <cmath>
#include <tuple>

#include "plan/cycles.hpp"

namespace plugdnn::jit::stream {
namespace {

// ---- In cycles ----

constexpr double call_cycles = 40, light_step_cycles = .5, heavy_step_cycles = 5;
// To pass partial results from core to core.
constexpr double exchange_cycles = 16000;
// To write one run beside another worker's, whose prefetchers intrude on it.
constexpr double border_cycles = 400;
// To start a piece's streams through memory, and to see to its partial results.
constexpr double piece_cycles = 8000;

// ---- Sizes of pieces and blocks ----

// Runs of fewer elements than these starve the prefetchers.
constexpr Dim shortest_run = 256;   // of a piece
constexpr Dim reused_run = 1024;    // of a block that several stages pass over
constexpr Dim streaming_run = 2048; // of a block that is read only once

// The share of their time for which the workers must be busy.
constexpr double least_efficiency = 0.8;

// What a sweep takes at a time.
constexpr Dim bundle_elements = 64;
constexpr Dim bundle_rows = 4;
constexpr Dim rows_finished_together = 16;

// A sample is at least this part of its population, in whole vectors.
constexpr Dim sample_divisor = 32;
constexpr Dim sample_granule = 16;

class Cutter {
public:
    Cutter(const Formula& formula, const Space& space, const Machine& machine)
        : machine_(machine), formula_(formula), space_(space), rank_(static_cast<int>(space.axes.size())) {
        loads_.reserve(formula.stages.size());
        for (const Stage& stage : formula.stages) cycles_ += loads_.emplace_back(load_of(stage)).cycles;
    }

    std::vector<PhaseCut> cuts() {
        PhaseCut cut = first_phase();
        std::vector<PhaseCut> cuts{cut};
        while (cut.end_stage < std::ssize(loads_)) {
            cut = phase_from(cut.end_stage, cut.backwards != cut.covers_all, machine_.cores);
            cuts.push_back(cut);
        }
        return cuts;
    }

private:
    // One phase on fewer workers may beat several on many.
    PhaseCut first_phase() {
        const PhaseCut widest = phase_from(0, false, machine_.cores);
        PhaseCut cut = widest;
        for (int fewer = workers_worth(machine_, cycles_, Sharing::nothing) / 2;
             cut.end_stage < std::ssize(loads_); fewer /= 2) {
            if (fewer == 0 || cycles_ / fewer > exchange_cycles) return widest;
            cut = phase_from(0, false, fewer);
        }
        return cut;
    }

    // The longest phase from `first` on that can be cut well.
    PhaseCut phase_from(int first, bool backwards, int most_workers) const {
        for (auto end = static_cast<int>(loads_.size());; --end) {
            // Either each block is retried by itself, or whole phases are.
            const bool is_everything = first == 0 && end == std::ssize(loads_);
            if (first < formula_.retried_stages && !is_everything)
                end = std::min(end, formula_.retried_stages);
            PhaseCut cut = uncut(first, end, backwards);
            cut.workers = std::min(cut.workers, most_workers);
            if (!divide(cut) && end > first + 1) continue;
            cut.workers = int(std::min<Dim>(cut.workers, cut.grid.pieces()));
            return cut;
        }
    }

    struct Load {
        Extents sizes;
        Dim volume;
        Slots streamed;         // The slots that have a value for each element.
        bool has_rows;          // Whether a sweep can run along the last axis,
        bool has_short_columns; // and keeps the results of its folds, one for each column, in registers.
        double cycles;
    };

    Dim volume_of(const Extents& extents, int first_axis = 0) const {
        return volume(Shape(extents.begin() + first_axis, extents.begin() + rank_));
    }

    Dim element_bytes(Slots slots) const {
        Dim bytes = 0;
        for_each_slot(slots, [&](int slot) { bytes += bytes_of(formula_.slots[slot].type); });
        return bytes;
    }

    Load load_of(const Stage& stage) const {
        Load load{extents_of(stage, space_)};
        load.volume = volume_of(load.sizes);
        load.has_rows = rank_ > 0;
        for_each_slot(stage.reads | stage.writes, [&](int slot) {
            if (formula_.slots[slot].axes == stage.axes) load.streamed |= slot_bit(slot);
            load.has_rows =
                load.has_rows && space_.axes.back().strides[slot] <= bytes_of(formula_.slots[slot].type);
        });
        load.has_short_columns = load.has_rows && rank_ > 1 &&
                                 load.sizes[rank_ - 1] <= longest_packed_row(machine_) &&
                                 load.volume >= many_elements && !any_spans(stage.folds, rank_ - 1);
        double vector_cycles = 0;
        for (const Step& step : stage.steps)
            vector_cycles += step.is_heavy() ? heavy_step_cycles : light_step_cycles;
        constexpr Dim fewest_lanes = 4; // Shorter rows share a vector.
        const Dim row = rank_ > 0 ? space_.axes.back().size : 1;
        const double vectors =
            double(load.volume) / double(std::clamp<Dim>(row, fewest_lanes, machine_.lanes));
        const double bytes = double(load.volume) * double(element_bytes(load.streamed));
        load.cycles = call_cycles + std::max(streaming_cycles(machine_, bytes), vectors * vector_cycles);
        return load;
    }

    // What the stages of a phase ask of its cut.
    struct Demands {
        uint32_t free_axes; // A bit for each axis of the space that may be cut.
        Slots folds;
        bool writes;       // Whether it writes a value for each element.
        bool reuses;       // Whether several stages pass over the same elements.
        Dim block_volume;  // The elements that a block should have,
        Dim cached_volume; // and the most that stay in the core's caches.
    };

    std::span<const Load> loads_of(const PhaseCut& cut) const {
        return std::span(loads_).subspan(cut.first_stage, cut.end_stage - cut.first_stage);
    }

    // The stages from `first` to `end` as one piece.
    PhaseCut uncut(int first, int end, bool backwards) const {
        PhaseCut cut{
            .first_stage = first, .end_stage = end, .sizes = loads_[first].sizes, .backwards = backwards};
        for (const Load& load : loads_of(cut)) {
            for (int axis = 0; axis < rank_; ++axis)
                cut.sizes[axis] = std::max(cut.sizes[axis], load.sizes[axis]);
            cut.cycles += load.cycles;
        }
        cut.piece = cut.sizes;
        cut.covers_all = std::any_of(formula_.stages.begin() + first, formula_.stages.begin() + end,
                                     [&](const Stage& stage) { return formula_.covers_all(stage); });
        // Where several phases pass over the data, each leaves the same part to the same worker.
        constexpr double nearly_all = .9;
        cut.workers = cut.covers_all && cut.cycles < nearly_all * cycles_
                          ? workers_worth(machine_, cycles_, Sharing::input)
                          : workers_worth(machine_, cut.cycles, Sharing::nothing);
        return cut;
    }

    // Every stage must have the whole axis, and no fold that the phase itself reads may span it.
    uint32_t free_axes_of(const PhaseCut& cut) const {
        const Slots awaited = slots_of(formula_, cut, &Stage::folds) & slots_of(formula_, cut, &Stage::reads);
        uint32_t axes = 0;
        for (int axis = 0; axis < rank_; ++axis) {
            bool is_free = cut.sizes[axis] > 1 && !any_spans(awaited, axis);
            for (const Load& load : loads_of(cut)) is_free &= load.sizes[axis] == cut.sizes[axis];
            axes |= uint32_t{is_free} << axis;
        }
        return axes;
    }

    Demands demands_of(const PhaseCut& cut) const {
        Dim largest = 0;
        for (const Load& load : loads_of(cut)) largest = std::max(largest, load.volume);
        Slots streamed = 0;
        int passes = 0;
        for (const Load& load : loads_of(cut)) {
            if (load.volume < largest) continue;
            streamed |= load.streamed;
            ++passes;
        }
        const Dim bytes = std::max<Dim>(element_bytes(streamed), 1);
        // A block leaves room for what belongs to its rows and columns, and for the prefetchers.
        const Dim first_cache = machine_.caches.l1 * 2 / 3, second_cache = machine_.caches.l2 / 2;
        Demands demands{.free_axes = free_axes_of(cut),
                        .folds = slots_of(formula_, cut, &Stage::folds),
                        .writes = (streamed & slots_of(formula_, cut, &Stage::writes)) != 0,
                        .reuses = passes > 1,
                        .cached_volume = second_cache / bytes};
        demands.block_volume = demands.reuses ? first_cache / bytes : demands.cached_volume;
        if (loads_of(cut).size() == 1) demands.block_volume = largest;
        // Blocks go backwards, but each is read forwards, and must be gone through before it is evicted.
        if (cut.backwards && turns_blocks(machine_, largest * bytes, cut.workers))
            demands.block_volume = std::min(demands.block_volume, demands.cached_volume / 4);
        return demands;
    }

    bool spans(int folded_slot, int axis) const {
        return !(formula_.slots[folded_slot].axes & space_.axes[axis].members);
    }

    bool any_spans(Slots folds, int axis) const {
        bool found = false;
        for_each_slot(folds, [&](int slot) { found |= spans(slot, axis); });
        return found;
    }

    // The most rows that one running result takes in. A sweep folds within a row by itself, and down short
    // rows.
    Dim depth(const PhaseCut& cut) const {
        Dim deepest = 1;
        for (int stage = cut.first_stage; stage < cut.end_stage; ++stage) {
            for_each_slot(formula_.stages[stage].folds, [&](int slot) {
                Dim rows = 1;
                const Load& load = loads_[stage];
                for (int axis = 0; axis < rank_ - load.has_rows; ++axis) {
                    const Dim extent = spans(slot, axis) ? std::min(cut.piece[axis], load.sizes[axis]) : 1;
                    rows *=
                        load.has_short_columns && axis == rank_ - 2 ? ceil_div(extent, deepest_fold) : extent;
                }
                deepest = std::max(deepest, rows);
            });
        }
        return deepest;
    }

    static bool is_balanced(double shares, int workers) {
        return shares >= least_efficiency * workers * std::ceil(shares / workers);
    }

    // False if the result is poor.
    bool divide(PhaseCut& cut) const {
        const Demands demands = demands_of(cut);
        if (cut.workers == 1 && volume_of(cut.sizes) <= demands.block_volume && depth(cut) <= deepest_fold)
            return true;
        cut_free_axes(cut, demands);
        const double shares = double(volume_of(cut.sizes)) / double(volume_of(cut.piece));
        return is_balanced(shares, cut.workers) && depth(cut) <= deepest_fold && suits_caches(cut, demands);
    }

    // Cuts from the outermost axis on into single positions, until an axis is enough to cut into ranges.
    void cut_free_axes(PhaseCut& cut, const Demands& demands) const {
        Dim pieces = 1;
        for (uint32_t left = demands.free_axes; left != 0;) {
            const int axis = std::countr_zero(left);
            left &= left - 1;
            cut.piece[axis] = 1;
            const bool too_coarse = !is_balanced(double(pieces * cut.sizes[axis]), cut.workers) ||
                                    volume_of(cut.piece) > demands.block_volume;
            const bool can_refine =
                left != 0 && volume_of(cut.sizes, std::countr_zero(left)) >= 2 * shortest_run;
            if (!(too_coarse && can_refine) && (left == 0 || depth(cut) <= deepest_fold))
                return cut_into_ranges(cut, axis, pieces, demands);
            pieces *= cut.sizes[axis];
        }
    }

    // The cut has one position of the axis in its piece so far.
    void cut_into_ranges(PhaseCut& cut, int axis, Dim outer_pieces, const Demands& demands) const {
        const Dim size = cut.sizes[axis], unit_volume = volume_of(cut.piece),
                  run = volume_of(cut.sizes, axis + 1);
        // Where an outer axis stays whole, the ranges are strips, which must not be thin.
        const auto shortest = [&](Dim least_run) { return unit_volume > run ? ceil_div(least_run, run) : 1; };
        const double cycles_of_element = cut.cycles / double(volume_of(cut.sizes));
        const Dim worth_a_border = demands.writes ? Dim(border_cycles / cycles_of_element) : 0;
        const Dim most_ranges =
            std::max<Dim>(size / shortest(std::clamp(worth_a_border, shortest_run, reused_run)), 1);
        const Dim bundle = run == 1 ? bundle_elements : bundle_rows;
        GridAxis ranges{size, run == 1 || size >= 8 * bundle * cut.workers ? bundle : 1};

        cut.axis = axis;
        cut.piece[axis] = size;
        // With room to round the ranges up.
        if (any_spans(demands.folds, axis))
            ranges.parts = std::min(ceil_div(depth(cut), deepest_fold - deepest_fold / 8), most_ranges);
        const auto workers = int(std::min<Dim>(cut.workers, outer_pieces * most_ranges));
        double least = HUGE_VAL;
        search_grids(Grid<2>{{GridAxis::split(outer_pieces), ranges}}, workers, workers > 1 ? 2 : 1,
                     [&](const Grid<2>& grid) {
                         const double piece = cycles_of_element * double(unit_volume * grid[1].longest());
                         const double cycles = parallel_cycles(grid.pieces(), piece + piece_cycles, workers);
                         if (grid[1].parts > most_ranges) return HUGE_VAL;
                         if (cycles < least) std::tie(least, cut.grid) = std::tie(cycles, grid);
                         return cycles;
                     });
        cut.piece[axis] = cut.grid[1].longest();

        Dim block = std::max(demands.block_volume / unit_volume,
                             shortest(demands.reuses ? reused_run : streaming_run));
        if (2 * block > rows_finished_together) block = round_up(block, rows_finished_together);
        if (unit_volume * bundle <= demands.cached_volume) block = round_up(block, bundle);
        cut.block = std::min(block, cut.piece[axis]);
    }

    // Strips of the tensors are slow to read, which only their reuse makes up for.
    bool suits_caches(const PhaseCut& cut, const Demands& demands) const {
        if (cut.axis < 0) return volume_of(cut.sizes) <= demands.cached_volume;
        const Dim run = cut.block * volume_of(cut.sizes, cut.axis + 1);
        const Dim block_volume = volume_of(cut.piece) / cut.piece[cut.axis] * cut.block;
        if (demands.reuses && block_volume == volume_of(cut.sizes))
            return block_volume <= 2 * demands.cached_volume;
        return run >= streaming_run || run == block_volume ||
               (demands.reuses && block_volume <= demands.cached_volume);
    }

    const Machine& machine_;
    const Formula& formula_;
    const Space& space_;
    int rank_;
    double cycles_ = 0;
    std::vector<Load> loads_; // By stage.
};

} // namespace

Extents extents_of(const Stage& stage, const Space& space) {
    Extents extents;
    extents.fill(1);
    Dim population = 1;
    for (size_t axis = 0; axis < space.axes.size(); ++axis) {
        if (stage.axes & space.axes[axis].members) extents[axis] = space.axes[axis].size;
        if (stage.sampled & space.axes[axis].members) population *= extents[axis];
    }
    // A sample takes the inner axes whole, until it is large enough.
    Dim wanted = round_up(ceil_div(population, sample_divisor), sample_granule);
    for (size_t axis = space.axes.size(); axis-- > 0;) {
        if (!(stage.sampled & space.axes[axis].members)) continue;
        extents[axis] = std::min(extents[axis], wanted);
        wanted = ceil_div(wanted, extents[axis]);
    }
    return extents;
}

Slots slots_of(const Formula& formula, const PhaseCut& cut, Slots Stage::*kind) {
    Slots slots = 0;
    for (int stage = cut.first_stage; stage < cut.end_stage; ++stage) slots |= formula.stages[stage].*kind;
    return slots;
}

std::vector<PhaseCut> choose_cuts(const Formula& formula, const Space& space, const Machine& machine) {
    return Cutter(formula, space, machine).cuts();
}

} // namespace plugdnn::jit::stream

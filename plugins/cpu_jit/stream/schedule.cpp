#include "stream/schedule.hpp"

#include <xmmintrin.h>

#include <utility>

#include "plan/caches.hpp"
#include "plan/cycles.hpp"

namespace plugdnn::jit::stream {
namespace {

constexpr Dim line_floats = cache_line / sizeof(float);
// Partial results come from the other cores' caches, which is slow.
constexpr double cycles_per_merged_byte = .5;
constexpr Dim most_bytes_merged_alone = 32 << 10;

Slots full_tensors_of(const Formula& formula) {
    Slots slots = 0;
    for (int index = 0; index < std::ssize(formula.slots); ++index)
        if (formula.slots[index].tensor && formula.slots[index].axes == formula.all_axes())
            slots |= slot_bit(index);
    return slots;
}

Dim full_tensor_bytes(const Formula& formula) {
    Dim bytes = 0;
    for_each_slot(full_tensors_of(formula),
                  [&](int slot) { bytes += bytes_of(formula.slots[slot].type, volume(formula.model())); });
    return bytes;
}

// The outputs that would only push the inputs out of the last cache, and be gone before anyone reads them.
// Where the inputs are read more than once, that pays sooner.
Slots outputs_to_stream(const Formula& formula, Dim bytes, Dim cache) {
    const auto passes = std::count_if(formula.stages.begin(), formula.stages.end(),
                                      [&](const Stage& stage) { return formula.covers_all(stage); });
    if (bytes <= (passes > 1 ? cache : cache * 3 / 2)) return 0;
    Slots outputs = 0;
    for_each_slot(full_tensors_of(formula), [&](int index) {
        const Slot& slot = formula.slots[index];
        if (slot.role == Slot::Role::output && slot.type == dnnl_f32) outputs |= slot_bit(index);
    });
    for (const Stage& stage : formula.stages) outputs &= ~stage.reads;
    return outputs;
}

// `length` is whole cache lines.
void fill(std::byte* start, Dim length, uint64_t bits) {
    auto* pairs = reinterpret_cast<uint64_t*>(start);
    for (Dim done = 0; done < length; done += line_floats)
        std::fill_n(pairs + done / 2, line_floats / 2, bits);
}

uint64_t twice(uint32_t word) { return uint64_t{word} << 32 | word; }

uint64_t identity_of(const Slot& slot) {
    const uint32_t bits = identity_bits(slot.fold);
    return slot.type == dnnl_f64 ? std::bit_cast<uint64_t>(double{std::bit_cast<float>(bits)}) : twice(bits);
}

// Runs `attempt` with units of one, and once more if it changes any. `length` is whole cache lines.
template <class Attempt>
void with_units(std::byte* units, Dim length, const Attempt& attempt) {
    constexpr auto one = std::bit_cast<uint32_t>(1.f);
    fill(units, length, twice(one));
    attempt();
    const auto* words = reinterpret_cast<const uint32_t*>(units);
    uint32_t changes = 0;
#pragma omp simd reduction(| : changes)
    for (Dim index = 0; index < length; ++index) changes |= words[index] ^ one;
    if (changes != 0) attempt();
}

// The piece that lies as far from the end of a worker's share as `piece` does from its start.
Dim mirrored(Dim piece, Dim pieces, int workers) {
    const Dim shorter = pieces / workers, longer_shares = pieces % workers;
    const bool in_longer = piece < longer_shares * (shorter + 1);
    const Range share =
        even_share(pieces, workers, in_longer ? piece / (shorter + 1) : (piece - longer_shares) / shorter);
    return share.begin + share.end - 1 - piece;
}

Dim sample_size(const Stage& stage, const Space& space) {
    const Extents extents = extents_of(stage, space);
    Dim count = 1;
    for (size_t axis = 0; axis < space.axes.size(); ++axis)
        if (stage.sampled & space.axes[axis].members) count *= extents[axis];
    return count;
}

} // namespace

Schedule::Schedule(const Planner& planner, const Machine& machine, const Formula& formula, Space space)
    : numbers_(formula.numbers),
      full_tensors_(full_tensors_of(formula)),
      machine_(machine),
      bytes_(full_tensor_bytes(formula)),
      homes_(formula.slots.size()) {
    const std::vector<PhaseCut> cuts = choose_cuts(formula, space, machine);
    for (size_t slot = 0; slot < homes_.size(); ++slot)
        homes_[slot] = {formula.slots[slot].home.row, size_t(space.table[slot])};
    const Placement placement = place_temporaries(planner, formula, space, cuts);
    const Slots streamed = outputs_to_stream(formula, bytes_, share_of_last_cache(machine_, machine.cores));
    phases_.reserve(cuts.size());
    for (const PhaseCut& cut : cuts) {
        phases_.push_back(make_phase(formula, space, cut, placement, streamed));
        cycles_ += parallel_cycles(cut.workers, cut.cycles / cut.workers, cut.workers);
    }
    if (formula.unit_slot >= 0) plan_retry(formula, cuts, placement[formula.unit_slot]);
    for (const Stage& stage : formula.stages)
        if (stage.sampled) numbers_[stage.sample_weight] = 1.f / float(sample_size(stage, space));
    strides_ = std::move(space.table);
}

void Schedule::plan_retry(const Formula& formula, std::span<const PhaseCut> cuts, const Room& units) {
    retry_ = {formula.unit_slot, units.length};
    for (const PhaseCut& cut : cuts) retry_.phases += cut.end_stage <= formula.retried_stages;
    if (retry_.phases == 0) retry_.passes = formula.retried_stages;
}

// Gives a temporary the strides of a tensor with those of `extents` that lie on its own axes.
Schedule::Room Schedule::lay_out(const Formula& formula, int slot, const Extents& extents,
                                 const PhaseCut& cut, Space& space) {
    const Axes axes = formula.slots[slot].axes;
    const bool aligns_rows = axes == formula.all_axes() && formula.slots[slot].role == Slot::Role::kept;
    Room room{bit_width(formula.slots[slot].type) / 32, 1};
    for (auto axis = static_cast<int>(space.axes.size()) - 1; axis >= 0; --axis) {
        if (axes & space.axes[axis].members) {
            space.axes[axis].strides[slot] = bytes_of(dnnl_f32, room.length);
            const bool is_long_row = axis + 1 == std::ssize(space.axes) && extents[axis] > line_floats;
            room.length *= aligns_rows && is_long_row ? round_up(extents[axis], line_floats) : extents[axis];
        } else {
            room.copies *= cut.pieces_along(axis);
        }
    }
    room.length = round_up(room.length, line_floats);
    room.pitch = bytes_of(dnnl_f32, room.length);
    // Of many copies, neighbours mostly belong to one worker.
    constexpr Dim few_for_each_worker = 8;
    if (room.copies > 1 && cut.workers > 1 && room.copies <= few_for_each_worker * cut.workers)
        room.pitch += gap_between_workers(room.pitch);
    return room;
}

Schedule::Placement Schedule::place_temporaries(const Planner& planner, const Formula& formula, Space& space,
                                                std::span<const PhaseCut> cuts) {
    Placement placement;
    int workers = 1;
    const Extents whole = extents_of({.axes = formula.all_axes()}, space);
    for (auto cut = cuts.begin(); cut != cuts.end(); ++cut) {
        Slots read_later = 0;
        for (auto later = cut + 1; later != cuts.end(); ++later)
            read_later |= slots_of(formula, *later, &Stage::reads);
        for_each_slot(slots_of(formula, *cut, &Stage::writes), [&](int slot) {
            if (formula.slots[slot].tensor) return;
            const bool shared = slot == formula.unit_slot ? cuts.size() > 1 : read_later & slot_bit(slot);
            const Room room = lay_out(formula, slot, shared ? whole : cut->block_extents(), *cut, space);
            placement[slot] = room;
            if (shared) {
                homes_[slot].offset = planner.book_scratch(room.pitch * room.copies).offset;
            } else {
                own_slots_ |= slot_bit(slot);
                homes_[slot].offset = worker_stride_;
                worker_stride_ += bytes_of(dnnl_f32, room.length);
                workers = std::max(workers, cut->workers);
            }
        });
    }
    const ScratchSlot own = book_apart(planner, worker_stride_, workers);
    worker_stride_ = Dim(own.worker_stride);
    for_each_slot(own_slots_, [&](int slot) { homes_[slot].offset += own.offset; });
    return placement;
}

Schedule::Phase Schedule::make_phase(const Formula& formula, const Space& space, const PhaseCut& cut,
                                     const Placement& placement, Slots streamed) const {
    Phase phase{.slots = slots_of(formula, cut, &Stage::reads) | slots_of(formula, cut, &Stage::writes),
                .workers = cut.workers,
                .backwards = cut.backwards,
                .turns_blocks = cut.backwards && turns_blocks(machine_, bytes_, cut.workers),
                .grid = cut.grid,
                .block = cut.block};
    phase.passes.reserve(cut.end_stage - cut.first_stage);
    for (int stage = cut.first_stage; stage < cut.end_stage; ++stage)
        phase.streams |=
            phase.passes.emplace_back(formula.stages[stage], space, cut, machine_, streamed).streams();
    for_each_slot(slots_of(formula, cut, &Stage::folds), [&](int slot) {
        const Slot& folded = formula.slots[slot];
        std::vector<Accumulator>& accumulators = own_slots_ & slot_bit(slot) ? phase.own : phase.shared;
        accumulators.push_back({placement[slot], slot, folded.fold, folded.type, identity_of(folded)});
    });
    if (cut.axis >= 0) divide(phase, formula, space, cut, placement);
    Dim merged = 0;
    for (const Accumulator& shared : phase.shared)
        merged += bytes_of(dnnl_f32, shared.length * (shared.copies - 1));
    if (merged > most_bytes_merged_alone)
        phase.merging_workers = workers_worth(machine_.with_cores(phase.workers),
                                              double(merged) * cycles_per_merged_byte, Sharing::input);
    return phase;
}

// Pieces that lie across a fold move on to the next copy of its results.
void Schedule::divide(Phase& phase, const Formula& formula, const Space& space, const PhaseCut& cut,
                      const Placement& placement) const {
    const Slots folds = slots_of(formula, cut, &Stage::folds);
    PerSlot<Dim> copy_strides;
    for_each_slot(folds, [&](int slot) { copy_strides[slot] = placement[slot].pitch; });
    for (int axis = cut.axis; axis >= 0; --axis) {
        const Dim count = cut.pieces_along(axis);
        if (count == 1 && axis != cut.axis) continue;
        Division& division = phase.divisions.emplace_back(count, space.axes[axis].strides,
                                                          std::vector<Dim>(formula.slots.size()));
        for_each_slot(folds, [&](int slot) {
            if (division.strides[slot] == 0)
                division.copy_strides[slot] = std::exchange(copy_strides[slot], copy_strides[slot] * count);
        });
    }
}

Prefetches Schedule::prefetches_for(const Phase& phase, const Pass& pass) const {
    const Residence residence = residence_of(machine_, bytes_, phase.workers);
    Slots earlier = 0, later = 0;
    for (const Pass& other : phase.passes)
        if (&other != &pass) (&other < &pass ? earlier : later) |= other.reads() & full_tensors_;
    if (residence == Residence::own_caches) return {};
    const bool goes_down = pass.course().direction == Direction::down;
    // The last pass to read a block finds it cached, and so has time to fetch the next. That pays from
    // memory, or behind long arithmetic.
    const bool has_time = bytes_ > machine_.caches.l3 || (pass.is_heavy() && !goes_down);
    const Slots far = has_time ? earlier & ~later : 0;
    // The processor's own prefetcher does better on a long run from memory, and on several long rows.
    const bool pays = goes_down
                          ? pass.has_short_rows()
                          : !(earlier | later) && (residence == Residence::last_cache || pass.streams());
    return {.near = pays ? full_tensors_ & ~earlier : 0, .far = far};
}

void Schedule::prepare() {
    for (Phase& phase : phases_) {
        for (Pass& pass : phase.passes) pass.prepare(machine_, prefetches_for(phase, pass));
        for (Accumulator& accumulator : phase.shared) {
            if (accumulator.copies == 1) continue;
            // As f32, s32 results keep their bits.
            const uint8_t type = machine_.lane_type();
            const Step steps[] = {
                {Operation::read, 1, type, true, RowStride::any},
                {Operation::fold, 0, type, true, RowStride::zero, accumulator.fold, {0, -1, -1}}};
            accumulator.merge = Sweep(machine_, steps, {.direction = Direction::down});
        }
    }
}

// Folds some cache lines of all copies into the first, as a tree.
void Schedule::merge(const Accumulator& accumulator, std::byte* first_copy, Range lines) {
    constexpr Dim branches = 256;
    for (Dim distance = 1; distance < accumulator.copies; distance *= branches) {
        const Dim strides[] = {0, distance * accumulator.pitch};
        for (Dim copy = 0; copy + distance < accumulator.copies; copy += distance * branches) {
            const Dim others = std::min(branches - 1, (accumulator.copies - 1 - copy) / distance);
            std::byte* into = first_copy + copy * accumulator.pitch + lines.begin * cache_line;
            accumulator.merge({others,
                               lines.size() * cache_line / bytes_of(accumulator.type),
                               strides,
                               nullptr,
                               {into, into + strides[1]}});
        }
    }
}

void Schedule::run_piece(const Execution& execution, const Phase& phase, Dim piece, int worker) const {
    Tile tile;
    tile.numbers = numbers_.data();
    for_each_slot(phase.slots, [&](int slot) { tile.data[slot] = homes_[slot].in(execution); });
    if (worker > 0)
        for_each_slot(phase.slots & own_slots_,
                      [&](int slot) { tile.data[slot] += worker * worker_stride_; });
    const Slots moving = phase.slots & ~own_slots_;
    const Range range = phase.grid[1].share(piece > 0 ? piece % phase.grid[1].parts : 0);
    for (auto division = phase.divisions.begin(); piece > 0; piece /= division++->count) {
        const Dim part = piece % division->count;
        move_tile(tile, moving, division->strides, division == phase.divisions.begin() ? range.begin : part);
        move_tile(tile, moving, division->copy_strides.data(), part);
    }
    for (const Accumulator& shared : phase.shared)
        if (phase.has_copy_for_each_piece(shared))
            fill(tile.data[shared.slot], shared.length, shared.identity);
    run_blocks(phase, tile, range.size());
    if (phase.streams) _mm_sfence();
}

void Schedule::run_blocks(const Phase& phase, Tile& tile, Dim extent) const {
    if (extent <= phase.block) return run_block(phase, tile, extent);
    const Slots moving = phase.slots & ~own_slots_;
    const Dim step = phase.turns_blocks ? -phase.block : phase.block;
    Dim start = phase.turns_blocks ? round_up(extent, phase.block) - phase.block : 0;
    move_tile(tile, moving, phase.divisions[0].strides, start);
    for (; start >= 0 && start < extent; start += step) {
        run_block(phase, tile, std::min(extent - start, phase.block));
        move_tile(tile, moving, phase.divisions[0].strides, step);
    }
}

void Schedule::run_block(const Phase& phase, Tile& tile, Dim extent) const {
    const std::span passes(phase.passes);
    const auto begin = [&] {
        for (const Accumulator& own : phase.own) fill(tile.data[own.slot], own.length, own.identity);
        for (const Pass& pass : passes.first(retry_.passes)) pass.run(tile, extent);
    };
    retry_.passes > 0 ? with_units(tile.data[retry_.slot], retry_.length, begin) : begin();
    for (const Pass& pass : passes.subspan(retry_.passes)) pass.run(tile, extent);
}

void Schedule::run_phase(const Execution& execution, const Phase& phase) const {
    const auto start_of = [&](const Accumulator& shared) { return homes_[shared.slot].in(execution); };
    for (const Accumulator& shared : phase.shared)
        for (Dim copy = 0; copy < shared.copies && !phase.has_copy_for_each_piece(shared); ++copy)
            fill(start_of(shared) + copy * shared.pitch, shared.length, shared.identity);
    const Dim pieces = phase.grid.pieces();
    if (pieces == 1) return run_piece(execution, phase, 0, 0);
    parallel_for(execution, phase.workers, pieces, [&](Dim claim, int worker) {
        run_piece(execution, phase, phase.backwards ? mirrored(claim, pieces, phase.workers) : claim, worker);
    });
    parallel_for(execution, phase.merging_workers, phase.merging_workers, [&](Dim part, int) {
        for (const Accumulator& shared : phase.shared)
            merge(shared, start_of(shared),
                  even_share(shared.length / line_floats, phase.merging_workers, part));
    });
}

void Schedule::run(const Execution& execution) const {
    const auto run_all = [&](std::span<const Phase> phases) {
        for (const Phase& phase : phases) run_phase(execution, phase);
    };
    if (retry_.phases > 0)
        with_units(homes_[retry_.slot].in(execution), retry_.length,
                   [&] { run_all(std::span(phases_).first(retry_.phases)); });
    run_all(std::span(phases_).subspan(retry_.phases));
}

} // namespace plugdnn::jit::stream

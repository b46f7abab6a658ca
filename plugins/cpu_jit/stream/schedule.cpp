#include "stream/schedule.hpp"

#include <plugdnn/sdk/parallel.hpp>
#include <utility>

namespace plugdnn::jit::stream {
namespace {

constexpr Dim line_floats = cache_line / sizeof(float);

Slots slots_of(const Formula& formula, const Cut& cut, Slots Stage::*kind) {
    Slots slots = 0;
    for (int stage = cut.first_stage; stage < cut.end_stage; ++stage) slots |= formula.stages[stage].*kind;
    return slots;
}

bool is_full_tensor(const Formula& formula, const Slot& slot) {
    return slot.tensor && slot.axes == formula.all_axes();
}

Dim full_tensor_bytes(const Formula& formula) {
    Dim bytes = 0;
    for (const Slot& slot : formula.slots)
        if (is_full_tensor(formula, slot)) bytes += bytes_of(slot.type, volume(formula.model()));
    return bytes;
}

// The outputs that would only push the inputs out of the last cache, and be gone before anyone reads them.
// Inputs that a later phase reads again are worth protecting sooner.
Slots outputs_to_stream(const Formula& formula, Dim bytes, size_t phases) {
    if (bytes <= (phases > 1 ? caches().l3 : caches().l3 * 3 / 2)) return 0;
    Slots outputs = 0;
    for (int index = 0; index < std::ssize(formula.slots); ++index) {
        const Slot& slot = formula.slots[index];
        if (is_full_tensor(formula, slot) && slot.role == Slot::Role::output && slot.type == dnnl_f32)
            outputs |= slot_bit(index);
    }
    for (const Stage& stage : formula.stages) outputs &= ~stage.reads;
    return outputs;
}

void fill(std::byte* start, Dim lines, uint32_t bits) {
    auto* words = reinterpret_cast<uint32_t*>(start);
    for (Dim line = 0; line < lines; ++line, words += line_floats) std::fill_n(words, line_floats, bits);
}

} // namespace

// By slot, for temporaries.
struct Schedule::Placement {
    PerSlot<Dim> lengths; // Of one copy, in whole cache lines.
    PerSlot<Dim> copies;
};

Schedule::Schedule(const Planner& planner, Target target, const Formula& formula, Space space)
    : numbers_(formula.numbers),
      target_(target),
      bytes_(full_tensor_bytes(formula)),
      origins_(formula.slots.size()) {
    const std::vector<Cut> cuts = choose_cuts(formula, space, target, planner.threads());
    for (size_t slot = 0; slot < origins_.size(); ++slot)
        origins_[slot] = {formula.slots[slot].row, space.table[slot]};
    const Placement placement = place_temporaries(planner, formula, space, cuts);
    const Slots streamed = outputs_to_stream(formula, bytes_, cuts.size());
    phases_.reserve(cuts.size());
    for (const Cut& cut : cuts) {
        constexpr double hand_over_seconds = 5e-7;
        phases_.push_back(make_phase(formula, space, cut, placement, streamed));
        seconds_ += cut.seconds + (cut.workers > 1 ? hand_over_seconds : 0);
    }
    for (const Stage& stage : formula.stages) {
        if (!stage.sampled) continue;
        const Extents extents = extents_of(stage, space);
        Dim count = 1;
        for (size_t axis = 0; axis < space.axes.size(); ++axis)
            if (stage.sampled & space.axes[axis].members) count *= extents[axis];
        numbers_[stage.sample_weight] = 1.f / float(count);
    }
    strides_ = std::move(space.table);
}

Schedule::Placement Schedule::place_temporaries(const Planner& planner, const Formula& formula, Space& space,
                                                std::span<const Cut> cuts) {
    Placement placement;
    int workers = 1;
    for (auto cut = cuts.begin(); cut != cuts.end(); ++cut) {
        Slots read_later = 0;
        for (auto later = cut + 1; later != cuts.end(); ++later)
            read_later |= slots_of(formula, *later, &Stage::reads);
        for_each_slot(slots_of(formula, *cut, &Stage::writes), [&](int slot) {
            if (formula.slots[slot].tensor) return;
            const bool shared = read_later & slot_bit(slot);
            Dim length = 1, copies = 1;
            for (auto axis = static_cast<int>(space.axes.size()) - 1; axis >= 0; --axis) {
                if (formula.slots[slot].axes & space.axes[axis].members) {
                    space.axes[axis].strides[slot] = bytes_of(dnnl_f32, length);
                    length *= shared ? space.axes[axis].size : cut->block_extent(axis);
                } else {
                    copies *= cut->pieces_along(axis);
                }
            }
            placement.lengths[slot] = length = round_up(length, line_floats);
            placement.copies[slot] = copies;
            if (shared) {
                origins_[slot].offset = Dim(planner.book_scratch(bytes_of(dnnl_f32, length * copies)).offset);
            } else {
                own_slots_ |= slot_bit(slot);
                origins_[slot].offset =
                    std::exchange(worker_stride_, worker_stride_ + bytes_of(dnnl_f32, length));
                workers = std::max(workers, cut->workers);
            }
        });
    }
    // Prefetchers would carry one worker's lines to the core of the next.
    constexpr Dim page = 4096;
    if (workers > 1) worker_stride_ += page;
    const ScratchSlot own = planner.book_scratch_per_worker(worker_stride_, workers);
    for_each_slot(own_slots_, [&](int slot) { origins_[slot].offset += Dim(own.offset); });
    return placement;
}

Schedule::Phase Schedule::make_phase(const Formula& formula, const Space& space, const Cut& cut,
                                     const Placement& placement, Slots streamed) const {
    Phase phase{.slots = slots_of(formula, cut, &Stage::reads) | slots_of(formula, cut, &Stage::writes),
                .workers = cut.workers,
                .backwards = cut.backwards};
    const Slots folds = slots_of(formula, cut, &Stage::folds);
    phase.passes.reserve(cut.end_stage - cut.first_stage);
    for (int stage = cut.first_stage; stage < cut.end_stage; ++stage)
        phase.passes.emplace_back(formula.stages[stage], space, cut, target_, streamed);
    PerSlot<Dim> copy_strides;
    for_each_slot(folds, [&](int slot) {
        const Fold fold = formula.slots[slot].fold;
        (own_slots_ & slot_bit(slot) ? phase.own : phase.shared)
            .push_back({slot, fold, identity_bits(fold), placement.lengths[slot], placement.copies[slot]});
        copy_strides[slot] = bytes_of(dnnl_f32, placement.lengths[slot]);
    });
    for (int axis = cut.axis; axis >= 0; --axis) {
        const Dim count = cut.pieces_along(axis);
        if (count == 1 && axis != cut.axis) continue;
        Division& division = phase.divisions.emplace_back(count, std::vector<Dim>(formula.slots.size()));
        for_each_slot(phase.slots & ~own_slots_, [&](int slot) {
            const Dim stride = space.axes[axis].strides[slot];
            division.strides[slot] = stride * cut.piece[axis];
            if (stride == 0 && (folds & slot_bit(slot)))
                division.strides[slot] = std::exchange(copy_strides[slot], copy_strides[slot] * count);
        });
        phase.pieces *= count;
    }
    if (cut.axis >= 0) {
        phase.size = cut.sizes[cut.axis];
        phase.piece = cut.piece[cut.axis];
        phase.block = cut.block;
        phase.strides = space.axes[cut.axis].strides;
    }
    return phase;
}

void Schedule::prepare() {
    for (Phase& phase : phases_) {
        // Passes that share a block mostly find it in the core's own caches.
        const Residence residence =
            phase.passes.size() > 1 ? Residence::own_caches : residence_of(bytes_, phase.workers);
        for (Pass& pass : phase.passes) pass.prepare(target_, residence);
        for (Accumulator& accumulator : phase.shared) {
            if (accumulator.copies == 1) continue;
            const Step steps[] = {
                {Operation::read, 1, dnnl_f32, true, RowStride::any},
                {Operation::fold, 0, dnnl_f32, true, RowStride::zero, accumulator.fold, {0, -1, -1}}};
            accumulator.merge = Sweep(target_, steps);
        }
    }
}

// Folds all copies into the first, as a tree.
void Schedule::merge(const Accumulator& accumulator, std::byte* first_copy) {
    constexpr Dim branches = 256;
    const Dim bytes = bytes_of(dnnl_f32, accumulator.length);
    for (Dim distance = 1; distance < accumulator.copies; distance *= branches) {
        const Dim strides[] = {0, distance * bytes};
        for (Dim copy = 0; copy + distance < accumulator.copies; copy += distance * branches) {
            const Dim others = std::min(branches - 1, (accumulator.copies - 1 - copy) / distance);
            std::byte* into = first_copy + copy * bytes;
            accumulator.merge({others, accumulator.length, strides, nullptr, {into, into + strides[1]}});
        }
    }
}

void Schedule::run_piece(const Execution& execution, const Phase& phase, Dim piece, int worker) const {
    Tile tile;
    tile.numbers = numbers_.data();
    for_each_slot(phase.slots, [&](int slot) {
        const auto [row, offset] = origins_[slot];
        tile.data[slot] =
            static_cast<std::byte*>(row < 0 ? execution.call().scratch : execution.call().data[row]) + offset;
    });
    for_each_slot(worker > 0 ? phase.slots & own_slots_ : 0,
                  [&](int slot) { tile.data[slot] += worker * worker_stride_; });
    const Slots moving = phase.slots & ~own_slots_;
    Dim left = phase.piece;
    if (piece > 0) left = std::min(left, phase.size - piece % phase.divisions[0].count * phase.piece);
    for (auto division = phase.divisions.begin(); piece > 0; piece /= division++->count)
        move_tile(tile, moving, division->strides.data(), piece % division->count);
    const auto run_block = [&](Dim extent) {
        for (const Accumulator& own : phase.own)
            fill(tile.data[own.slot], own.length / line_floats, own.identity);
        for (const Pass& pass : phase.passes) pass.run(tile, extent);
    };
    if (left <= phase.block) return run_block(left);
    const Dim blocks = ceil_div(left, phase.block), step = phase.backwards ? -1 : 1;
    Dim block = phase.backwards ? blocks - 1 : 0;
    for (move_tile(tile, moving, phase.strides, block * phase.block); block >= 0 && block < blocks;
         block += step) {
        run_block(std::min(left - block * phase.block, phase.block));
        move_tile(tile, moving, phase.strides, step * phase.block);
    }
}

void Schedule::run(const Execution& execution) const {
    const auto start_of = [&](const Accumulator& shared) {
        return execution.scratch({size_t(origins_[shared.slot].offset)});
    };
    for (const Phase& phase : phases_) {
        for (const Accumulator& shared : phase.shared)
            fill(start_of(shared), shared.length * shared.copies / line_floats, shared.identity);
        if (phase.pieces == 1) {
            run_piece(execution, phase, 0, 0);
            continue;
        }
        parallel_for(execution, phase.workers, phase.pieces, [&](Dim piece, int worker) {
            // A worker's own share is a range of pieces.
            const Dim share =
                phase.backwards && phase.pieces % phase.workers == 0 ? phase.pieces / phase.workers : 1;
            run_piece(execution, phase, piece + share - 1 - piece % share * 2, worker);
        });
        for (const Accumulator& shared : phase.shared) merge(shared, start_of(shared));
    }
}

} // namespace plugdnn::jit::stream

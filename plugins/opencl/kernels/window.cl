// Combines, for each output, the source elements that a list of taps per axis selects. The lists make
// it pooling, resampling or LRN, forward or backward. Every output gathers, so nothing needs atomics.

typedef global const struct WindowTask* Task;
typedef global const struct Tap* TapPointer;

typedef struct {
    TapPointer begin, end;
} TapList;

typedef struct {
    Vector value;
    Vector choice;
} Outcome;

TapList taps_along(const Memory* memory, Task task, int axis, const Index* index) {
    const Access access = &task->taps[axis];
    global const long* bounds =
        memory->tables + line_offset(memory, access, index) + column_offset(memory, access, index->column);
    const TapList list = {(TapPointer)(memory->tables + bounds[0]), (TapPointer)(memory->tables + bounds[1])};
    return list;
}

LARGE Vector load_tap(const Memory* memory, Access access, long line, long column, int count) {
    return load(memory, access, line, column, count);
}

// `count` neighbouring outputs that have the same taps.
INLINED Outcome slide(const Memory* memory, Task task, const Index* index, int count) {
    const TapList depths = taps_along(memory, task, 0, index);
    const TapList heights = taps_along(memory, task, 1, index);
    const TapList widths = taps_along(memory, task, 2, index);
    const long source_line = line_offset(memory, &task->source, index);
    const long choice_line = line_offset(memory, &task->choices, index);
    Outcome outcome = {task->mode == window_max ? -FLT_MAX : 0, 0};
    Vector lost = 0; // What rounding has added to a weighted sum.
    long seen = 0;
#pragma nounroll
    for (TapPointer d = depths.begin; d < depths.end; ++d) {
#pragma nounroll
        for (TapPointer h = heights.begin; h < heights.end; ++h) {
#pragma nounroll
            for (TapPointer w = widths.begin; w < widths.end; ++w, ++seen) {
                const long offset = d->offset + h->offset + w->offset;
                const Vector value =
                    load_tap(memory, &task->source, source_line + offset, index->column, count);
                const Vector number = (float)(d->number + h->number + w->number);
                if (task->mode == window_max) {
                    const Vector best = outcome.value;
                    const Integers wins =
                        seen ? (value > best) | ((value != value) & (best == best)) : (Integers)-1;
                    outcome.value = wins ? value : best;
                    outcome.choice = wins ? number : outcome.choice;
                } else if (task->mode == window_chosen_sum) {
                    const long line = choice_line + d->choice_offset + h->choice_offset + w->choice_offset;
                    const Vector choice = load_tap(memory, &task->choices, line, index->column, count);
                    outcome.value += choice == number ? value : (Vector)0;
                } else {
                    const Vector term = value * (d->weight * h->weight * w->weight) - lost;
                    const Vector total = outcome.value + term;
                    lost = isfinite(total) ? total - outcome.value - term : (Vector)0;
                    outcome.value = total;
                }
            }
        }
    }
    if (task->mode == window_mean && seen) outcome.value /= (float)seen;
    return outcome;
}

KERNEL(window) {
    const Memory memory = KERNEL_MEMORY;
    const Task task = KERNEL_TASK(WindowTask);
    const Index start = tile_start(&task->grid, first_group, step);
#pragma nounroll
    for (int item = get_local_id(0); item < tile_items(&task->grid); item += WORKERS) {
        Index index = start;
        const int count = enter_tile(&task->grid, item, &index);
        if (count == 0) continue;
        const int together = task->lanes_share_taps ? count : 1;
        Outcome outcome = {0, 0};
#pragma nounroll
        for (int lane = 0; lane < count; lane += together) {
            Index own = index;
            own.column += lane;
            const Outcome found = slide(&memory, task, &own, together);
            outcome.value = lane ? (first_lanes(lane) ? outcome.value : (Vector)found.value.s0) : found.value;
            outcome.choice =
                lane ? (first_lanes(lane) ? outcome.choice : (Vector)found.choice.s0) : found.choice;
        }
        if (task->mode == window_max && task->has_choices)
            store(&memory, &task->choices, &index, count, outcome.choice);
        evaluate(&memory, task->finish, &index, count, outcome.value);
    }
}

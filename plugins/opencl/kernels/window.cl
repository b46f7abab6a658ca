// Combines, for each output, the source elements that a list of taps per axis selects. The lists make
// it pooling, resampling, LRN or a depthwise filter, forward or backward. Every output gathers, so nothing
// needs atomics. The columns run along no axis of the window, so the lanes of a vector share their taps.

typedef global const struct WindowTask* Task;
typedef FORM struct WindowForm* Form;

typedef struct {
    global const struct Tap* first;
    int count;
} TapList;

typedef struct {
    Sum sum; // Or the maximum.
    Vector choice;
    int taps;
} Outcome;

// An axis that the window lacks has one tap, which changes nothing.
INLINED void find_taps(const Memory* memory, Task task, Form form, int axis, const Index* index,
                       TapList* list) {
    list->count = 1;
    if (axis >= form->axis_count) return;
    const Access access = {&form->taps[axis], &task->taps[axis]};
    global const long* bounds = memory->tables + line_offset(memory, access, index);
    list->first = (global const struct Tap*)(memory->tables + (Offset)bounds[0]);
    list->count = (uint)(bounds[1] - bounds[0]) / (uint)(sizeof(struct Tap) / sizeof(long));
}

struct Tap joined(Form form, struct Tap outer, int axis, TapList list, int number) {
    if (axis >= form->axis_count) return outer;
    global const struct Tap* own = list.first + number;
    const struct Tap tap = {outer.offset + own->offset, outer.companion_offset + own->companion_offset,
                            outer.weight * own->weight, outer.number + own->number};
    return tap;
}

LARGE Vector load_tap(const Memory* memory, Access access, Offset line, const Index* index) {
    return load(memory, access, line, *index);
}

// A repeated tap changes nothing. It stands in for a branch, which would keep loads from overlapping.
INLINED void take_tap(const Memory* memory, Task task, Form form, const Index* index, struct Tap tap,
                      bool is_repeat, Outcome* outcome) {
    const Access source = {&form->source, &task->source};
    const Access companion = {&form->companion, &task->companion};
    const Vector number = (float)tap.number;
    const Vector so_far = outcome->sum.value;
    Vector value = load_tap(memory, source, tap.offset, index);
    const bool is_first = outcome->taps == 0;
    outcome->taps += !is_repeat;
    if (form->mode == window_max) {
        const Integers wins = is_first ? (Integers)-1 : !(value <= so_far) & (so_far == so_far);
        outcome->sum.value = wins ? value : so_far;
        outcome->choice = wins ? number : outcome->choice;
        return;
    }
    if (form->mode == window_weighted_sum) value *= tap.weight;
    if (form->mode == window_sum_of_squares) value *= value;
    if (form->mode == window_chosen_sum || form->mode == window_filter) {
        const Vector other = load_tap(memory, companion, tap.companion_offset, index);
        value = form->mode == window_filter ? value * other : other == number ? value : (Vector)0;
    }
    if (is_repeat) value = 0;
    outcome->sum = form->is_compensated ? add_compensated(outcome->sum, value) : sum_from(so_far + value);
}

INLINED Vector slide(const Memory* memory, Task task, Form form, const Index* index) {
    const Access source = {&form->source, &task->source};
    const Access companion = {&form->companion, &task->companion};
    TapList widths, heights, depths;
    find_taps(memory, task, form, 0, index, &widths);
    find_taps(memory, task, form, 1, index, &heights);
    find_taps(memory, task, form, 2, index, &depths);
    const int at_once = SPECIALIZED ? form->taps_at_once : 1;
    const struct Tap origin = {line_offset(memory, source, index), line_offset(memory, companion, index), 1,
                               0};
    Outcome outcome = {sum_from(form->mode == window_max ? -FLT_MAX : 0), (Vector)0, 0};
#pragma nounroll
    for (int d = 0; d < depths.count; ++d) {
        const struct Tap plane = joined(form, origin, 2, depths, d);
#pragma nounroll
        for (int h = 0; h < heights.count; ++h) {
            const struct Tap line = joined(form, plane, 1, heights, h);
#pragma nounroll
            for (int w = 0; w < widths.count; w += at_once) {
                FOR_EACH(next, at_once, most_taps_at_once) {
                    const bool is_repeat = next > 0 && w + next >= widths.count;
                    const struct Tap tap = joined(form, line, 0, widths, is_repeat ? w : w + next);
                    take_tap(memory, task, form, index, tap, is_repeat, &outcome);
                }
            }
        }
    }
    if (form->mode == window_max && form->has_companion) store(memory, companion, *index, outcome.choice);
    return form->mode == window_mean && outcome.taps ? outcome.sum.value / (float)outcome.taps
                                                     : outcome.sum.value;
}

KERNEL(window, WindowForm) {
    const Task task = KERNEL_TASK(WindowTask);
    const Form form = FORM_OF(task);
    const Memory memory = KERNEL_MEMORY(task);
    const Index start = tile_start(&task->grid, first_group, step);
#pragma nounroll
    for (int item = get_local_id(0); item < tile_items(&task->grid); item += WORKERS) {
        Index index = start;
        if (enter_item(&task->grid, form->lane_layout, item, &index))
            evaluate(&memory, &form->finish, &index, slide(&memory, task, form, &index));
    }
}

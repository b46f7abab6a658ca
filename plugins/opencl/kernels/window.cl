// Combines, for each result, the source elements that a run of taps per axis selects. The rule of the taps
// makes it pooling, resampling, LRN or a depthwise filter, forward or backward. Every result gathers, so
// nothing needs atomics. The columns run along no axis of the window, so a vector's lanes share their taps.

typedef global const struct WindowTask* Task;
typedef FORM struct WindowForm* Form;

// A tap of the whole window has one position along each axis.
struct Tap {
    long offset, companion_offset;
    float weight;
    int number;
};

typedef struct {
    Sum sum; // Or the maximum.
    Vector choice;
    int taps;
} Outcome;

// An axis that the window lacks has one tap, which changes nothing.
LARGE void find_taps(const Memory* memory, Task task, Form form, int axis, const Index* index, TapRun* run) {
    run->count = 1;
    if (axis >= form->axis_count) return;
    const Access position = {&form->axes[axis].position, &task->positions[axis]};
    const Offset own = line_offset(memory, position, index);
    const Geometry sizes = &task->axes[axis];
    const bool is_dilated = form->axes[axis].is_dilated, is_linear = form->rule == taps_linear;
    if (form->rule == taps_of_window) {
        *run =
            form->is_gradient ? window_readers(sizes, is_dilated, own) : window_taps(sizes, is_dilated, own);
    } else {
        *run = form->is_gradient ? resampling_readers(sizes, is_linear, own)
                                 : resampling_taps(sizes, is_linear, own);
    }
}

INLINED float weight_of(Task task, Form form, int axis, Offset own, Offset other) {
    const Geometry sizes = &task->axes[axis];
    if (form->mode != window_weighted_sum) return 1;
    if (form->rule == taps_of_window)
        return 1.0f / window_taps(sizes, form->axes[axis].is_dilated, other).count;
    return form->is_gradient ? linear_weight(sizes, other, own) : linear_weight(sizes, own, other);
}

INLINED struct Tap joined(const Memory* memory, Task task, Form form, struct Tap outer, int axis, TapRun run,
                          int rank) {
    if (axis >= form->axis_count) return outer;
    const Geometry sizes = &task->axes[axis];
    const Offset position = run.first + rank * run.spacing;
    const int number = run.first_number + rank * run.number_spacing;
    const Coordinate source =
        make_coordinate(memory, form->axes[axis].source_progression, sizes->source_offsets);
    const Coordinate companion =
        make_coordinate(memory, form->axes[axis].companion_progression, sizes->companion_offsets);
    const struct Tap tap = {
        outer.offset + offset_at(source, position),
        outer.companion_offset + offset_at(companion, form->mode == window_filter ? number : position),
        outer.weight * weight_of(task, form, axis, run.own, position),
        outer.number + number * (int)sizes->numbering};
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
    TapRun widths, heights, depths;
    find_taps(memory, task, form, 0, index, &widths);
    find_taps(memory, task, form, 1, index, &heights);
    find_taps(memory, task, form, 2, index, &depths);
    const int at_once = SPECIALIZED ? form->taps_at_once : 1;
    const struct Tap origin = {line_offset(memory, source, index), line_offset(memory, companion, index), 1,
                               0};
    Outcome outcome = {sum_from(form->mode == window_max ? task->empty_maximum : 0), (Vector)0, 0};
#pragma nounroll
    for (int d = 0; d < depths.count; ++d) {
        const struct Tap plane = joined(memory, task, form, origin, 2, depths, d);
#pragma nounroll
        for (int h = 0; h < heights.count; ++h) {
            const struct Tap line = joined(memory, task, form, plane, 1, heights, h);
#pragma nounroll
            for (int w = 0; w < widths.count; w += at_once) {
                FOR_EACH(next, at_once, most_taps_at_once) {
                    const bool is_repeat = next > 0 && w + next >= widths.count;
                    const struct Tap tap =
                        joined(memory, task, form, line, 0, widths, is_repeat ? w : w + next);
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

// The source positions that a result of a window reads along one axis. They are evenly spaced, and are
// found from the sizes, so that no table grows with the axis.

typedef global const struct SlidingAxis* Geometry;

typedef struct {
    Offset own; // The result's position.
    Offset first, spacing;
    int count;
    int first_number, number_spacing; // Of the taps of a window.
} TapRun;

// How many multiples of `step`, from zero on, lie below `end`.
INLINED long multiples_below(long end, long step, bool may_exceed_one) {
    return may_exceed_one ? (max(end, 0L) + step - 1) / step : max(end, 0L);
}

// The taps that fall inside the input.
INLINED TapRun window_taps(Geometry axis, bool is_dilated, Offset output) {
    const long origin = output * axis->stride - axis->padding;
    const long first = multiples_below(-origin, axis->step, is_dilated);
    const long end = min(multiples_below(axis->inputs - origin, axis->step, is_dilated), axis->size);
    const TapRun run = {output, origin + first * axis->step, axis->step, max(end - first, 0L), first, 1};
    return run;
}

// The outputs whose windows hold an input, from the last.
INLINED TapRun window_readers(Geometry axis, bool is_dilated, Offset input) {
    const long place = input + axis->padding;
    const long end = min(multiples_below(place + 1, axis->step, is_dilated), axis->size);
    long tap = multiples_below(place - (axis->outputs - 1) * axis->stride, axis->step, is_dilated);
    if (!is_dilated) tap += (place - tap) % axis->stride;
    while (is_dilated && tap < end && (place - tap * axis->step) % axis->stride != 0) ++tap;
    const TapRun run = {input,
                        (place - tap * axis->step) / axis->stride,
                        is_dilated ? -axis->tap_period * axis->step / axis->stride : -1,
                        multiples_below(end - tap, axis->tap_period, true),
                        tap,
                        axis->tap_period};
    return run;
}

// Resampling measures in units of which an input is 2 * outputs wide, and an output 2 * inputs.
INLINED long centre_of(Geometry axis, long output) { return (2 * output + 1) * axis->inputs; }

// The same from the middle of the first input. The first and the last input continue outwards.
INLINED long point_of(Geometry axis, long output) {
    return clamp(centre_of(axis, output) - axis->outputs, 0L, (axis->inputs - 1) * 2 * axis->outputs);
}

INLINED TapRun resampling_taps(Geometry axis, bool is_linear, Offset output) {
    const long width = 2 * axis->outputs;
    const long point = is_linear ? point_of(axis, output) : centre_of(axis, output);
    const long first = point / width;
    const TapRun run = {output, first, 1, axis->inputs == 0 ? 0 : 1 + (is_linear && first * width < point)};
    return run;
}

INLINED long first_centre_from(Geometry axis, long place) {
    return min(multiples_below(place, axis->inputs, true) / 2, axis->outputs);
}

INLINED TapRun resampling_readers(Geometry axis, bool is_linear, Offset input) {
    const long start = 2 * axis->outputs * input, margin = is_linear ? axis->outputs : 0;
    const long first = first_centre_from(axis, start - margin + is_linear);
    const TapRun run = {input, first, 1, first_centre_from(axis, start + 2 * axis->outputs + margin) - first};
    return run;
}

INLINED float linear_weight(Geometry axis, long output, long input) {
    const long width = 2 * axis->outputs;
    return (float)(width - (long)abs(point_of(axis, output) - input * width)) / (float)width;
}

// What both matrix products share. They multiply and sum in NUMBER, which is float or int.

typedef global const struct ProductTask* Task;
typedef FORM struct ProductForm* Form;
typedef WIDE(NUMBER) Numbers;

#define to_numbers WIDE(PASTE(convert_, NUMBER))

// What one lap has of the positions from some first one up to an end.
typedef struct {
    Offset lap, begin, end;
} Stretch;

// It is empty if `first` is not below `end`, but its lap exists even then.
INLINED Stretch stretch_from(Task task, Form form, Offset first, Offset end) {
    const Offset lap = form->has_laps ? min(first, end - 1) / (Offset)task->lap_pitch : 0;
    const Offset start = lap * (Offset)task->lap_pitch;
    const Stretch stretch = {lap, first - start,
                             form->has_laps ? min(end - start, (Offset)task->lap_depth) : end};
    return stretch;
}

// The bits of B's zero points or scales for the columns of `index`.
LARGE Bits fetch_factors(const Memory* memory, FORM struct FactorForm* form,
                         global const struct Offsets* offsets, Offset lap, Index index) {
    const Access access = {&form->access, offsets};
    index.depth = lap;
    return load_bits(memory, access, line_offset(memory, access, &index), index);
}

// False if the element lies in the padding.
INLINED bool read_operand(const Memory* memory, FORM struct OperandForm* form,
                          global const struct Offsets* offsets, const Index* index, Offset line, Offset lap,
                          Offset depth, float* element) {
    const Access access = {&form->access, offsets};
    const long sum = batch_offset(memory, access, index) + offset_along(memory, access, row_axis, line) +
                     offset_along(memory, access, column_axis, lap) +
                     offset_along(memory, access, depth_axis, depth);
    if (form->padding == padding_counted && (sum & PADDING_FLAGS)) return false;
    const int type = form->access.type;
    const uint bits = read_element(buffer_of(memory, access), bytes_of(type), sum & OFFSET_MASK);
    *element = decode((Bits)bits, type).s0;
    return form->padding != padding_negative_zero || as_int(*element) != INT_MIN;
}

// The kernels multiply by the padding's zeros, which gives NaN beside a weight that is not finite. So they
// take sums that came out as NaN again, in this slow way.
LARGE Vector sum_around_padding(const Memory* memory, Task task, Form form, const Index* index) {
    const Offset begin = share_begin(&task->depths, index->depth);
    const Offset end = share_end(&task->depths, index->depth);
    Vector sums = 0;
#pragma nounroll
    for (int lane = 0; lane < index->lanes; ++lane) {
        float sum = 0;
#pragma nounroll
        for (Offset position = begin; position < end && !isnan(sum); ++position) {
            const Stretch at = stretch_from(task, form, position, end);
            float a, b;
            if (at.begin < at.end &&
                read_operand(memory, &form->a, &task->a, index, index->row, at.lap, at.begin, &a) &&
                read_operand(memory, &form->b, &task->b, index, index->column + lane, at.lap, at.begin, &b))
                sum += a * b;
        }
        sums = load_lanes(0, lane_numbers) == lane ? (Vector)sum : sums;
    }
    return sums;
}

INLINED void finish_vector(const Memory* memory, Task task, Form form, const Index* index, Vector sums) {
    if (form->minds_padding && any(isnan(sums) & first_lanes(index->lanes)))
        sums = sum_around_padding(memory, task, form, index);
    evaluate(memory, &form->finish, index, sums);
}

// The arguments that every kernel takes, and loads and stores through an Access.

typedef struct {
    FORM struct AccessForm* form;
    global const struct Offsets* offsets;
} Access;

typedef struct {
    global const long* tables;
    global const struct Statement* statements;
    global uchar* buffers[buffer_slots];
} Memory;

// The host defines EACH_SLOT, with each buffer's number in decimal and in hexadecimal.
#define SLOT_PARAMETER(slot, digit) , global uchar* buffer##slot
#define SLOT_ADDRESS(slot, digit) buffer##slot + offsets.s##digit,
#define SLOT_CASE(slot, digit) \
    case slot:                 \
        return memory->buffers[slot];

#define KERNEL(name, Form)                                                                   \
    DECLARE_FORM(Form)                                                                       \
    kernel __attribute__((reqd_work_group_size(WORKERS, 1, 1))) void name(                   \
        global const long* restrict tables, long task_position, long step, uint first_group, \
        long16 offsets EACH_SLOT(SLOT_PARAMETER))
#define KERNEL_TASK(Type) ((global const struct Type*)(tables + task_position))
#define KERNEL_MEMORY(task)                                                             \
    {                                                                                   \
        tables, (global const struct Statement*)(task + 1), { EACH_SLOT(SLOT_ADDRESS) } \
    }

// Constant subscripts let a GPU keep the addresses out of its slow private memory.
INLINED global uchar* buffer_of(const Memory* memory, Access access) {
    if (WORKERS == 1) return memory->buffers[access.form->slot];
    switch (access.form->slot) { EACH_SLOT(SLOT_CASE) }
    return 0;
}

// ---- Offsets ----

// One coordinate's share of the offsets. A loop holds it by value, so that no store seems to change it.
typedef struct {
    int progression;
    long stride;
    global const long* table;
} Coordinate;

Coordinate make_coordinate(const Memory* memory, int progression, long number) {
    const Coordinate coordinate = {progression, number,
                                   memory->tables + (progression >= progression_listed ? (Offset)number : 0)};
    return coordinate;
}

Coordinate coordinate_of(const Memory* memory, Access access, int axis) {
    return make_coordinate(memory, access.form->progressions[axis], access.offsets->coordinates[axis]);
}

RARE long sum_of_terms(global const struct Terms* terms, long position) {
    global const struct Digit* digit = (global const struct Digit*)(terms + 1);
    long offset = terms->constant_offset, x = position;
#pragma nounroll
    for (long left = terms->digit_count; left > 0; --left, ++digit) {
        x = max(x * digit->scale + digit->phase, 0L) / digit->divisor % digit->modulus;
        offset += x * digit->stride;
        if (digit->stride != 0) x = position;
    }
    return offset;
}

INLINED long offset_at(Coordinate coordinate, Offset position) {
    if (coordinate.progression == progression_listed) return coordinate.table[position];
    if (coordinate.progression == progression_computed)
        return sum_of_terms((global const struct Terms*)coordinate.table, position);
    if (SPECIALIZED && coordinate.progression == progression_constant) return 0;
    return SPECIALIZED && coordinate.progression == progression_unit ? position
                                                                     : position * coordinate.stride;
}

INLINED long offset_along(const Memory* memory, Access access, int axis, Offset position) {
    return offset_at(coordinate_of(memory, access, axis), position);
}

INLINED long batch_offset(const Memory* memory, Access access, const Index* index) {
    return access.offsets->origin + offset_along(memory, access, step_axis, index->step) +
           offset_along(memory, access, batch_axis, index->batch);
}

// Everything but the column's share of an offset.
INLINED Offset line_offset(const Memory* memory, Access access, const Index* index) {
    return batch_offset(memory, access, index) + offset_along(memory, access, row_axis, index->row) +
           offset_along(memory, access, depth_axis, index->depth);
}

INLINED Offset lane_offset(Coordinate columns, Index index, int lane) {
    return offset_at(columns, index.column + lane * (WORKERS == 1 ? 1 : index.lane_spacing));
}

INLINED bool is_contiguous(Access access, Coordinate columns, Index index) {
    if (WORKERS > 1) return access.form->contiguity == vectors_aligned;
    return index.lanes == LANES && access.form->contiguity != vectors_scattered &&
           lane_offset(columns, index, LANES - 1) - lane_offset(columns, index, 0) == LANES - 1;
}

// ---- Loads and stores ----

// A lane that has no column repeats the first, which takes no branch.
INLINED Bits gather(global const uchar* data, int bytes, Offset line, Coordinate columns, Index index) {
    if (SPECIALIZED || (WORKERS == 1 && bytes == 4)) {
        uint unrolled[LANES];
#pragma unroll
        for (int lane = 0; lane < LANES; ++lane)
            unrolled[lane] =
                read_element(data, bytes, line + lane_offset(columns, index, lane < index.lanes ? lane : 0));
        return load_lanes(0, unrolled);
    }
    uint lanes[LANES] = {0};
#pragma nounroll
    for (int lane = 0; lane < index.lanes; ++lane)
        lanes[lane] = read_element(data, bytes, line + lane_offset(columns, index, lane));
    return load_lanes(0, lanes);
}

// The columns of `index`, in the line at offset `line`.
INLINED Bits load_bits(const Memory* memory, Access access, Offset line, Index index) {
    global const uchar* data = buffer_of(memory, access);
    const int bytes = bytes_of(access.form->type);
    const Coordinate columns = coordinate_of(memory, access, column_axis);
    if ((bytes || WORKERS > 1) && is_contiguous(access, columns, index))
        return read_vector(data, bytes, line + lane_offset(columns, index, 0));
    if (columns.progression == progression_constant) return read_element(data, bytes, line);
    return gather(data, bytes, line, columns, index);
}

INLINED Vector load(const Memory* memory, Access access, Offset line, Index index) {
    return decode(load_bits(memory, access, line, index), access.form->type);
}

INLINED void store(const Memory* memory, Access access, Index index, Vector value) {
    global uchar* data = buffer_of(memory, access);
    const int bytes = bytes_of(access.form->type);
    const Coordinate columns = coordinate_of(memory, access, column_axis);
    const Offset line = line_offset(memory, access, &index);
    const Bits bits = encode(value, access.form->type);
    if (is_contiguous(access, columns, index)) {
        write_vector(data, bytes, line + lane_offset(columns, index, 0), bits);
        return;
    }
    uint lanes[LANES];
    store_lanes(bits, 0, lanes);
    FOR_EACH(lane, index.lanes, LANES) {
        write_element(data, bytes, line + lane_offset(columns, index, lane), lanes[lane]);
    }
}

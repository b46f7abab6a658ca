// The arguments that every kernel takes, and loads and stores through an Access.

typedef global const struct Access* Access;

typedef struct {
    long step, batch, row, depth, column;
} Index;

typedef struct {
    global const long* tables;
    global uchar* buffers[buffer_slots];
} Memory;

#define EACH_SLOT(X) \
    X(0, 0) X(1, 1) X(2, 2) X(3, 3) X(4, 4) X(5, 5) X(6, 6) X(7, 7) X(8, 8) X(9, 9) X(10, a) X(11, b)
#define SLOT_PARAMETER(slot, digit) , global uchar* buffer##slot
#define SLOT_ADDRESS(slot, digit) buffer##slot + offsets.s##digit,
#define SLOT_CASE(slot, digit) \
    case slot:                 \
        return memory->buffers[slot];

#define KERNEL(name)                                                                         \
    kernel __attribute__((reqd_work_group_size(WORKERS, 1, 1))) void name(                   \
        global const long* restrict tables, long task_position, long step, uint first_group, \
        long16 offsets EACH_SLOT(SLOT_PARAMETER))
#define KERNEL_MEMORY                       \
    {                                       \
        tables, { EACH_SLOT(SLOT_ADDRESS) } \
    }
#define KERNEL_TASK(Type) ((global const struct Type*)(tables + task_position))

// Constant subscripts let a GPU keep the addresses out of its slow private memory.
INLINED global uchar* buffer_of(const Memory* memory, Access access) {
    if (WORKERS == 1) return memory->buffers[access->slot];
    switch (access->slot) { EACH_SLOT(SLOT_CASE) }
    return 0;
}

// The first element of this work-group's tile. Its depth is the number of its part of a split sum.
Index tile_start(global const struct Grid* grid, uint first_group, long step) {
    const uint group = first_group + get_group_id(1);
    const uint line = group / grid->column_tiles;
    const uint sheet = line / grid->row_tiles;
    const uint part = sheet < grid->batches ? 0 : sheet / (uint)grid->batches;
    const Index start = {step, sheet - part * grid->batches,
                         (long)(line - sheet * grid->row_tiles) * grid->tile_rows, part,
                         (long)(group - line * grid->column_tiles) * grid->tile_columns};
    return start;
}

long share_begin(global const struct Share* share, long part) { return part * share->step; }
long share_end(global const struct Share* share, long part) {
    return min(part * share->step + share->length, share->extent);
}

// The lanes that lie inside the index space, of a vector that has `remaining` columns before it.
int lanes_within(long remaining) { return remaining < LANES ? (int)max(remaining, 0L) : LANES; }

long coordinate_offset(const Memory* memory, struct Coordinate coordinate, long position) {
    return coordinate.table ? memory->tables[coordinate.table + position] : position * coordinate.stride;
}

long batch_offset(const Memory* memory, Access access, const Index* index) {
    return access->origin + index->step * access->step_stride +
           coordinate_offset(memory, access->batch, index->batch);
}

// Everything but the column's share of an offset.
long line_offset(const Memory* memory, Access access, const Index* index) {
    return batch_offset(memory, access, index) + coordinate_offset(memory, access->row, index->row) +
           coordinate_offset(memory, access->depth, index->depth);
}

long column_offset(const Memory* memory, Access access, long column) {
    return coordinate_offset(memory, access->column, column);
}

bool is_contiguous(const Memory* memory, Access access, long column, int count) {
    if (count < LANES || !access->columns_increase) return false;
    return column_offset(memory, access, column + LANES - 1) - column_offset(memory, access, column) ==
           LANES - 1;
}

// Unrolled for 32-bit elements, so that their lanes stay in registers.
INLINED Bits gather(const Memory* memory, global const uchar* data, int bytes, struct Coordinate columns,
                    long line, long column, int count) {
    if (bytes == 4) {
        uint words[LANES];
#pragma unroll
        for (int lane = 0; lane < LANES; ++lane)
            words[lane] =
                lane < count ? read_element(data, 4, line + coordinate_offset(memory, columns, column + lane))
                             : 0;
        return load_lanes(0, words);
    }
    uint lanes[LANES] = {0};
#pragma nounroll
    for (int lane = 0; lane < count; ++lane)
        lanes[lane] = read_element(data, bytes, line + coordinate_offset(memory, columns, column + lane));
    return load_lanes(0, lanes);
}

// `count` columns of the line at offset `line`, at least one, and then zeros. Nothing here waits for
// the bits to arrive, so a caller can work while they do.
INLINED Bits load_bits(const Memory* memory, Access access, global const uchar* data, long line, long column,
                       int count) {
    const int bytes = bytes_of(access->type);
    if (bytes && is_contiguous(memory, access, column, count))
        return read_vector(data + (line + column_offset(memory, access, column)) * bytes, bytes);
    if (count > 1 && (access->column.table || access->column.stride))
        return gather(memory, data, bytes, access->column, line, column, count);
    return (Bits)read_element(data, bytes, line + column_offset(memory, access, column)) &
           as_bits(first_lanes(count));
}

INLINED Vector load(const Memory* memory, Access access, long line, long column, int count) {
    return decode(load_bits(memory, access, buffer_of(memory, access), line, column, count), access->type);
}

INLINED void store(const Memory* memory, Access access, const Index* index, int count, Vector value) {
    global uchar* data = buffer_of(memory, access);
    const int bytes = bytes_of(access->type);
    const struct Coordinate columns = access->column;
    const long line = line_offset(memory, access, index);
    const long column = index->column;
    const Bits bits = encode(value, access->type);
    if (is_contiguous(memory, access, column, count)) {
        write_vector(data + (line + coordinate_offset(memory, columns, column)) * bytes, bytes, bits);
        return;
    }
    uint lanes[LANES];
    store_lanes(bits, 0, lanes);
#pragma nounroll
    for (int lane = 0; lane < count; ++lane)
        write_element(data, bytes, line + coordinate_offset(memory, columns, column + lane), lanes[lane]);
}

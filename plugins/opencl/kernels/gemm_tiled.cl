// The matrix product for GPUs. A group of ROW_WORKERS x COLUMN_WORKERS workers takes a tile. It brings a
// *slab* of DEPTH positions of both operands into local memory at a time, and fetches the next one while
// it multiplies. Each worker keeps ROW_BLOCKS x COLUMN_BLOCKS blocks of 4 x 4 sums in registers, spread
// over the tile so that neighbours read neighbouring words.

#define TILE_ROWS (ROW_WORKERS * ROW_BLOCKS * 4)
#define TILE_COLUMNS (COLUMN_WORKERS * COLUMN_BLOCKS * 4)
#define SUMS (ROW_BLOCKS * 4 * COLUMN_BLOCKS)
// The vectors in each position of a slab. A spare one spreads a transposing write over the banks.
#define PITCH(lines) ((lines) / 4 + 1)
// The vectors that a worker fetches for each slab.
#define FETCHES(lines) ((lines)*DEPTH / 4 / WORKERS)
#define MOST_FETCHES FETCHES(TILE_ROWS > TILE_COLUMNS ? TILE_ROWS : TILE_COLUMNS)

typedef struct {
    int line, depth;
} Place;

// An operand, and a worker's share of its slab on the way to local memory.
typedef struct {
    Access access;
    int lines; // Of the tile.
    bool runs_along_depth, has_vectors, has_padding;
    Place own; // Of the worker's first element in a slab.
    Coordinate laps, depths;
    long line_offsets[MOST_FETCHES][4];
    Bits fetched[MOST_FETCHES];
} Operand;

// Workers take a slab's items in turn. Those are vectors, or if the operand has none, single elements.
Place place_of_item(const Operand* operand, uint item, uint lane) {
    const uint width = operand->has_vectors ? 4 : 1;
    const uint span = (operand->runs_along_depth ? DEPTH : operand->lines) / width;
    const int along = item % span * width + lane % width;
    const int across = item / span;
    const Place place = {operand->runs_along_depth ? across : along,
                         operand->runs_along_depth ? along : across};
    return place;
}

// From a worker's first element to a lane of one of its fetches. It is the same for all workers.
Place shift_to(const Operand* operand, int fetch, int lane) {
    return place_of_item(operand, (operand->has_vectors ? fetch : fetch * 4 + lane) * WORKERS, lane);
}

// Lines beyond the operand's edge repeat its last ones. Their sums are dropped.
INLINED void open_operand(Operand* operand, const Memory* memory, FORM struct OperandForm* form,
                          global const struct Offsets* offsets, const Index* start, int lines,
                          Offset first_line, Offset line_end) {
    const Access access = {&form->access, offsets};
    operand->access = access;
    operand->lines = lines;
    operand->runs_along_depth = form->runs_along_depth;
    operand->has_vectors = SPECIALIZED && form->access.contiguity == vectors_aligned;
    operand->has_padding = form->padding == padding_counted;
    operand->own = place_of_item(operand, get_local_id(0), 0);
    operand->laps = coordinate_of(memory, access, column_axis);
    operand->depths = coordinate_of(memory, access, depth_axis);
    const Offset last_line = line_end - (operand->has_vectors && !operand->runs_along_depth ? 4 : 1);
#pragma unroll
    for (int element = 0; element < MOST_FETCHES * 4; ++element) {
        const Offset line = first_line + operand->own.line + shift_to(operand, element / 4, element % 4).line;
        operand->line_offsets[element / 4][element % 4] =
            batch_offset(memory, access, start) +
            offset_along(memory, access, row_axis, min(line, last_line));
    }
}

// False for an element that reads as zero, because it lies in the padding or beyond the last depth.
INLINED bool locate(const Operand* operand, int fetch, int lane, Stretch stretch, Offset* offset) {
    const Offset depth = stretch.begin + operand->own.depth + shift_to(operand, fetch, lane).depth;
    const Offset readable =
        operand->depths.progression == progression_listed ? min(depth, stretch.end - 1) : depth;
    const long sum = operand->line_offsets[fetch][lane] +
                     (offset_at(operand->laps, stretch.lap) + offset_at(operand->depths, readable));
    *offset = sum & OFFSET_MASK;
    return (depth < stretch.end) & !(operand->has_padding && (sum & PADDING_FLAGS));
}

// Nothing here waits for the bits to arrive, so the worker multiplies while they do.
INLINED void fetch_slab(Operand* operand, const Memory* memory, Stretch stretch) {
    global const uchar* data = buffer_of(memory, operand->access);
    const int bytes = bytes_of(operand->access.form->type);
#pragma unroll
    for (int fetch = 0; fetch < MOST_FETCHES; ++fetch) {
        if (fetch >= FETCHES(operand->lines)) continue;
        Offset offset;
        if (operand->has_vectors) {
            const bool exists = locate(operand, fetch, 0, stretch, &offset);
            operand->fetched[fetch] = exists ? read_vector(data, bytes, offset) : (Bits)0;
            continue;
        }
        uint lanes[4];
#pragma unroll
        for (int lane = 0; lane < 4; ++lane) {
            const bool exists = locate(operand, fetch, lane, stretch, &offset);
            lanes[lane] = exists ? read_element(data, bytes, offset) : 0;
        }
        operand->fetched[fetch] = (Bits)(lanes[0], lanes[1], lanes[2], lanes[3]);
    }
}

// Where B has zero points or scales, all of a worker's fetches of it lie in the same columns.
typedef struct {
    Index columns;
    Bits zero_points, scales;
} Factors;

INLINED void fetch_slabs(Operand* a, Operand* b, Factors* factors, const Memory* memory, Task task, Form form,
                         Stretch stretch) {
    fetch_slab(a, memory, stretch);
    fetch_slab(b, memory, stretch);
    if (form->zero_points.exists)
        factors->zero_points =
            fetch_factors(memory, &form->zero_points, &task->zero_points, stretch.lap, factors->columns);
    if (form->scales.exists)
        factors->scales = fetch_factors(memory, &form->scales, &task->scales, stretch.lap, factors->columns);
}

INLINED Vector factor_of(FORM struct FactorForm* form, Bits bits, const Operand* operand) {
    return decode(operand->has_vectors ? bits : (Bits)bits.s0, form->access.type);
}

INLINED local NUMBER* moved(local NUMBER* element, const Operand* operand, Place shift) {
    return element + (shift.depth * PITCH(operand->lines) * 4 + shift.line);
}

// `factors` is null for A.
INLINED void deposit_slab(const Operand* operand, Form form, const Factors* factors, local Numbers* slab) {
    local NUMBER* own = moved((local NUMBER*)slab, operand, operand->own);
#pragma unroll
    for (int fetch = 0; fetch < MOST_FETCHES; ++fetch) {
        if (fetch >= FETCHES(operand->lines)) continue;
        Vector value = decode(operand->fetched[fetch], operand->access.form->type);
        if (factors && form->zero_points.exists)
            value -= factor_of(&form->zero_points, factors->zero_points, operand);
        if (factors && form->scales.exists) value *= factor_of(&form->scales, factors->scales, operand);
        const Numbers vector = to_numbers(value);
        if (operand->has_vectors && !operand->runs_along_depth) {
            *(local Numbers*)moved(own, operand, shift_to(operand, fetch, 0)) = vector;
            continue;
        }
        const NUMBER lanes[4] = {vector.s0, vector.s1, vector.s2, vector.s3};
#pragma unroll
        for (int lane = 0; lane < 4; ++lane)
            *moved(own, operand, shift_to(operand, fetch, lane)) = lanes[lane];
    }
}

// `a` and `b` point at this worker's first vectors. `sums` goes row by row.
INLINED void multiply_slabs(local const Numbers* a, local const Numbers* b, Numbers* sums) {
#pragma unroll
    for (int depth = 0; depth < DEPTH; ++depth) {
#pragma unroll
        for (int block = 0; block < ROW_BLOCKS * COLUMN_BLOCKS; ++block) {
            const int i = block / COLUMN_BLOCKS;
            const int j = block % COLUMN_BLOCKS;
            const Numbers left = a[depth * PITCH(TILE_ROWS) + i * ROW_WORKERS];
            const Numbers right = b[depth * PITCH(TILE_COLUMNS) + j * COLUMN_WORKERS];
            sums[(i * 4 + 0) * COLUMN_BLOCKS + j] += left.s0 * right;
            sums[(i * 4 + 1) * COLUMN_BLOCKS + j] += left.s1 * right;
            sums[(i * 4 + 2) * COLUMN_BLOCKS + j] += left.s2 * right;
            sums[(i * 4 + 3) * COLUMN_BLOCKS + j] += left.s3 * right;
        }
    }
}

// Moves `index` from the start of the tile to one of a worker's sums.
INLINED bool enter_sum(Task task, Form form, int y, int x, int sum, Index* index) {
    const int row = sum / COLUMN_BLOCKS;
    return enter_vector(&task->grid, form->lane_layout, (row / 4 * ROW_WORKERS + y) * 4 + row % 4,
                        sum % COLUMN_BLOCKS * COLUMN_WORKERS + x, index);
}

INLINED void finish_sums(const Memory* memory, Task task, Form form, Index start, int y, int x,
                         const Numbers* sums) {
    // With the first vector certain, a compiler reads the formula's numbers only once.
    Index first = start;
    if (!enter_sum(task, form, y, x, 0, &first)) return;
#if SPECIALIZED && INSTRUCTION_COUNT <= 8
    Vector total = 0;
#pragma unroll
    for (int sum = 0; sum < SUMS; ++sum) total += as_vector(sums[sum]);
    if (!form->minds_padding || !any(isnan(total))) {
#pragma unroll
        for (int sum = 0; sum < SUMS; ++sum) {
            Index index = start;
            if (enter_sum(task, form, y, x, sum, &index))
                evaluate(memory, &form->finish, &index, as_vector(sums[sum]));
        }
        return;
    }
#endif
    // A copy takes the varying subscript, so that the sums themselves can stay in registers.
    Vector results[SUMS];
#pragma unroll
    for (int sum = 0; sum < SUMS; ++sum) results[sum] = as_vector(sums[sum]);
#pragma nounroll
    for (int sum = 0; sum < SUMS; ++sum) {
        Index index = start;
        if (enter_sum(task, form, y, x, sum, &index)) finish_vector(memory, task, form, &index, results[sum]);
    }
}

KERNEL(gemm_tiled, ProductForm) {
    // Two of each, so that one barrier a round is enough.
    local Numbers a_slabs[2][DEPTH * PITCH(TILE_ROWS)];
    local Numbers b_slabs[2][DEPTH * PITCH(TILE_COLUMNS)];
    const Task task = KERNEL_TASK(ProductTask);
    const Form form = FORM_OF(task);
    const Memory memory = KERNEL_MEMORY(task);
    const Index start = tile_start(&task->grid, first_group, step);
    Operand a, b;
    open_operand(&a, &memory, &form->a, &task->a, &start, TILE_ROWS, start.row, task->grid.rows);
    open_operand(&b, &memory, &form->b, &task->b, &start, TILE_COLUMNS, start.column, task->grid.columns);
    Factors factors = {start};
    factors.columns.lanes = b.has_vectors ? 4 : 1;
    factors.columns.column =
        min(start.column + b.own.line, (Offset)task->grid.columns - factors.columns.lanes);
    // Pairs of workers share their columns, which halves the distinct words that neighbours read.
    const uint worker = get_local_id(0);
    const int x = worker / 2 % COLUMN_WORKERS;
    const int y = worker % 2 + worker / (2 * COLUMN_WORKERS) * 2;

    Numbers sums[SUMS];
#pragma unroll
    for (int sum = 0; sum < SUMS; ++sum) sums[sum] = 0;

    const Offset begin = share_begin(&task->depths, start.depth);
    const Offset end = share_end(&task->depths, start.depth);
    fetch_slabs(&a, &b, &factors, &memory, task, form, stretch_from(task, form, begin, end));
    int side = 0;
#pragma nounroll
    for (Offset depth = begin; depth < end; depth += DEPTH, side ^= 1) {
        deposit_slab(&a, form, 0, a_slabs[side]);
        deposit_slab(&b, form, &factors, b_slabs[side]);
        // After the barrier, a compiler would put these off until the multiplications are nearly done.
        fetch_slabs(&a, &b, &factors, &memory, task, form, stretch_from(task, form, depth + DEPTH, end));
        barrier(CLK_LOCAL_MEM_FENCE);
        multiply_slabs(a_slabs[side] + y, b_slabs[side] + x, sums);
    }
    finish_sums(&memory, task, form, start, y, x, sums);
}

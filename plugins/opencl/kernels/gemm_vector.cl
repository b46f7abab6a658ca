// The matrix product for processors. One work-item takes a tile, ROWS rows at a time, and keeps
// ROWS x VECTORS sums in registers. It broadcasts elements of A from wherever they lie, so a
// convolution's windows are never unfolded. A holds NUMBER, and so does B unless it has a NARROW_TYPE.
// A tile's columns of B are contiguous and all readable. Both operands have a table for the depth, or
// both have a stride.

// What the sums of a lap read.
typedef struct {
    global const NUMBER* rows[ROWS];
    global const uchar* b;
    Vector zero_points[VECTORS], scales[VECTORS];
} Sources;

INLINED Numbers read_line(const Sources* sources, long offset, int vector) {
#ifdef NARROW_TYPE
    const Bits bits = read_vector(sources->b, bytes_of(NARROW_TYPE), offset + vector * LANES);
    const Vector value = decode(bits, NARROW_TYPE);
    return NARROW_TYPE < type_s8 ? value : (value - sources->zero_points[vector]) * sources->scales[vector];
#else
    return load_lanes(vector, (global const NUMBER*)sources->b + offset);
#endif
}

INLINED void add_products(const Sources* sources, long a_offset, long b_offset, Numbers* sums) {
    Numbers line[VECTORS];
#pragma unroll
    for (int vector = 0; vector < VECTORS; ++vector) line[vector] = read_line(sources, b_offset, vector);
#pragma unroll
    for (int row = 0; row < ROWS; ++row) {
        const Numbers factor = sources->rows[row][a_offset];
#pragma unroll
        for (int vector = 0; vector < VECTORS; ++vector)
            sums[row * VECTORS + vector] += factor * line[vector];
    }
}

LARGE void load_factors(const Memory* memory, Task task, FORM struct FactorForm* form,
                        global const struct Offsets* offsets, Offset lap, Index start, Vector* factors) {
#pragma nounroll
    for (int vector = 0; vector < VECTORS; ++vector) {
        Index index = start;
        if (enter_vector(&task->grid, lanes_ragged, 0, vector, &index))
            factors[vector] = decode(fetch_factors(memory, form, offsets, lap, index), form->access.type);
    }
}

LARGE void multiply_rows(const Memory* memory, Task task, Form form, Index index, Vector* results) {
    const Access a = {&form->a.access, &task->a}, b = {&form->b.access, &task->b};
    Sources sources;
    sources.b = buffer_of(memory, b);
    const long b_line = batch_offset(memory, b, &index) + offset_along(memory, b, row_axis, index.column);
#pragma unroll
    for (int row = 0; row < ROWS; ++row)
        sources.rows[row] = (global const NUMBER*)buffer_of(memory, a) + batch_offset(memory, a, &index) +
                            offset_along(memory, a, row_axis, min(index.row + row, task->grid.rows - 1));
    Vector zero_points[VECTORS], scales[VECTORS];
    Numbers sums[ROWS * VECTORS];
#pragma unroll
    for (int sum = 0; sum < ROWS * VECTORS; ++sum) {
        sums[sum] = 0;
        zero_points[sum % VECTORS] = 0;
        scales[sum % VECTORS] = 1;
    }
    const Coordinate a_depths = coordinate_of(memory, a, depth_axis);
    const Coordinate b_depths = coordinate_of(memory, b, depth_axis);
    const long end = share_end(&task->depths, index.depth);
    for (long position = share_begin(&task->depths, index.depth); position < end;) {
        const Stretch stretch = stretch_from(task, form, position, end);
        position += stretch.end - stretch.begin;
        const long a_start = offset_along(memory, a, column_axis, stretch.lap);
        const long b_start = offset_along(memory, b, column_axis, stretch.lap) + b_line;
#ifdef NARROW_TYPE
        if (form->zero_points.exists)
            load_factors(memory, task, &form->zero_points, &task->zero_points, stretch.lap, index,
                         zero_points);
        if (form->scales.exists)
            load_factors(memory, task, &form->scales, &task->scales, stretch.lap, index, scales);
#pragma unroll
        for (int vector = 0; vector < VECTORS; ++vector) {
            sources.zero_points[vector] = zero_points[vector];
            sources.scales[vector] = scales[vector];
        }
#endif
        if (a_depths.progression == progression_listed) {
            for (long depth = stretch.begin; depth < stretch.end; ++depth)
                add_products(&sources, a_start + a_depths.table[depth], b_start + b_depths.table[depth],
                             sums);
        } else {
            for (long depth = stretch.begin; depth < stretch.end; ++depth)
                add_products(&sources, a_start + depth * a_depths.stride, b_start + depth * b_depths.stride,
                             sums);
        }
    }
#pragma unroll
    for (int sum = 0; sum < ROWS * VECTORS; ++sum) results[sum] = as_vector(sums[sum]);
}

KERNEL(gemm_vector, ProductForm) {
    const Task task = KERNEL_TASK(ProductTask);
    const Form form = FORM_OF(task);
    const Memory memory = KERNEL_MEMORY(task);
    Index start = tile_start(&task->grid, first_group, step);
    const long end = min(start.row + task->grid.tile_rows, task->grid.rows);
    for (; start.row < end; start.row += ROWS) {
        Vector results[ROWS * VECTORS];
        multiply_rows(&memory, task, form, start, results);
#pragma nounroll
        for (int item = 0; item < ROWS * VECTORS; ++item) {
            Index index = start;
            if (enter_vector(&task->grid, lanes_ragged, item / VECTORS, item % VECTORS, &index))
                finish_vector(&memory, task, form, &index, results[item]);
        }
    }
}

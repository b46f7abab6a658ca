// The matrix product for processors. One work-item takes a tile, ROWS rows at a time, and keeps
// ROWS x VECTORS sums in registers. It broadcasts elements of A from wherever they lie, so a
// convolution's windows are never unfolded. Both operands hold NUMBER and have tables for the depth,
// and a tile's columns of B are contiguous and all readable.

global const NUMBER* start_of(const Memory* memory, Access access, Index index) {
    return (global const NUMBER*)buffer_of(memory, access) + batch_offset(memory, access, &index);
}

LARGE void multiply_rows(const Memory* memory, Task task, Form form, Index index, Vector* results) {
    const Access a_access = {&form->a.access, &task->a};
    const Access b_access = {&form->b.access, &task->b};
    global const NUMBER* a = start_of(memory, a_access, index);
    global const NUMBER* b =
        start_of(memory, b_access, index) + offset_along(memory, b_access, column_axis, index.column);
    global const long* a_offsets = memory->tables + task->a.coordinates[depth_axis];
    global const long* b_offsets = memory->tables + task->b.coordinates[depth_axis];
    global const NUMBER* rows[ROWS];
    Numbers sums[ROWS][VECTORS];
#pragma unroll
    for (int row = 0; row < ROWS; ++row) {
        rows[row] = a + offset_along(memory, a_access, row_axis, min(index.row + row, task->grid.rows - 1));
#pragma unroll
        for (int vector = 0; vector < VECTORS; ++vector) sums[row][vector] = 0;
    }
    const long end = share_end(&task->depths, index.depth);
    for (long depth = share_begin(&task->depths, index.depth); depth < end; ++depth) {
        Numbers line[VECTORS];
#pragma unroll
        for (int vector = 0; vector < VECTORS; ++vector)
            line[vector] = load_lanes(vector, b + b_offsets[depth]);
#pragma unroll
        for (int row = 0; row < ROWS; ++row) {
            const Numbers factor = rows[row][a_offsets[depth]];
#pragma unroll
            for (int vector = 0; vector < VECTORS; ++vector) sums[row][vector] += factor * line[vector];
        }
    }
#pragma unroll
    for (int sum = 0; sum < ROWS * VECTORS; ++sum)
        results[sum] = as_vector(sums[sum / VECTORS][sum % VECTORS]);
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
                evaluate(&memory, &form->finish, &index, results[item]);
        }
    }
}

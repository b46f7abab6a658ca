// Combines a formula's values over the depth, and over the columns if the task says so. The workers of
// a group share the terms and then combine their totals in local memory. A lone worker needs none.
// The order is fixed, so results repeat bit for bit.
//
// A group may go over its terms in several passes, each of which reads what the last one stored. A
// softmax or a normalization then finds its row in the cache after the first.

typedef global const struct ReduceTask* Task;
typedef global const struct ReducePass* Pass;

Vector combine(int operation, Vector a, Vector b) {
    if (operation == op_add) return a + b;
    if (operation == op_multiply) return a * b;
    return operation == op_max ? maximum(a, b) : minimum(a, b);
}

float identity_of(int operation) {
    if (operation == op_add) return 0;
    if (operation == op_multiply) return 1;
    return operation == op_max ? -INFINITY : INFINITY;
}

// The total of one worker's terms, from `index` on. A sum carries its rounding error along (Kahan).
INLINED Vector own_total(const Memory* memory, Task task, Pass pass, Index index, long depth_end,
                         long column_end) {
    const int operation = pass->operation;
    const Vector identity = identity_of(operation);
    const long first_column = index.column;
    Vector total = identity;
    Vector excess = 0;
#pragma nounroll
    for (; index.depth < depth_end; index.depth += task->depth_workers) {
#pragma nounroll
        for (index.column = first_column; index.column < column_end;
             index.column += task->column_workers * LANES) {
            const int count = lanes_within(column_end - index.column);
            Vector term = evaluate(memory, pass->term, &index, count, 0);
            term = first_lanes(count) ? term : identity;
            if (operation == op_add) {
                term -= excess;
                const Vector sum = total + term;
                excess = fabs(sum) < INFINITY ? (sum - total) - term : (Vector)0;
                total = sum;
            } else {
                total = combine(operation, total, term);
            }
        }
    }
    return total;
}

Vector across_lanes(int operation, Vector total) {
    float lanes[2 * LANES];
    for (int distance = LANES / 2; distance > 0; distance /= 2) {
        store_lanes(total, 0, lanes);
        store_lanes(total, 1, lanes);
        total = combine(operation, total, load_lanes(0, lanes + distance));
    }
    return total;
}

KERNEL(reduce) {
#if WORKERS > 1
    local Vector totals[WORKERS];
#endif
    const Memory memory = KERNEL_MEMORY;
    const Task task = KERNEL_TASK(ReduceTask);
    const int worker = get_local_id(0);
    const int row_workers = task->column_workers * task->depth_workers;
    const int place_in_row = worker % row_workers;
    const int own_columns = worker % task->column_workers * LANES;

    Index result = tile_start(&task->grid, first_group, step);
    const long part = result.depth;
    result.row += worker / row_workers;
    if (!task->reduces_columns) result.column += own_columns;
    const int count = result.row < task->grid.rows ? lanes_within(task->grid.columns - result.column) : 0;

    Index first = result;
    first.depth = share_begin(&task->depths, part) + place_in_row / task->column_workers;
    long column_end = result.column + count;
    if (task->reduces_columns) {
        first.column = share_begin(&task->columns, part) + own_columns;
        column_end = share_end(&task->columns, part);
    }
    const long depth_end = count ? share_end(&task->depths, part) : 0;
    const int finishers = task->reduces_columns ? 1 : task->column_workers;

#pragma nounroll
    for (int number = 0; number < task->pass_count; ++number) {
        const Pass pass = (Pass)(tables + task->passes) + number;
        Vector total = own_total(&memory, task, pass, first, depth_end, column_end);
#if WORKERS > 1
        totals[worker] = total;
#pragma nounroll
        for (int distance = pass->finish.length ? row_workers / 2 : 0; distance >= finishers; distance /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (place_in_row < distance)
                totals[worker] = combine(pass->operation, totals[worker], totals[worker + distance]);
        }
        total = totals[worker];
#endif
        if (count > 0 && place_in_row < finishers && pass->finish.length) {
            if (task->reduces_columns) total = across_lanes(pass->operation, total);
            evaluate(&memory, pass->finish, &result, count, total);
        }
#if WORKERS > 1
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
#endif
    }
}

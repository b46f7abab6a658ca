// Combines a formula's values over the depth, and over the columns if the task says so. The workers of
// a group share the terms and then combine their totals in local memory. A lone worker needs none.
// The order is fixed, so results repeat bit for bit.
//
// A group may go over its terms in several passes, each of which reads what the last one stored. A
// softmax or a normalization then finds its row in the cache after the first.

typedef global const struct ReduceTask* Task;
typedef FORM struct ReduceForm* Form;
typedef FORM struct ReducePass* Pass;
typedef FORM struct Reducer* Reducer;

// A worker's part in a task.
typedef struct {
    Index first_term, result;
    Offset depth_end, column_end;
    int depth_step, column_step;
    int row_workers, place_in_row;
    int finishers; // The workers of a row that are left with totals.
    bool has_result;
} Part;

Part part_of(Task task, Form form, Index start) {
    const uint worker = get_local_id(0);
    const int across = task->column_workers;
    Part part;
    part.depth_step = task->depth_workers;
    part.column_step = across * LANES;
    part.row_workers = across * task->depth_workers;
    part.place_in_row = worker & (part.row_workers - 1);
    part.finishers = form->reduces_columns ? 1 : across;

    start.row += worker >> binary_logarithm(part.row_workers);
    Index first = start;
    first.depth = share_begin(&task->depths, start.depth) + (part.place_in_row >> binary_logarithm(across));
    if (form->reduces_columns) first.column = share_begin(&task->columns, start.depth);
    enter_columns(&first, form->lane_layout, worker & (across - 1), across);
    part.column_end =
        form->reduces_columns ? share_end(&task->columns, start.depth) : (Offset)task->grid.columns;
    count_lanes(&first, form->lane_layout, part.column_end);
    part.first_term = first;

    part.result = form->reduces_columns ? start : first;
    part.result.depth = start.depth;
    part.has_result = start.row < (Offset)task->grid.rows && part.result.column < (Offset)task->grid.columns;
    part.depth_end = part.has_result ? share_end(&task->depths, start.depth) : 0;
    return part;
}

// Moves to the worker's next term. After the last, it stays and returns false.
INLINED bool advance(Form form, const Part* part, Index* index) {
    const bool stays_in_line = form->reduces_columns && index->column + part->column_step < part->column_end;
    const bool has_next_line = index->depth + part->depth_step < part->depth_end;
    const bool changes_line = !stays_in_line & has_next_line;
    index->column =
        changes_line ? part->first_term.column : index->column + (stays_in_line ? part->column_step : 0);
    index->depth += changes_line ? part->depth_step : 0;
    count_lanes(index, form->lane_layout, part->column_end);
    return stays_in_line | has_next_line;
}

INLINED Vector combine(int operation, Vector a, Vector b) {
    if (operation == op_add) return a + b;
    if (operation == op_add_integers) return as_vector(as_bits(a) + as_bits(b));
    if (operation == op_multiply) return a * b;
    return operation == op_max ? maximum(a, b) : minimum(a, b);
}

INLINED Vector identity_of(int operation) {
    if (operation == op_add || operation == op_add_integers) return 0;
    if (operation == op_multiply) return 1;
    return operation == op_max ? -INFINITY : INFINITY;
}

INLINED bool only_stores(Reducer reducer) { return reducer->finish.begin == reducer->finish.end; }

// Combines the worker's next few terms for each reducer. Past the last it reads that one again, since
// a branch would keep the loads from overlapping. Returns whether terms are left.
INLINED bool take_terms(const Memory* memory, Form form, Pass pass, const Part* part, Index* index,
                        Vector* taken) {
    bool exists = true;
    FOR_EACH(number, SPECIALIZED && !only_stores(&pass->reducers[0]) ? form->terms_at_once : 1,
             most_terms_at_once) {
        FOR_EACH(own, pass->reducer_count, most_reducers) {
            const Reducer reducer = &pass->reducers[own];
            Vector term = evaluate(memory, &reducer->term, index, 0);
            term = first_lanes(exists ? index->lanes : 0) ? term : identity_of(reducer->operation);
            taken[own] = number == 0 ? term : combine(reducer->operation, taken[own], term);
        }
        exists = advance(form, part, index);
    }
    return exists;
}

INLINED void total_own_terms(const Memory* memory, Form form, Pass pass, const Part* part, Sum* totals) {
#pragma unroll
    for (int own = 0; own < most_reducers; ++own)
        totals[own] = sum_from(identity_of(pass->reducers[own].operation));
    Index index = part->first_term;
    bool has_terms = index.depth < part->depth_end && index.column < part->column_end;
#pragma nounroll
    while (has_terms) {
        Vector taken[most_reducers];
        has_terms = take_terms(memory, form, pass, part, &index, taken);
#pragma unroll
        for (int own = 0; own < most_reducers; ++own) {
            if (own >= pass->reducer_count) continue;
            const int operation = pass->reducers[own].operation;
            totals[own] = operation == op_add ? add_compensated(totals[own], taken[own])
                                              : sum_from(combine(operation, totals[own].value, taken[own]));
        }
    }
}

INLINED Vector across_lanes(int operation, Vector total) {
#pragma unroll
    for (int left = LANES; left > 1; left /= 2)
        total = combine(operation, (Vector)(total.even, total.even), (Vector)(total.odd, total.odd));
    return total.s0;
}

// Leaves the totals of each row with its finishers.
INLINED Vector across_workers(int operation, const Part* part, Vector total, local Vector* shared) {
#if WORKERS > 1
    const int worker = get_local_id(0);
    shared[worker] = total;
#pragma nounroll
    for (int distance = part->row_workers / 2; distance >= part->finishers; distance /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (part->place_in_row < distance) {
            total = combine(operation, total, shared[worker + distance]);
            shared[worker] = total;
        }
    }
#endif
    return total;
}

INLINED void run_pass(const Memory* memory, Form form, Pass pass, const Part* part, local Vector* shared) {
    Sum totals[most_reducers];
    total_own_terms(memory, form, pass, part, totals);
    FOR_EACH(own, only_stores(&pass->reducers[0]) ? 0 : pass->reducer_count, most_reducers) {
        const Reducer reducer = &pass->reducers[own];
        Vector total = across_workers(reducer->operation, part, totals[own].value, shared);
        if (part->has_result && part->place_in_row < part->finishers) {
            if (form->reduces_columns) total = across_lanes(reducer->operation, total);
            evaluate(memory, &reducer->finish, &part->result, total);
        }
#if WORKERS > 1
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
#endif
    }
}

KERNEL(reduce, ReduceForm) {
    local Vector shared[WORKERS];
    const Task task = KERNEL_TASK(ReduceTask);
    const Form form = FORM_OF(task);
    const Memory memory = KERNEL_MEMORY(task);
    const Part part = part_of(task, form, tile_start(&task->grid, first_group, step));
#if SPECIALIZED
    // A compiler may refuse to unroll a loop as large as these are before their passes are known.
    run_pass(&memory, form, &form->passes[0], &part, shared);
    if (form->pass_count > 1) run_pass(&memory, form, &form->passes[1], &part, shared);
    if (form->pass_count > 2) run_pass(&memory, form, &form->passes[2], &part, shared);
#else
#pragma nounroll
    for (int pass = 0; pass < form->pass_count; ++pass)
        run_pass(&memory, form, &form->passes[pass], &part, shared);
#endif
}

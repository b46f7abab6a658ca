// Attention's forward pass, in memory that does not grow with the keys. A group takes a tile of *rows*: the
// queries of all heads that share a head of keys. It brings TILE_KEYS keys, and then their values, into local
// memory at a time, and rescales its sums whenever a row's largest score rises.
//
// A vector's lanes are rows, so the softmax never looks across lanes. Of ROW_WORKERS x KEY_WORKERS workers,
// each has ROW_VECTORS vectors of rows, and some blocks of four keys, or of four columns of the result.
// HEAD is at least the depth and the size of a value.

#define TILE_VECTORS (ROW_WORKERS * ROW_VECTORS)
#define TILE_ROWS (TILE_VECTORS * LANES)
#define TILE_KEYS (KEY_WORKERS * KEY_BLOCKS * 4)
#define VALUE_BLOCKS (HEAD / 4 / KEY_WORKERS)
// The floats from one key to the next. A spare vector spreads the keys over the banks.
#define PITCH (HEAD + LANES)

#if WORKERS == 1
#define MEET()
#define FOR_EACH_VALUE_BLOCK(block, end) _Pragma("nounroll") for (int block = 0; block * 4 < (end); ++block)
#else
#define MEET() barrier(CLK_LOCAL_MEM_FENCE)
// Constant subscripts keep the sums in registers.
#define FOR_EACH_VALUE_BLOCK(block, end) \
    _Pragma("unroll") for (int block = 0; block < VALUE_BLOCKS; ++block) if (first_of_block(block) < (end))
#endif
#define FOR_EACH_OWN(own) _Pragma("unroll") for (int own = 0; own < ROW_VECTORS; ++own)

typedef global const struct AttentionTask* Task;
typedef FORM struct AttentionForm* Form;

// The keys that each of some rows may see.
typedef struct {
    Integers begin, end;
} Sight;

// What a worker knows of its rows from the keys so far. The total is of its own keys alone.
typedef struct {
    Sight sight[ROW_VECTORS];
    Vector largest[ROW_VECTORS], total[ROW_VECTORS];
    Vector sums[VALUE_BLOCKS][ROW_VECTORS * 4];
} Rows;

INLINED int vector_of(int own) { return own * ROW_WORKERS + get_local_id(0) % ROW_WORKERS; }
INLINED int key_worker(void) { return get_local_id(0) / ROW_WORKERS; }
INLINED int first_of_block(int block) { return (block * KEY_WORKERS + key_worker()) * 4; }

// A general program has one copy of the machine for all of its formulas.
RARE Vector compute(const Memory* memory, FORM struct Code* code, const Index* index, Vector value) {
    return evaluate(memory, code, index, value);
}

// As `Attention::visible_keys` in the SDK.
INLINED Sight sight_of(Task task, Integers rows, int length) {
    const Integers diagonal = rows / task->group + (task->is_bottom_right ? length - task->queries : 0);
    const Sight sight = {clamp(diagonal - task->reach_back, (Integers)0, (Integers)length),
                         clamp(diagonal + task->reach_ahead + 1, (Integers)0, (Integers)length)};
    return sight;
}

// Moves `index` from the start of the tile to one of a worker's vectors, for a view whose columns are rows.
INLINED bool enter_rows(Task task, int own, Index* index) {
    index->column = index->row + vector_of(own) * LANES;
    count_lanes(index, lanes_ragged, task->grid.rows);
    return index->column < (Offset)task->grid.rows;
}

// Moves `index` down and across a matrix with `width` columns.
INLINED void enter_matrix(Form form, int line, int vector, int width, Index* index) {
    index->row += line;
    index->column = vector * LANES;
    count_lanes(index, form->lane_layout, width);
}

// Whatever lies beyond the matrix's `width` or its line `end` becomes zero, and is not read.
INLINED Vector fetch(const Memory* memory, Form form, FORM struct Code* code, Index index, int line,
                     int vector, Offset end, int width) {
    enter_matrix(form, line, vector, width, &index);
    if (index.row >= end) return 0;
    const Vector value = compute(memory, code, &index, 0);
    return first_lanes(index.lanes) ? value : (Vector)0;
}

INLINED int vectors_in(int width) { return (width + LANES - 1) / LANES; }

// Workers take the vectors of some lines in turn.
#if WORKERS == 1
#define FOR_EACH_ITEM(line, lines, vector, width)                  \
    _Pragma("nounroll") for (int line = 0; line < (lines); ++line) \
        _Pragma("nounroll") for (int vector = 0; vector < vectors_in(width); ++vector)
#else
#define FOR_EACH_ITEM(line, lines, vector, width)                                                          \
    _Pragma("nounroll") for (int item = get_local_id(0), line, vector;                                     \
                             line = item / (HEAD / LANES), vector = item % (HEAD / LANES), line < (lines); \
                             item += WORKERS) if (vector < vectors_in(width))
#endif

// `columns` has the tile's rows side by side.
INLINED void load_queries(const Memory* memory, Task task, Form form, Index start, local float* columns) {
    FOR_EACH_ITEM(row, TILE_ROWS, vector, task->depth) {
        float lanes[LANES];
        store_lanes(fetch(memory, form, &form->query, start, row, vector, task->grid.rows, task->depth), 0,
                    lanes);
#pragma unroll
        for (int lane = 0; lane < LANES; ++lane)
            columns[(vector * LANES + lane) * TILE_ROWS + row] = lanes[lane];
    }
}

INLINED void load_block(const Memory* memory, Form form, FORM struct Code* code, Index first, int end,
                        int width, local Vector* block) {
    FOR_EACH_ITEM(key, TILE_KEYS, vector, width) {
        block[key * (PITCH / LANES) + vector] = fetch(memory, form, code, first, key, vector, end, width);
    }
}

// Adds the products of the worker's rows with four lines of `right`, over `steps` rounded up to four.
INLINED void multiply(local const Vector* left, local const float* right, int line_pitch, int step_pitch,
                      int steps, Vector* sums) {
    Vector running[ROW_VECTORS * 4];
#pragma unroll
    for (int sum = 0; sum < ROW_VECTORS * 4; ++sum) running[sum] = sums[sum];
#pragma nounroll
    for (int first = 0; first < steps; first += 4) {
#pragma unroll
        for (int product = 0; product < 4 * ROW_VECTORS * 4; ++product) {
            const int step = first + product / (ROW_VECTORS * 4), sum = product % (ROW_VECTORS * 4);
            running[sum] += left[step * TILE_VECTORS + vector_of(sum / 4)] *
                            right[sum % 4 * line_pitch + step * step_pitch];
        }
    }
#pragma unroll
    for (int sum = 0; sum < ROW_VECTORS * 4; ++sum) sums[sum] = running[sum];
}

// The score of a hidden key is minus infinity, whatever its product.
INLINED Vector score_of(const Memory* memory, Task task, Form form, Index index, int own, Sight sight,
                        int key, Vector product) {
    if (form->has_cap) product = task->soft_cap * transcendental(op_tanh, product / task->soft_cap, 0);
    Integers is_seen = (sight.begin <= key) & (key < sight.end);
    if (form->mask.begin != form->mask.end && key < (int)task->keys.extent && enter_rows(task, own, &index)) {
        index.row = key;
        const Vector mask = compute(memory, &form->mask, &index, 0);
        is_seen &= mask != -INFINITY;
        product += mask;
    }
    return is_seen ? product : (Vector)-INFINITY;
}

// Leaves the worker's scores in `scores`, and the largest of each row in `peaks`.
INLINED void find_scores(const Memory* memory, Task task, Form form, Index start, const Rows* rows,
                         int first_key, local const Vector* queries, local const float* keys,
                         local Vector* scores, local Vector* peaks) {
    Vector peak[ROW_VECTORS];
    FOR_EACH_OWN(own) peak[own] = -INFINITY;
#pragma nounroll
    for (int block = 0; block < KEY_BLOCKS; ++block) {
        Vector products[ROW_VECTORS * 4];
#pragma unroll
        for (int sum = 0; sum < ROW_VECTORS * 4; ++sum) products[sum] = 0;
        multiply(queries, keys + first_of_block(block) * PITCH, PITCH, 1, task->depth, products);
        FOR_EACH_OWN(own) {
            FOR_EACH(line, 4, 4) {
                const int key = first_of_block(block) + line;
                const Vector score = score_of(memory, task, form, start, own, rows->sight[own],
                                              first_key + key, products[own * 4 + line]);
                scores[key * TILE_VECTORS + vector_of(own)] = score;
                peak[own] = maximum(peak[own], score);
            }
        }
    }
    FOR_EACH_OWN(own) peaks[key_worker() * TILE_VECTORS + vector_of(own)] = peak[own];
}

// Turns the worker's scores into weights, and brings its sums to their scale.
INLINED void weigh(Task task, Rows* rows, local Vector* scores, local const Vector* peaks) {
    FOR_EACH_OWN(own) {
        Vector largest = rows->largest[own];
        for (int other = 0; other < KEY_WORKERS; ++other)
            largest = maximum(largest, peaks[other * TILE_VECTORS + vector_of(own)]);
        const Vector shift = largest == -INFINITY ? (Vector)0 : largest;
        const Vector shrink = exp(rows->largest[own] - shift);
        Vector total = 0;
        for (int number = 0; number < KEY_BLOCKS * 4; ++number) {
            local Vector* score =
                &scores[(first_of_block(number / 4) + number % 4) * TILE_VECTORS + vector_of(own)];
            total += * score = exp(*score - shift);
        }
        rows->largest[own] = largest;
        rows->total[own] = rows->total[own] * shrink + total;
        FOR_EACH_VALUE_BLOCK(block, task->value_size) {
#pragma unroll
            for (int line = 0; line < 4; ++line) rows->sums[block][own * 4 + line] *= shrink;
        }
    }
}

// Leaves the results in `columns`, and stores the statistics.
INLINED void normalize_rows(const Memory* memory, Task task, Form form, Index start, const Rows* rows,
                            local const Vector* totals, local Vector* columns) {
    FOR_EACH_OWN(own) {
        Vector total = 0;
        for (int other = 0; other < KEY_WORKERS; ++other)
            total += totals[other * TILE_VECTORS + vector_of(own)];
        FOR_EACH_VALUE_BLOCK(block, task->value_size) {
#pragma unroll
            for (int line = 0; line < 4; ++line)
                columns[(first_of_block(block) + line) * TILE_VECTORS + vector_of(own)] =
                    total == 0 ? (Vector)task->of_empty_rows : rows->sums[block][own * 4 + line] / total;
        }
        Index index = start;
        if (key_worker() == 0 && enter_rows(task, own, &index)) {
            compute(memory, &form->largest, &index, rows->largest[own]);
            compute(memory, &form->total, &index, total);
        }
    }
}

INLINED void store_results(const Memory* memory, Task task, Form form, Index start,
                           local const float* columns) {
    const int width = task->value_size;
    FOR_EACH_ITEM(row, min((Offset)task->grid.rows - start.row, (Offset)TILE_ROWS), vector, width) {
        Index index = start;
        enter_matrix(form, row, vector, width, &index);
        float lanes[LANES];
#pragma unroll
        for (int lane = 0; lane < LANES; ++lane)
            lanes[lane] = columns[min(vector * LANES + lane, width - 1) * TILE_ROWS + row];
        compute(memory, &form->finish, &index, load_lanes(0, lanes));
    }
}

KERNEL(flash, AttentionForm) {
    local Vector columns[HEAD * TILE_VECTORS]; // Of the queries, and at the end of the results.
    local Vector block[TILE_KEYS * PITCH / LANES];
    local Vector scores[TILE_KEYS * TILE_VECTORS];
    local Vector shared[KEY_WORKERS * TILE_VECTORS];
    const Task task = KERNEL_TASK(AttentionTask);
    const Form form = FORM_OF(task);
    const Memory memory = KERNEL_MEMORY(task);
    const Index start = tile_start(&task->grid, first_group, step);

    const int all_keys = task->keys.extent;
    const int length =
        clamp(as_int(compute(&memory, &form->length, &start, as_float(all_keys)).s0), 0, all_keys);
    const int last_row = min(start.row + TILE_ROWS, (Offset)task->grid.rows) - 1;
    const int begin =
        max(sight_of(task, (int)start.row, length).begin.s0, (int)share_begin(&task->keys, start.depth));
    const int end = min(sight_of(task, last_row, length).end.s0, (int)share_end(&task->keys, start.depth));
    Rows rows;
    FOR_EACH_OWN(own) {
        const int first_row = start.row + vector_of(own) * LANES;
        rows.sight[own] =
            sight_of(task, min(first_row + load_lanes(0, lane_numbers), (Integers)last_row), length);
        rows.sight[own].end = min(rows.sight[own].end, (Integers)end);
        rows.largest[own] = -INFINITY;
        rows.total[own] = 0;
        FOR_EACH_VALUE_BLOCK(number, task->value_size) {
#pragma unroll
            for (int line = 0; line < 4; ++line) rows.sums[number][own * 4 + line] = 0;
        }
    }
    load_queries(&memory, task, form, start, (local float*)columns);

#pragma nounroll
    for (int first_key = begin; first_key < end; first_key += TILE_KEYS) {
        Index first = start;
        first.row = first_key;
        load_block(&memory, form, &form->key, first, end, task->depth, block);
        MEET();
        find_scores(&memory, task, form, start, &rows, first_key, columns, (local float*)block, scores,
                    shared);
        MEET();
        load_block(&memory, form, &form->value, first, end, task->value_size, block);
        weigh(task, &rows, scores, shared);
        MEET();
        FOR_EACH_VALUE_BLOCK(number, task->value_size) {
            multiply(scores, (local float*)block + first_of_block(number), 1, PITCH, TILE_KEYS,
                     rows.sums[number]);
        }
        MEET();
    }

    FOR_EACH_OWN(own) shared[key_worker() * TILE_VECTORS + vector_of(own)] = rows.total[own];
    MEET();
    normalize_rows(&memory, task, form, start, &rows, shared, columns);
    MEET();
    store_results(&memory, task, form, start, (local float*)columns);
}

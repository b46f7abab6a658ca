// The matrix product for GPUs. A group of SIDE x SIDE workers takes a square tile. It brings DEPTH
// positions of both operands into local memory at a time, and fetches the next ones while it
// multiplies. Each worker keeps VECTORS x VECTORS blocks of 4 x 4 sums in registers, spread over the
// tile so that neighbours read neighbouring words.
//
// An operand's Access has as its columns whichever of its two directions is contiguous in memory, and
// the other as its rows. A *line* is a row of A or a column of B.

#define TILE (SIDE * VECTORS * 4)
#define FETCHES (TILE * DEPTH / 4 / WORKERS)
// One spare vector spreads a transposing write over the banks.
#define PITCH (TILE / 4 + 1)

typedef struct {
    int line, depth;
} Place;

// Where in the slab the vector lies that this worker fetches as its number `fetch`.
Place place_of(int fetch, bool along_depth) {
    const int item = fetch * WORKERS + get_local_id(0);
    const Place place = {along_depth ? item / (DEPTH / 4) : item % (TILE / 4) * 4,
                         along_depth ? item % (DEPTH / 4) * 4 : item / (TILE / 4)};
    return place;
}

// Four elements of an operand, with zeros beyond its edges.
Numbers fetch_vector(const Memory* memory, Access access, bool along_depth, Index index, long line,
                     long line_end, long depth, long depth_end) {
    index.row = along_depth ? line : depth;
    index.column = along_depth ? depth : line;
    if (line >= line_end || depth >= depth_end) return 0;
    const int count = lanes_within(along_depth ? depth_end - depth : line_end - line);
    return to_numbers(first_lanes(count) ? load(memory, access, &index, count) : (Vector)0);
}

void deposit(local Numbers* slab, Place place, bool along_depth, Numbers vector) {
    if (!along_depth) {
        slab[place.depth * PITCH + place.line / 4] = vector;
        return;
    }
    local NUMBER* first = (local NUMBER*)(slab + place.depth * PITCH) + place.line;
    first[0] = vector.s0;
    first[4 * PITCH] = vector.s1;
    first[8 * PITCH] = vector.s2;
    first[12 * PITCH] = vector.s3;
}

KERNEL(gemm_tiled) {
    local Numbers a_slab[DEPTH * PITCH];
    local Numbers b_slab[DEPTH * PITCH];
    const Memory memory = KERNEL_MEMORY;
    const Task task = KERNEL_TASK(ProductTask);
    const Index start = tile_start(&task->grid, first_group, step);
    const bool a_along_depth = task->a_runs_along_depth;
    const bool b_along_depth = task->b_runs_along_depth;
    const int x = get_local_id(0) % SIDE;
    const int y = get_local_id(0) / SIDE;

    Numbers sums[VECTORS * 4][VECTORS];
#pragma unroll
    for (int sum = 0; sum < VECTORS * 4 * VECTORS; ++sum) sums[sum / VECTORS][sum % VECTORS] = 0;

    // The first round has nothing to multiply yet, and the last nothing to fetch.
    const long begin = share_begin(&task->depths, start.depth);
    const long end = share_end(&task->depths, start.depth);
    for (long depth = begin; depth < end + DEPTH; depth += DEPTH) {
        Numbers a_next[FETCHES], b_next[FETCHES];
#pragma unroll
        for (int fetch = 0; fetch < FETCHES; ++fetch) {
            const Place a = place_of(fetch, a_along_depth);
            const Place b = place_of(fetch, b_along_depth);
            a_next[fetch] = fetch_vector(&memory, &task->a, a_along_depth, start, start.row + a.line,
                                         task->grid.rows, depth + a.depth, end);
            b_next[fetch] = fetch_vector(&memory, &task->b, b_along_depth, start, start.column + b.line,
                                         task->grid.columns, depth + b.depth, end);
        }
        if (depth > begin) {
#pragma unroll 4
            for (int k = 0; k < DEPTH; ++k) {
#pragma unroll
                for (int block = 0; block < VECTORS * VECTORS; ++block) {
                    const int i = block / VECTORS;
                    const int j = block % VECTORS;
                    const Numbers a = a_slab[k * PITCH + i * SIDE + y];
                    const Numbers b = b_slab[k * PITCH + j * SIDE + x];
                    sums[i * 4][j] += a.s0 * b;
                    sums[i * 4 + 1][j] += a.s1 * b;
                    sums[i * 4 + 2][j] += a.s2 * b;
                    sums[i * 4 + 3][j] += a.s3 * b;
                }
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
        for (int fetch = 0; fetch < FETCHES; ++fetch) {
            deposit(a_slab, place_of(fetch, a_along_depth), a_along_depth, a_next[fetch]);
            deposit(b_slab, place_of(fetch, b_along_depth), b_along_depth, b_next[fetch]);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    // A copy takes the varying subscript, so that the sums themselves can stay in registers.
    Vector results[VECTORS * 4 * VECTORS];
#pragma unroll
    for (int sum = 0; sum < VECTORS * 4 * VECTORS; ++sum)
        results[sum] = to_result(task, sums[sum / VECTORS][sum % VECTORS]);
#pragma nounroll
    for (int sum = 0; sum < VECTORS * 4 * VECTORS; ++sum) {
        const int row = sum / VECTORS;
        Index index = start;
        const int item = ((row / 4 * SIDE + y) * 4 + row % 4) * (TILE / 4) + sum % VECTORS * SIDE + x;
        const int count = enter_tile(&task->grid, item, &index);
        if (count > 0) evaluate(&memory, task->finish, &index, count, results[sum]);
    }
}

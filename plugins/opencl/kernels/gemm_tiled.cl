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

typedef struct {
    Access access;
    global const uchar* data;
    long batch_offset;
    long first_line, line_end;
    bool along_depth;
} Operand;

INLINED Operand operand_of(const Memory* memory, Access access, Index start, long first_line, long line_end,
                           bool along_depth) {
    const Operand operand = {
        access,     buffer_of(memory, access), batch_offset(memory, access, &start), first_line, line_end,
        along_depth};
    return operand;
}

// Four elements of an operand, with zeros beyond its edges.
INLINED Bits fetch_bits(const Memory* memory, const Operand* operand, int fetch, long first_depth,
                        long depth_end) {
    const bool along_depth = operand->along_depth;
    const Place place = place_of(fetch, along_depth);
    const long line = operand->first_line + place.line;
    const long depth = first_depth + place.depth;
    if (line >= operand->line_end || depth >= depth_end) return 0;
    const long row_offset = coordinate_offset(memory, operand->access->row, along_depth ? line : depth);
    return load_bits(memory, operand->access, operand->data, operand->batch_offset + row_offset,
                     along_depth ? depth : line,
                     lanes_within(along_depth ? depth_end - depth : operand->line_end - line));
}

INLINED void deposit(local Numbers* slab, const Operand* operand, int fetch, Bits bits) {
    const Place place = place_of(fetch, operand->along_depth);
    const Numbers vector = to_numbers(decode(bits, operand->access->type));
    if (!operand->along_depth) {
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
    const Operand a =
        operand_of(&memory, &task->a, start, start.row, task->grid.rows, task->a_runs_along_depth);
    const Operand b =
        operand_of(&memory, &task->b, start, start.column, task->grid.columns, task->b_runs_along_depth);
    const int x = get_local_id(0) % SIDE;
    const int y = get_local_id(0) / SIDE;

    Numbers sums[VECTORS * 4][VECTORS];
#pragma unroll
    for (int sum = 0; sum < VECTORS * 4 * VECTORS; ++sum) sums[sum / VECTORS][sum % VECTORS] = 0;

    // The first round has nothing to multiply yet, and the last nothing to fetch.
    const long begin = share_begin(&task->depths, start.depth);
    const long end = share_end(&task->depths, start.depth);
    for (long depth = begin; depth < end + DEPTH; depth += DEPTH) {
        Bits a_next[FETCHES], b_next[FETCHES];
#pragma unroll
        for (int fetch = 0; fetch < FETCHES; ++fetch) {
            a_next[fetch] = fetch_bits(&memory, &a, fetch, depth, end);
            b_next[fetch] = fetch_bits(&memory, &b, fetch, depth, end);
        }
        if (depth > begin) {
#pragma unroll 4
            for (int k = 0; k < DEPTH; ++k) {
#pragma unroll
                for (int block = 0; block < VECTORS * VECTORS; ++block) {
                    const int i = block / VECTORS;
                    const int j = block % VECTORS;
                    const Numbers left = a_slab[k * PITCH + i * SIDE + y];
                    const Numbers right = b_slab[k * PITCH + j * SIDE + x];
                    sums[i * 4][j] += left.s0 * right;
                    sums[i * 4 + 1][j] += left.s1 * right;
                    sums[i * 4 + 2][j] += left.s2 * right;
                    sums[i * 4 + 3][j] += left.s3 * right;
                }
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
        for (int fetch = 0; fetch < FETCHES; ++fetch) {
            deposit(a_slab, &a, fetch, a_next[fetch]);
            deposit(b_slab, &b, fetch, b_next[fetch]);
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

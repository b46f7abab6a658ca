// Which elements of the index space a work-group, a worker and a vector's lanes take.

// A vector's place. Its first `lanes` lanes have columns, and only those touch memory.
typedef struct {
    Offset step, batch, row, depth, column;
    int lanes, lane_spacing;
} Index;

// The first element of this work-group's tile. Its depth is the number of its part of a split sum.
Index tile_start(global const struct Grid* grid, uint first_group, Offset step) {
    const uint group = first_group + get_group_id(1);
    const uint line = group / grid->column_tiles;
    const uint sheet = line / grid->row_tiles;
    const uint batches = grid->batches;
    const uint part = sheet < batches ? 0 : sheet / batches;
    const Index start = {step,
                         sheet - part * batches,
                         (Offset)(line - sheet * grid->row_tiles) * grid->tile_rows,
                         part,
                         (Offset)(group - line * grid->column_tiles) * grid->tile_columns,
                         1,
                         1};
    return start;
}

INLINED Offset share_begin(global const struct Share* share, Offset part) {
    return part * (Offset)share->step;
}
INLINED Offset share_end(global const struct Share* share, Offset part) {
    return min(share_begin(share, part) + (Offset)share->length, (Offset)share->extent);
}

INLINED int binary_logarithm(int power_of_two) { return 31 - clz(power_of_two); }

// Moves `index` to the vector that is number `vector` of `width` side by side.
INLINED void enter_columns(Index* index, int lane_layout, int vector, int width) {
    index->column += lane_layout == lanes_spaced ? vector : vector * LANES;
    index->lane_spacing = lane_layout == lanes_spaced ? width : 1;
}

// For a vector that starts before `column_end`.
INLINED void count_lanes(Index* index, int lane_layout, Offset column_end) {
    const Offset further = (column_end - 1 - index->column) >> binary_logarithm(index->lane_spacing);
    index->lanes = lane_layout == lanes_whole ? LANES : min(further + 1, (Offset)LANES);
}

// Moves `index` from the start of a tile to a vector in it. False if that lies outside the index space.
INLINED bool enter_vector(global const struct Grid* grid, int lane_layout, int row, int vector,
                          Index* index) {
    index->row += row;
    enter_columns(index, lane_layout, vector, grid->tile_columns / LANES);
    count_lanes(index, lane_layout, grid->columns);
    return index->row < (Offset)grid->rows && index->column < (Offset)grid->columns;
}

// The same for the tile's vector number `item`, counted row by row.
INLINED bool enter_item(global const struct Grid* grid, int lane_layout, int item, Index* index) {
    const int width = grid->tile_columns / LANES;
    return enter_vector(grid, lane_layout, item >> binary_logarithm(width), item & (width - 1), index);
}

INLINED int tile_items(global const struct Grid* grid) {
    return grid->tile_rows * (grid->tile_columns / LANES);
}

// Evaluates a formula at every index.

KERNEL(map) {
    const Memory memory = KERNEL_MEMORY;
    global const struct MapTask* task = KERNEL_TASK(MapTask);
    const Index start = tile_start(&task->grid, first_group, step);
#pragma nounroll
    for (int item = get_local_id(0); item < tile_items(&task->grid); item += WORKERS) {
        Index index = start;
        const int count = enter_tile(&task->grid, item, &index);
        if (count > 0) evaluate(&memory, task->code, &index, count, 0);
    }
}

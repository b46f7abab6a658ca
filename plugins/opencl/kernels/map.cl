// Evaluates a formula at every index.

KERNEL(map, MapForm) {
    global const struct MapTask* task = KERNEL_TASK(MapTask);
    FORM struct MapForm* form = FORM_OF(task);
    const Memory memory = KERNEL_MEMORY(task);
    const Index start = tile_start(&task->grid, first_group, step);
#pragma nounroll
    for (int item = get_local_id(0); item < tile_items(&task->grid); item += WORKERS) {
        Index index = start;
        if (enter_item(&task->grid, form->lane_layout, item, &index))
            evaluate(&memory, &form->code, &index, 0);
    }
}

// Does once each thing that the other kernels count on, and that some driver is known or likely to get wrong.
// Its inputs are arguments, so that no compiler can work the results out.

kernel __attribute__((reqd_work_group_size(WORKERS, 1, 1))) void trial(global const long* tables, long large,
                                                                       long rounds, uint first_group,
                                                                       long16 offsets, global long* results) {
    local long shared[WORKERS];
    const int worker = get_local_id(0);
    shared[worker] = large + worker;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (worker != 0) return;

    results[trial_arguments] = tables[0] + offsets.s0 + offsets.sb;
    results[trial_long_integers] = large * 7 / offsets.sb;
    results[trial_local_memory] = shared[WORKERS - 1] - (WORKERS - 1);

    const float zero = first_group, infinity = 1 / zero, not_a_number = infinity * zero;
    results[trial_special_values] = infinity > FLT_MAX && not_a_number != not_a_number;

    long done = 0;
    for (uint x = 1; done < rounds && x != first_group; x *= 3) ++done;
    results[trial_long_loop] = done;
}

# Three threads, whatever the machine has, so that the same problems are cut in the same uneven ways.
plugdnn_add_tests(jit_window LIBRARIES plugdnn_harness ENVIRONMENT OMP_NUM_THREADS=3)
add_dependencies(jit_window_tests cpu_ref cpu_jit)

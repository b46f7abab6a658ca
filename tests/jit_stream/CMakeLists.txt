# Three threads, whatever the machine has, so that the same problems are cut in the same uneven ways.
plugdnn_add_tests(jit_stream LIBRARIES cpu_jit_kernels plugdnn_check ENVIRONMENT OMP_NUM_THREADS=3)
add_dependencies(jit_stream_tests cpu_ref cpu_jit)

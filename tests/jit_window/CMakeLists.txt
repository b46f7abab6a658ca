# Three threads, whatever the machine has, so that the same problems are cut in the same uneven ways.
plugdnn_add_tests(jit_window LIBRARIES plugdnn_harness ENVIRONMENT OMP_NUM_THREADS=3)
add_dependencies(jit_window_tests cpu_ref cpu_jit)

# Each has an axis with slightly fewer pieces than there are workers.
add_test(NAME jit_window_many_threads COMMAND plugdnn_command check cpu_jit
    --problem "lrn --dir=fwd_i --tag=nchw mb1ic96ih55"
    --problem "pool --dir=fwd_i --alg=max --tag=nhwc mb1ic512ih28iw90kh2sh2ph0")
set_tests_properties(jit_window_many_threads PROPERTIES ENVIRONMENT OMP_NUM_THREADS=16)

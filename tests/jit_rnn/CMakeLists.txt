# Six threads, whatever the machine has, so that there are several crews and crews of odd size.
plugdnn_add_tests(jit_rnn LIBRARIES cpu_jit_kernels plugdnn_harness ENVIRONMENT OMP_NUM_THREADS=6)
add_dependencies(jit_rnn_tests cpu_ref cpu_jit)

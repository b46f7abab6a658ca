# Five threads, whatever the machine has, so that keys and queries are split unevenly.
plugdnn_add_tests(attention
    LIBRARIES plugdnn_harness
    ENVIRONMENT OMP_NUM_THREADS=5 PLUGDNN_PLUGIN_PATH=${PROJECT_BINARY_DIR}/tests/mock_plugins/compatible)
add_dependencies(attention_tests cpu_ref cpu_jit mock_plugins)

plugdnn_add_tests(registry LIBRARIES plugdnn_test_support mock_plugins)
target_compile_definitions(registry_tests PRIVATE LIBRARY_FOLDER="$<TARGET_FILE_DIR:plugdnn>")
add_dependencies(registry_tests plugdnn_command cpu_ref cpu_jit)

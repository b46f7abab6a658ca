find_package(nlohmann_json 3 REQUIRED)
plugdnn_add_tests(command LIBRARIES plugdnn_test_support plugdnn_subcommands mock_plugins nlohmann_json::nlohmann_json)
target_compile_definitions(command_tests PRIVATE
    WORKLOADS="${PROJECT_SOURCE_DIR}/workloads" STORED_FILES="${CMAKE_CURRENT_SOURCE_DIR}/stored"
    FAULTY_PLUGINS="$<TARGET_FILE_DIR:faulty>")
add_dependencies(command_tests plugdnn_command cpu_ref cpu_jit faulty products)

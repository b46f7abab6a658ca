plugdnn_add_plugin(secretive SOURCES plugin/secretive.cpp PRIORITY 1 OPT_IN NO_INSTALL
    OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/plugins)

find_package(OpenMP REQUIRED COMPONENTS C)
add_executable(lifetime programs/lifetime.c)
target_link_libraries(lifetime PRIVATE plugdnn::headers ${CMAKE_DL_LIBS})
add_executable(openmp_client programs/openmp_client.c)
target_link_libraries(openmp_client PRIVATE plugdnn OpenMP::OpenMP_C)
add_executable(starved programs/starved.c)
target_link_libraries(starved PRIVATE plugdnn)
set_target_properties(lifetime openmp_client starved PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

plugdnn_add_tests(runtime LIBRARIES plugdnn_harness plugdnn_test_support)
target_compile_definitions(runtime_tests PRIVATE
    PROGRAMS="${CMAKE_CURRENT_BINARY_DIR}" LIBRARY="$<TARGET_FILE:plugdnn>")
add_dependencies(runtime_tests secretive lifetime openmp_client starved cpu_ref cpu_jit)

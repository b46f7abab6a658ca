foreach(plugin secretive hoarder)
    plugdnn_add_plugin(${plugin} SOURCES plugin/${plugin}.cpp PRIORITY 1 OPT_IN NO_INSTALL
        OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/plugins)
endforeach()

find_package(OpenMP REQUIRED COMPONENTS C)
add_executable(lifetime programs/lifetime.c)
target_link_libraries(lifetime PRIVATE plugdnn::headers ${CMAKE_DL_LIBS})
add_executable(openmp_client programs/openmp_client.c)
target_link_libraries(openmp_client PRIVATE plugdnn OpenMP::OpenMP_C)
add_executable(starved programs/starved.c)
target_link_libraries(starved PRIVATE plugdnn)
add_executable(threads_client programs/threads_client.cpp)
target_link_libraries(threads_client PRIVATE plugdnn ${CMAKE_DL_LIBS})
target_compile_options(threads_client PRIVATE -O0)
find_package(TBB REQUIRED)
add_library(tbb_limits MODULE programs/tbb_limits.cpp)
target_link_libraries(tbb_limits PRIVATE TBB::tbb)
set(programs lifetime openmp_client starved threads_client tbb_limits)
set_target_properties(${programs} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

plugdnn_add_tests(runtime LIBRARIES plugdnn_harness plugdnn_test_support)
target_compile_definitions(runtime_tests PRIVATE
    PROGRAMS="${CMAKE_CURRENT_BINARY_DIR}" LIBRARY="$<TARGET_FILE:plugdnn>"
    STORED_FILES="${CMAKE_CURRENT_SOURCE_DIR}/stored")
add_dependencies(runtime_tests secretive hoarder ${programs} cpu_ref cpu_jit)

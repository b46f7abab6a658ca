cmake_minimum_required(VERSION 3.25)
project(plugdnn VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "oneDNN's primitives API, with every kernel in a plugin")

option(PLUGDNN_BUILD_TESTS "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(PLUGDNN_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/BuildSettings.cmake)

add_subdirectory(sdk)
add_subdirectory(core)
add_subdirectory(plugins/cpu_ref)
add_subdirectory(plugins/cpu_jit)
add_subdirectory(plugins/opencl)
add_subdirectory(plugins/blas)
add_subdirectory(plugins/onednn)
add_subdirectory(blas)
add_subdirectory(tools)

# All that users run, without the tests.
add_custom_target(plugdnn_product)
add_dependencies(plugdnn_product plugdnn_command cpu_ref cpu_jit opencl blas onednn)

include(cmake/Install.cmake)

if(PLUGDNN_BUILD_TESTS)
    enable_testing()
    add_subdirectory(tests)
    add_subdirectory(examples)
    add_subdirectory(bench/blas)
    add_subdirectory(bench/dispatch)
    add_subdirectory(bench/opencl)
endif()
add_subdirectory(bindings/java)
if(PROJECT_IS_TOP_LEVEL)
    include(cmake/Packages.cmake)
endif()

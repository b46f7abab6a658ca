cmake_minimum_required(VERSION 3.25)
project(plugdnn VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "oneDNN's primitives API, with every kernel in a plugin")

option(PLUGDNN_BUILD_TESTS "Build the tests and examples" ${PROJECT_IS_TOP_LEVEL})
option(PLUGDNN_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/BuildSettings.cmake)

add_subdirectory(sdk)
add_subdirectory(core)
foreach(part plugins/cpu_ref plugins/cpu_jit plugins/opencl tools)
    if(EXISTS ${PROJECT_SOURCE_DIR}/${part}/CMakeLists.txt)
        add_subdirectory(${part})
    endif()
endforeach()

include(cmake/Install.cmake)

if(PLUGDNN_BUILD_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()

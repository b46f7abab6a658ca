find_path(XBYAK_INCLUDE_DIR xbyak/xbyak.h REQUIRED)

# Everything but the entry point is a library of its own, so that tests can reach generators and cost models.
plugdnn_find_sources(sources)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/plugin.cpp)
add_library(cpu_jit_kernels STATIC ${sources})
target_include_directories(cpu_jit_kernels PUBLIC .)
target_include_directories(cpu_jit_kernels SYSTEM PRIVATE ${XBYAK_INCLUDE_DIR})
target_link_libraries(cpu_jit_kernels PUBLIC plugdnn::sdk)
target_compile_options(cpu_jit_kernels PRIVATE -fopenmp-simd)
plugdnn_precompile_headers(cpu_jit_kernels <plugdnn/sdk/planner.hpp> <plugdnn/sdk/parallel.hpp>)
set_target_properties(cpu_jit_kernels PROPERTIES
    POSITION_INDEPENDENT_CODE ON
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON)

plugdnn_add_plugin(cpu_jit
    SOURCES plugin.cpp
    DESCRIPTION "Kernels generated for AVX2 and AVX-512"
    LAYOUT_VERSION 1
    PRIORITY 100
    CPU_FEATURES avx2 fma f16c bmi2
    OUTPUT_DIRECTORY ${PLUGDNN_PLUGIN_OUTPUT_DIRECTORY})
target_link_libraries(cpu_jit PRIVATE cpu_jit_kernels)

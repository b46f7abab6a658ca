find_package(OpenCL REQUIRED)

file(GLOB kernels CONFIGURE_DEPENDS kernels/*)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/kernel_sources.inc)
add_custom_command(OUTPUT ${embedded}
    COMMAND ${CMAKE_COMMAND} "-DFILES=${kernels}" -DOUTPUT=${embedded} -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
    DEPENDS ${kernels} embed.cmake
    VERBATIM)

plugdnn_find_sources(sources)
plugdnn_add_plugin(opencl
    SOURCES ${sources} ${embedded}
    DESCRIPTION "Portable OpenCL kernels, and the gpu engine"
    PRIORITY 50
    DEVICE_RUNTIME opencl
    OUTPUT_DIRECTORY ${PLUGDNN_PLUGIN_OUTPUT_DIRECTORY})
target_include_directories(opencl PRIVATE . ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(opencl PRIVATE CL_TARGET_OPENCL_VERSION=120)
target_link_libraries(opencl PRIVATE OpenCL::OpenCL)
plugdnn_precompile_headers(opencl <plugdnn/sdk/planner.hpp>)
# The host code only plans and enqueues, so more optimization would only slow the build.
target_compile_options(opencl PRIVATE $<$<CONFIG:Release>:-Og>)

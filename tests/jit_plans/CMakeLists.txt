find_package(OpenMP REQUIRED COMPONENTS CXX)

# cpu_jit once more, with the machines of fixed_machines.cpp in place of the host's.
set(folder ${PROJECT_BINARY_DIR}/tests/fixed_machines)
plugdnn_add_plugin(fixed SOURCES ${PROJECT_SOURCE_DIR}/plugins/cpu_jit/plugin.cpp plugin/fixed_machines.cpp
    OUTPUT_DIRECTORY ${folder} NO_INSTALL)
target_include_directories(fixed PRIVATE ..)
target_link_libraries(fixed PRIVATE cpu_jit_kernels)

plugdnn_add_tests(jit_plans LIBRARIES cpu_jit_kernels OpenMP::OpenMP_CXX)
target_compile_definitions(jit_plans_tests PRIVATE FIXED_PLUGIN="${folder}" SOURCES="${PROJECT_SOURCE_DIR}")
add_dependencies(jit_plans_tests fixed)

find_package(CLI11 2 REQUIRED)

add_executable(sweep main.cpp blank_call.cpp problems.cpp sweep.cpp)
target_include_directories(sweep PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(sweep PRIVATE plugdnn_check CLI11::CLI11)
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
set_target_properties(sweep PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
add_dependencies(sweep cpu_jit cpu_ref)

# add_sweep(<name> <environment> <argument>...)
function(add_sweep name environment)
    add_test(NAME sweep_${name} COMMAND sweep ${ARGN})
    set_tests_properties(sweep_${name} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 900 LABELS uninstrumented)
endfunction()

add_sweep(native "" --cases 5000)
add_sweep(avx2 ONEDNN_MAX_CPU_ISA=AVX2 --cases 3000 --seed 1)
add_sweep(values "" --cases 250 --seed 2 --compare)

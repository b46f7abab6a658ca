set(plugins ${CMAKE_CURRENT_BINARY_DIR}/plugins)
plugdnn_add_plugin(faulty SOURCES faulty/faulty.cpp OPT_IN NO_INSTALL OUTPUT_DIRECTORY ${plugins})
# Its stray accesses are for `check` to find, not for a sanitizer.
target_compile_options(faulty PRIVATE -fno-sanitize=address)
plugdnn_add_plugin(products SOURCES faulty/products.cpp OPT_IN NO_INSTALL OUTPUT_DIRECTORY ${plugins})
plugdnn_add_plugin(example SOURCES ${PROJECT_SOURCE_DIR}/sdk/example/example.cpp NO_INSTALL OUTPUT_DIRECTORY ${plugins})

plugdnn_add_tests(check LIBRARIES plugdnn_check)
target_compile_definitions(check_tests PRIVATE COMMAND_PATH="$<TARGET_FILE:plugdnn_command>" PLUGIN_PATH="${plugins}")
add_dependencies(check_tests plugdnn_command cpu_ref faulty products example)

# add_conformance_test(<name> <environment> <argument>...)
function(add_conformance_test name environment)
    add_test(NAME conformance_${name} COMMAND plugdnn_command check ${ARGN})
    set_tests_properties(conformance_${name} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 900)
endfunction()

add_conformance_test(cpu_ref "" cpu_ref --cases 20)
add_conformance_test(cpu_jit "" cpu_jit --cases 120)
add_conformance_test(cpu_jit_avx2 ONEDNN_MAX_CPU_ISA=AVX2 cpu_jit --cases 60 --seed 1)
add_conformance_test(opencl PLUGDNN_OPENCL_DEVICE=0 opencl --cases 30)

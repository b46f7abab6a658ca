find_package(OpenCL REQUIRED)
plugdnn_add_tests(opencl
    LIBRARIES plugdnn_harness plugdnn_test_support mock_plugins OpenCL::OpenCL
    ENVIRONMENT PLUGDNN_OPENCL_DEVICE=0)
add_dependencies(opencl_tests plugdnn_command opencl cpu_ref)

# Oclgrind is a simulated GPU that reports races, missing barriers and accesses out of bounds.
find_program(OCLGRIND oclgrind)
if(OCLGRIND)
    add_test(NAME opencl_oclgrind
        COMMAND ${OCLGRIND} --data-races --uniform-writes --check-api $<TARGET_FILE:opencl_tests> --gtest_filter=Kernels.*)
    # Each of its reports names the kernel or the call, but none changes the exit status.
    set_tests_properties(opencl_oclgrind PROPERTIES FAIL_REGULAR_EXPRESSION "Kernel:|Function:|OCLGRIND" TIMEOUT 600
        LABELS uninstrumented)
endif()

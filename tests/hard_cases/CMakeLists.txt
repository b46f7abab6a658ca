plugdnn_add_tests(hard_cases LIBRARIES plugdnn_check)
add_dependencies(hard_cases_tests cpu_ref cpu_jit)

add_test(NAME hard_cases_one_thread COMMAND hard_cases_tests --gtest_brief=1 --gtest_filter=*ScratchLimit)
set_tests_properties(hard_cases_one_thread PROPERTIES ENVIRONMENT OMP_NUM_THREADS=1 TIMEOUT 600)

add_test(NAME hard_cases_opencl COMMAND hard_cases_tests --gtest_brief=1 --gtest_filter=Values.*:Range.*:Dropout.*:StochasticRounding.*)
set_tests_properties(hard_cases_opencl PROPERTIES
    ENVIRONMENT "PLUGDNN_OPENCL_DEVICE=0;PLUGDNN_BACKENDS=opencl,cpu_ref" TIMEOUT 600)

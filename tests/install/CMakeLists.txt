add_test(NAME install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/prefix_test.sh ${PROJECT_BINARY_DIR})
set_tests_properties(install PROPERTIES LABELS uninstrumented)

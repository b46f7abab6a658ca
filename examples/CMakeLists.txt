# Builds with the project, or alone against an installed plugdnn:
#   cmake -S examples -B out -DCMAKE_PREFIX_PATH=PREFIX && cmake --build out
cmake_minimum_required(VERSION 3.25)
project(plugdnn_examples LANGUAGES CXX)

if(NOT TARGET plugdnn::plugdnn)
    find_package(plugdnn REQUIRED)
endif()

add_executable(next_impl next_impl.cpp)
target_link_libraries(next_impl PRIVATE plugdnn::plugdnn)
add_test(NAME example_next_impl COMMAND next_impl cpu_ref)
set_tests_properties(example_next_impl PROPERTIES PASS_REGULAR_EXPRESSION "cpu_ref:[a-z]+ gives 128 ")

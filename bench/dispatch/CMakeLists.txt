find_package(Threads REQUIRED)
add_executable(dispatch_bench bench.cpp)
target_link_libraries(dispatch_bench PRIVATE plugdnn Threads::Threads)
set_target_properties(dispatch_bench PROPERTIES OUTPUT_NAME plugdnn-dispatch-bench)

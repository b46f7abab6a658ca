add_executable(graph_bench bench.cpp)
target_link_libraries(graph_bench PRIVATE plugdnn)
set_target_properties(graph_bench PROPERTIES OUTPUT_NAME plugdnn-graph-bench)

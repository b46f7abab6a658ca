# Runs primitives on seeded inputs and compares their results, for the command and the tests.
plugdnn_find_sources(sources)
add_library(plugdnn_harness STATIC ${sources})
target_include_directories(plugdnn_harness PUBLIC ..)
target_link_libraries(plugdnn_harness PUBLIC plugdnn plugdnn_base)
plugdnn_precompile_headers(plugdnn_harness <plugdnn/plugdnn.hpp>)

# `plugdnn check`: the conformance kit.
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

plugdnn_find_sources(sources)
add_library(plugdnn_check STATIC ${sources})
target_link_libraries(plugdnn_check PUBLIC plugdnn_harness plugdnn_output PRIVATE nlohmann_json::nlohmann_json Threads::Threads)
plugdnn_precompile_headers(plugdnn_check <plugdnn/plugdnn.hpp>)

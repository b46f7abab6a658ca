plugdnn_find_sources(sources)
plugdnn_add_plugin(cpu_ref
    SOURCES ${sources}
    DESCRIPTION "Every primitive from its definition, in double precision"
    PRIORITY 0
    OUTPUT_DIRECTORY ${PLUGDNN_PLUGIN_OUTPUT_DIRECTORY})
target_include_directories(cpu_ref PRIVATE .)
plugdnn_precompile_headers(cpu_ref <plugdnn/sdk/planner.hpp>)

# It needs no oneDNN to build: the declarations are plugdnn's own, and the library is found at run time.
plugdnn_find_sources(sources)
plugdnn_add_plugin(onednn
    SOURCES ${sources}
    DESCRIPTION "An installed oneDNN"
    OPT_IN
    OUTPUT_DIRECTORY ${PLUGDNN_PLUGIN_OUTPUT_DIRECTORY})
target_link_libraries(onednn PRIVATE ${CMAKE_DL_LIBS})

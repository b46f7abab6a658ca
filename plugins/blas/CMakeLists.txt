# Finding and calling a BLAS, which the preloaded entry points need too.
add_library(plugdnn_blas_routines STATIC routine.cpp shared_object.cpp)
target_include_directories(plugdnn_blas_routines PUBLIC .)
target_link_libraries(plugdnn_blas_routines PUBLIC plugdnn::sdk ${CMAKE_DL_LIBS})
set_target_properties(plugdnn_blas_routines PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)

plugdnn_add_plugin(blas
    SOURCES library.cpp plugin.cpp
    DESCRIPTION "Products on the program's own BLAS, or on an installed one"
    OPT_IN
    OUTPUT_DIRECTORY ${PLUGDNN_PLUGIN_OUTPUT_DIRECTORY})
target_link_libraries(blas PRIVATE plugdnn_blas_routines)

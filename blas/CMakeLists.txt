# The BLAS entry points that `plugdnn run` preloads. They have a folder of their own, as the libdnnl alias has, so
# that nothing links them by accident.
plugdnn_find_sources(sources)
add_library(plugdnn_blas_entry_points MODULE ${sources})
target_include_directories(plugdnn_blas_entry_points PRIVATE ${PROJECT_SOURCE_DIR}/core)
target_link_libraries(plugdnn_blas_entry_points PRIVATE plugdnn plugdnn_blas_routines)
set_target_properties(plugdnn_blas_entry_points PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PLUGDNN_PLUGIN_OUTPUT_DIRECTORY}/preload
    INSTALL_RPATH "$ORIGIN/../.."
    BUILD_WITH_INSTALL_RPATH ON
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON)
# A call that is passed on should lose only nanoseconds here.
target_compile_options(plugdnn_blas_entry_points PRIVATE -flto -ftls-model=initial-exec)
target_link_options(plugdnn_blas_entry_points PRIVATE -flto)
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    # Like the library, it brings no C++ runtime into the program, and exports none.
    target_link_options(plugdnn_blas_entry_points PRIVATE
        -static-libstdc++ LINKER:--gc-sections LINKER:-z,defs)
endif()
target_link_options(plugdnn_blas_entry_points PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
install(TARGETS plugdnn_blas_entry_points LIBRARY DESTINATION lib/plugdnn/preload COMPONENT runtime)

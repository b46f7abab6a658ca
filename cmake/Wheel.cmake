# A wheel cannot hold symbolic links, and a copy of the library under another name would load as a second library
# with its own caches and threads. So the library has one file, and these small files stand in for the links.
set_property(TARGET plugdnn PROPERTY VERSION)
set(stand_ins ${PROJECT_BINARY_DIR}/stand_ins)

# For `-lplugdnn`: a linker script.
file(GENERATE OUTPUT ${stand_ins}/libplugdnn.so CONTENT "INPUT($<TARGET_SONAME_FILE_NAME:plugdnn>)\n")
install(FILES ${stand_ins}/libplugdnn.so DESTINATION lib COMPONENT sdk)

# For programs that are linked to oneDNN: a library that only loads ours.
file(GENERATE OUTPUT ${stand_ins}/alias.c CONTENT "")
add_library(plugdnn_dnnl_alias SHARED ${stand_ins}/alias.c)
target_link_libraries(plugdnn_dnnl_alias PRIVATE plugdnn)
target_link_options(plugdnn_dnnl_alias PRIVATE LINKER:--no-as-needed)
set_target_properties(plugdnn_dnnl_alias PROPERTIES
    OUTPUT_NAME dnnl SOVERSION 3 LIBRARY_OUTPUT_DIRECTORY ${stand_ins} INSTALL_RPATH "$ORIGIN/../..")
install(TARGETS plugdnn_dnnl_alias LIBRARY DESTINATION lib/plugdnn/dnnl COMPONENT runtime NAMELINK_SKIP)

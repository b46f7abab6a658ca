# What `cmake --install` lays down. Every path is relative to the prefix, so the prefix can be moved.
# oneDNN's header names and the libdnnl alias get folders of their own, so a real oneDNN is untouched.
include(CMakePackageConfigHelpers)

if(PLUGDNN_WHEEL)
    include(cmake/Wheel.cmake)
    set(namelink NAMELINK_SKIP)
else()
    set(namelink NAMELINK_COMPONENT sdk)
    install(DIRECTORY ${PLUGDNN_PLUGIN_OUTPUT_DIRECTORY}/dnnl DESTINATION lib/plugdnn COMPONENT runtime)
endif()
install(TARGETS plugdnn EXPORT plugdnn_targets LIBRARY DESTINATION lib COMPONENT runtime ${namelink})
install(TARGETS plugdnn_tbb_threads LIBRARY DESTINATION lib/plugdnn COMPONENT runtime)
install(TARGETS plugdnn_command RUNTIME DESTINATION bin COMPONENT runtime)
install(FILES tools/plugdnn.bash DESTINATION share/bash-completion/completions RENAME plugdnn COMPONENT runtime)
install(FILES tools/command/page/report.css tools/command/page/sort_table.js
    DESTINATION share/plugdnn/page COMPONENT runtime)
install(FILES README.md CHANGELOG.md DESTINATION share/doc/plugdnn COMPONENT runtime)
install(DIRECTORY docs DESTINATION share/doc/plugdnn COMPONENT runtime)

install(TARGETS plugdnn_headers plugdnn_sdk EXPORT plugdnn_targets)
install(DIRECTORY include/ sdk/include/ DESTINATION include/plugdnn COMPONENT sdk)
install(DIRECTORY sdk/example DESTINATION share/plugdnn COMPONENT sdk)

set(package_folder lib/cmake/plugdnn)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/plugdnnConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT plugdnn_targets NAMESPACE plugdnn:: FILE plugdnnTargets.cmake DESTINATION ${package_folder} COMPONENT sdk)
install(FILES cmake/plugdnnConfig.cmake ${PROJECT_BINARY_DIR}/plugdnnConfigVersion.cmake
    DESTINATION ${package_folder} COMPONENT sdk)
install(DIRECTORY sdk/cmake/ DESTINATION ${package_folder} COMPONENT sdk)

configure_file(cmake/plugdnn.pc.in plugdnn.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/plugdnn.pc DESTINATION lib/pkgconfig COMPONENT sdk)

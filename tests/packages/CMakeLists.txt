# clean_root.sh, fetch_content.sh and wheel.sh take minutes, so they are run by hand (docs/installing.md).
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    foreach(format tarball debian)
        add_test(NAME package_${format} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${format}.sh ${PROJECT_BINARY_DIR})
        # CPack installs from the one build folder.
        set_tests_properties(package_${format} PROPERTIES RESOURCE_LOCK install)
    endforeach()
endif()

find_package(GTest REQUIRED)

# plugdnn_add_tests(<area> [SOURCES <file>...] [LIBRARIES <target>...] [ENVIRONMENT <NAME=value>...])
#
# Builds <area>_tests from the C++ files directly in the current folder, and runs it as one CTest test.
function(plugdnn_add_tests area)
    cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES;ENVIRONMENT")
    file(GLOB sources CONFIGURE_DEPENDS *.cpp)
    add_executable(${area}_tests ${sources} ${test_SOURCES})
    target_include_directories(${area}_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    target_link_libraries(${area}_tests PRIVATE plugdnn plugdnn::sdk GTest::gtest_main ${test_LIBRARIES})
    # Tests spend their time in the library, so optimizing them would only slow the build.
    target_compile_options(${area}_tests PRIVATE -O0)
    list(LENGTH sources file_count)
    if(file_count GREATER_EQUAL 6)
        plugdnn_precompile_headers(${area}_tests <gtest/gtest.h> <plugdnn/plugdnn.hpp>)
    endif()
    set_target_properties(${area}_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
    add_test(NAME ${area} COMMAND ${area}_tests --gtest_brief=1)
    set_tests_properties(${area} PROPERTIES ENVIRONMENT "${test_ENVIRONMENT}" TIMEOUT 600)
endfunction()

file(GLOB areas CONFIGURE_DEPENDS */CMakeLists.txt)
if(NOT PLUGDNN_X86)
    # Most others need cpu_jit.
    list(FILTER areas INCLUDE REGEX "/(api|layers)/CMakeLists.txt$")
endif()
foreach(area IN LISTS areas)
    cmake_path(GET area PARENT_PATH folder)
    add_subdirectory(${folder})
endforeach()

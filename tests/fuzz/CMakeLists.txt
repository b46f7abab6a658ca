# The parsers' own code, and not the shared library, so that the fuzzer sees its coverage.
add_library(fuzzed_parsers OBJECT parsers/parsers.cpp)
target_link_libraries(fuzzed_parsers PUBLIC plugdnn_core plugdnn_subcommands)
target_include_directories(fuzzed_parsers PUBLIC parsers)

add_library(fuzzer_entry OBJECT parsers/fuzzer.cpp)
if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
    add_executable(fuzzer)
    target_link_libraries(fuzzer PRIVATE fuzzer_entry fuzzed_parsers plugdnn_core)
    target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
    add_dependencies(fuzzer cpu_ref)
endif()

plugdnn_add_tests(fuzz LIBRARIES fuzzed_parsers plugdnn_core plugdnn_test_support)
target_compile_definitions(fuzz_tests PRIVATE CORPUS="${CMAKE_CURRENT_SOURCE_DIR}/corpus")
target_compile_definitions(fuzzed_parsers PRIVATE PLUGINS="${PLUGDNN_PLUGIN_OUTPUT_DIRECTORY}")
add_dependencies(fuzz_tests cpu_ref)

# Real plugins, built to test the registry and the command with. Each folder is one plugin path.
set(root ${PROJECT_BINARY_DIR}/tests/mock_plugins)
add_library(mock_plugins INTERFACE)
target_compile_definitions(mock_plugins INTERFACE MOCK_PLUGINS="${root}")

function(add_mock name folder)
    cmake_parse_arguments(PARSE_ARGV 2 mock "" "SOURCE" "DEFINE")
    if(NOT mock_SOURCE)
        set(mock_SOURCE relu.c)
    endif()
    plugdnn_add_plugin(${name} SOURCES ${mock_SOURCE} VERSION 1.2.3 OUTPUT_DIRECTORY ${root}/${folder} NO_INSTALL
        ${mock_UNPARSED_ARGUMENTS})
    target_compile_definitions(${name} PRIVATE ${mock_DEFINE})
    add_dependencies(mock_plugins ${name})
endfunction()

add_mock(acme ranking PRIORITY 50)
add_mock(zeta ranking PRIORITY 50)
add_mock(shy ranking PRIORITY 500 OPT_IN)
add_mock(leaky wrong PRIORITY 500 DEFINE SLOPE=0.5F)

add_mock(grown compatible DEFINE GROWN)
add_mock(frozen compatible)
target_include_directories(frozen BEFORE PRIVATE abi_1_0)

add_mock(sulky broken DEFINE REFUSES_TO_START)
add_mock(futuristic broken DEFINE ABI_MAJOR=99)
add_mock(symbolless broken SOURCE unrelated.c)
add_mock(exotic broken CPU_FEATURES warp_drive)
add_mock(needy broken)
add_library(unreachable SHARED unrelated.c)
set_target_properties(unreachable PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${root}/unreachable)
target_link_libraries(needy PRIVATE unreachable)
target_link_options(needy PRIVATE LINKER:--no-as-needed)
set_target_properties(needy PROPERTIES SKIP_BUILD_RPATH ON)

# An ordinary oneDNN program.
add_executable(client client.cpp)
target_link_libraries(client PRIVATE plugdnn)
target_compile_options(client PRIVATE -O0)
set_target_properties(client PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${root})
add_dependencies(mock_plugins client)

find_package(CLI11 2 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)

add_library(plugdnn_output STATIC command/output.cpp)
target_include_directories(plugdnn_output PUBLIC .)
target_link_libraries(plugdnn_output PUBLIC plugdnn_base)

add_subdirectory(harness)
add_subdirectory(check)

file(READ command/page/report.css page_style)
file(READ command/page/sort_table.js page_script)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS command/page/report.css command/page/sort_table.js)
configure_file(command/page/assets.hpp.in page_assets.hpp @ONLY)

file(GLOB sources CONFIGURE_DEPENDS command/*.cpp)
list(FILTER sources EXCLUDE REGEX "/output.cpp$")
add_library(plugdnn_subcommands STATIC ${sources})
target_include_directories(plugdnn_subcommands PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(plugdnn_subcommands PUBLIC plugdnn_harness plugdnn_output PRIVATE nlohmann_json::nlohmann_json)
plugdnn_precompile_headers(plugdnn_subcommands <plugdnn/plugdnn.hpp>)

add_executable(plugdnn_command main.cpp)
target_link_libraries(plugdnn_command PRIVATE plugdnn_subcommands plugdnn_check CLI11::CLI11)
add_dependencies(plugdnn_command plugdnn_blas_entry_points)
set_target_properties(plugdnn_command PROPERTIES OUTPUT_NAME plugdnn
    INSTALL_RPATH "$ORIGIN/../lib" BUILD_WITH_INSTALL_RPATH ON)

# None of this is ever hot, and optimizing it would cost a good part of the build's time.
target_compile_options(plugdnn_subcommands PRIVATE -Og)
target_compile_options(plugdnn_command PRIVATE -O0)

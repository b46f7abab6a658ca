# Language, warnings and output folders, shared by every target of the project.

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
if(NOT CMAKE_BUILD_TYPE)
    # Inside a project that chose no build type, the library is still fast.
    add_compile_options(-O2)
endif()

set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Designated initializers leave fields out on purpose: they are zero.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${PLUGDNN_WERROR}>:-Werror>)

# The build folder has the shape of an installed prefix.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(PLUGDNN_PLUGIN_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/plugdnn)

# Sets `variable` to every C++ source under the current folder.
macro(plugdnn_find_sources variable)
    file(GLOB_RECURSE ${variable} CONFIGURE_DEPENDS *.cpp)
endmacro()

# plugdnn_precompile_headers(<target> [<header>...])
#
# A third of the time to compile a file goes to the standard library's headers. Worth it from about six files.
function(plugdnn_precompile_headers target)
    target_precompile_headers(${target} PRIVATE
        <algorithm> <chrono> <cmath> <filesystem> <functional> <map> <memory> <numeric> <optional> <span> ${ARGN})
endfunction()

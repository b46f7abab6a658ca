find_package(Boost 1.74 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)
find_package(TBB REQUIRED)
find_package(Threads REQUIRED)
find_path(SPDLOG_INCLUDE_DIR spdlog/logger.h REQUIRED)

plugdnn_find_sources(sources)
file(GLOB shared_sources CONFIGURE_DEPENDS base/*.cpp platform/x86.cpp platform/aarch64.cpp tuning/tuning_file.cpp
    usage/ledger.cpp)
list(REMOVE_ITEM sources ${shared_sources} ${CMAKE_CURRENT_SOURCE_DIR}/threads/tbb_module.cpp)

set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# What the command shares with the library: errors, names, files, and the formats of tuning files and ledgers.
add_library(plugdnn_base STATIC ${shared_sources})
target_include_directories(plugdnn_base PUBLIC .)
target_link_libraries(plugdnn_base PUBLIC plugdnn::sdk PRIVATE nlohmann_json::nlohmann_json)

# The library's code with its internals visible, for the fuzzers too.
add_library(plugdnn_core OBJECT ${sources})
target_link_libraries(plugdnn_core
    PUBLIC plugdnn_base Boost::headers Threads::Threads ${CMAKE_DL_LIBS}
    PRIVATE nlohmann_json::nlohmann_json)
# See base/static_guards.cpp.
target_link_options(plugdnn_core INTERFACE
    LINKER:--wrap=__cxa_guard_acquire,--wrap=__cxa_guard_release,--wrap=__cxa_guard_abort)
target_include_directories(plugdnn_core SYSTEM PRIVATE ${SPDLOG_INCLUDE_DIR})
target_compile_definitions(plugdnn_core PRIVATE PLUGDNN_VERSION="${PROJECT_VERSION}")
plugdnn_precompile_headers(plugdnn_core)
if(PLUGDNN_X86)
    # The default tuning clears a request with `rep stos`, which is slow to start: a fifth of the time that it
    # takes to make a known descriptor again. This one calls `memset`, and uses no other instructions.
    file(GLOB describing_sources api/describe*.cpp)
    set_source_files_properties(${describing_sources} PROPERTIES
        COMPILE_OPTIONS -mtune=znver2 SKIP_PRECOMPILE_HEADERS ON)
endif()
set_source_files_properties(platform/log.cpp PROPERTIES COMPILE_DEFINITIONS "FMT_HEADER_ONLY;SPDLOG_FMT_EXTERNAL")
set_source_files_properties(registry/shared_library.cpp PROPERTIES COMPILE_DEFINITIONS BOOST_DLL_USE_STD_FS)

add_library(plugdnn SHARED)
add_library(plugdnn::plugdnn ALIAS plugdnn)
target_link_libraries(plugdnn PUBLIC plugdnn::headers PRIVATE plugdnn_core)
set_target_properties(plugdnn PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# Plugins and helper threads outlive `dlclose`, so the library must too.
target_link_options(plugdnn PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete LINKER:-Bsymbolic-functions)
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    # Preloaded into a conda program, the library must not bring in the system's older C++ runtime.
    target_link_options(plugdnn PRIVATE -static-libstdc++ LINKER:-z,defs)
endif()

add_library(plugdnn_tbb_threads MODULE threads/tbb_module.cpp)
target_link_libraries(plugdnn_tbb_threads PRIVATE TBB::tbb)
# ThreadSanitizer cannot see oneTBB's own synchronization.
target_compile_options(plugdnn_tbb_threads PRIVATE -fno-sanitize=thread)
set_target_properties(plugdnn_tbb_threads PROPERTIES
    PREFIX "" OUTPUT_NAME tbb_threads LIBRARY_OUTPUT_DIRECTORY ${PLUGDNN_PLUGIN_OUTPUT_DIRECTORY})
add_dependencies(plugdnn plugdnn_tbb_threads)

# Programs that are linked to oneDNN find the library under this name.
add_custom_command(TARGET plugdnn POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E make_directory ${PLUGDNN_PLUGIN_OUTPUT_DIRECTORY}/dnnl
    COMMAND ${CMAKE_COMMAND} -E create_symlink ../../$<TARGET_SONAME_FILE_NAME:plugdnn>
        ${PLUGDNN_PLUGIN_OUTPUT_DIRECTORY}/dnnl/libdnnl.so.3)

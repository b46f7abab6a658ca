# plugdnn_add_plugin(<name> SOURCES <file>...
#     [VERSION <version>]           default: the project's
#     [LAYOUT_VERSION <version>]    change it when an opaque layout changes; default: VERSION
#     [DESCRIPTION <text>]
#     [PRIORITY <number>]           higher ranks first; default 50 (cpu_jit has 100, cpu_ref 0)
#     [OPT_IN]                      ranks only where PLUGDNN_BACKENDS names it
#     [DEVICE_RUNTIME <runtime>]    the kernels run on gpu engines of this runtime, such as opencl
#     [CPU_FEATURES <flag>...]      what the processor must have, such as avx2
#     [OUTPUT_DIRECTORY <folder>]   default: the current build folder
#     [NO_INSTALL])
#
# Adds the target <name>, which builds libplugdnn_<name>.so and the manifest <name>.json beside it.
# Both install into lib/plugdnn, as the component <name>.
function(plugdnn_add_plugin name)
    cmake_parse_arguments(PARSE_ARGV 1 plugin "OPT_IN;NO_INSTALL"
        "VERSION;LAYOUT_VERSION;DESCRIPTION;PRIORITY;DEVICE_RUNTIME;OUTPUT_DIRECTORY" "SOURCES;CPU_FEATURES")
    if(plugin_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "plugdnn_add_plugin: unknown arguments: ${plugin_UNPARSED_ARGUMENTS}")
    endif()
    if(NOT name MATCHES "^[a-z][a-z0-9_]*$")
        message(FATAL_ERROR "plugdnn_add_plugin: '${name}' must be lower-case letters, digits and underscores")
    endif()
    if(NOT DEFINED plugin_VERSION)
        set(plugin_VERSION "${PROJECT_VERSION}")
    endif()
    if(NOT DEFINED plugin_LAYOUT_VERSION)
        set(plugin_LAYOUT_VERSION "${plugin_VERSION}")
    endif()
    if(NOT DEFINED plugin_PRIORITY)
        set(plugin_PRIORITY 50)
    endif()
    if(NOT DEFINED plugin_OUTPUT_DIRECTORY)
        set(plugin_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    endif()

    set(exports ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/plugin.map)
    add_library(${name} MODULE ${plugin_SOURCES})
    target_link_libraries(${name} PRIVATE plugdnn::sdk)
    target_link_options(${name} PRIVATE LINKER:--version-script=${exports})
    set_target_properties(${name} PROPERTIES
        OUTPUT_NAME plugdnn_${name}
        LIBRARY_OUTPUT_DIRECTORY ${plugin_OUTPUT_DIRECTORY}
        LINK_DEPENDS ${exports}
        C_VISIBILITY_PRESET hidden
        CXX_VISIBILITY_PRESET hidden
        VISIBILITY_INLINES_HIDDEN ON)

    set(engine cpu)
    if(plugin_DEVICE_RUNTIME)
        set(engine gpu)
    endif()
    string(TOLOWER ${plugin_OPT_IN} opt_in)
    list(TRANSFORM plugin_CPU_FEATURES REPLACE ".+" "\"\\0\"")
    list(JOIN plugin_CPU_FEATURES ", " cpu_features)
    string(REGEX REPLACE "[\\\"]" "\\\\\\0" description "${plugin_DESCRIPTION}")
    set(manifest ${plugin_OUTPUT_DIRECTORY}/${name}.json)
    configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/manifest.json.in ${manifest} @ONLY)

    if(NOT plugin_NO_INSTALL)
        install(TARGETS ${name} LIBRARY DESTINATION lib/plugdnn COMPONENT ${name})
        install(FILES ${manifest} DESTINATION lib/plugdnn COMPONENT ${name})
    endif()
endfunction()

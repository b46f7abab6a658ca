# oneDNN's headers and our additions to them.
add_library(plugdnn_headers INTERFACE)
target_include_directories(plugdnn_headers INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:include/plugdnn>)
set_target_properties(plugdnn_headers PROPERTIES EXPORT_NAME headers)
add_library(plugdnn::headers ALIAS plugdnn_headers)

# All that a plugin needs. It links nothing: a plugin never depends on the core.
add_library(plugdnn_sdk INTERFACE)
target_link_libraries(plugdnn_sdk INTERFACE plugdnn_headers)
target_compile_features(plugdnn_sdk INTERFACE cxx_std_20)
set_target_properties(plugdnn_sdk PROPERTIES EXPORT_NAME sdk)
add_library(plugdnn::sdk ALIAS plugdnn_sdk)

include(cmake/PlugdnnPlugin.cmake)

# find_package(plugdnn) gives:
#   plugdnn::plugdnn      the library, with oneDNN's headers
#   plugdnn::sdk          the headers that a plugin needs
#   plugdnn_add_plugin()  a plugin's library and manifest
include(${CMAKE_CURRENT_LIST_DIR}/plugdnnTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/PlugdnnPlugin.cmake)

# oneDNN as a plugin. This is a project of its own, built against an installed plugdnn:
#
#     cmake -S plugins/onednn -B build-onednn -DCMAKE_PREFIX_PATH="PLUGDNN_PREFIX;ONEDNN_PREFIX"
#     cmake --build build-onednn
cmake_minimum_required(VERSION 3.25)
project(plugdnn_onednn LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

find_package(plugdnn REQUIRED)
find_package(dnnl 3.13 REQUIRED)

# Its version is oneDNN's, so that tuning results go stale with the library.
plugdnn_add_plugin(onednn
    SOURCES attributes.cpp descriptors.cpp layouts.cpp library.cpp plugin.cpp workers.cpp
    VERSION ${dnnl_VERSION}
    DESCRIPTION "The oneDNN library"
    OPT_IN)
# The library is opened at run time. Linking it would bind its functions to plugdnn's.
target_compile_definitions(onednn PRIVATE ONEDNN_LIBRARY="$<TARGET_SONAME_FILE:DNNL::dnnl>")

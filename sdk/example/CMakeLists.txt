# A plugin that builds anywhere, with only an installed plugdnn:
#
#     cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
#     PLUGDNN_PLUGIN_PATH=$PWD/build plugdnn check example
cmake_minimum_required(VERSION 3.25)
project(plugdnn_example VERSION 1.0.0 LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

find_package(plugdnn REQUIRED)

plugdnn_add_plugin(example
    SOURCES example.cpp
    DESCRIPTION "An f32 matrix product, to start a plugin from")

# `pip wheel` makes a wheel from pyproject.toml, and
# `cpack --config build/CPackConfig.cmake` makes a Debian package.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME plugdnn-example)
set(CPACK_PACKAGE_CONTACT "Your name and address")
include(CPack)

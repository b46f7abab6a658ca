find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind 3 CONFIG QUIET)
if(NOT nanobind_FOUND)
    message(FATAL_ERROR "The Python module needs nanobind 3:\n  ${Python_EXECUTABLE} -m pip install 'nanobind>=3,<4'")
endif()

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(plugdnn_python NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(plugdnn_python PRIVATE plugdnn)
# As with the library, a program that brings a newer C++ runtime must not get the system's through us.
target_link_options(plugdnn_python PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL)
set_target_properties(plugdnn_python PROPERTIES OUTPUT_NAME _native
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} INSTALL_RPATH "$ORIGIN/lib" BUILD_WITH_INSTALL_RPATH ON)

if(PLUGDNN_WHEEL)
    install(TARGETS plugdnn_python LIBRARY DESTINATION .)
endif()

if(PLUGDNN_BUILD_TESTS)
    add_test(NAME python COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/tests/run.sh
        ${Python_EXECUTABLE} ${PROJECT_BINARY_DIR} $<TARGET_FILE:plugdnn_python>)
    # The cost starts this longest test first.
    set_tests_properties(python PROPERTIES TIMEOUT 900 COST 1000 RESOURCE_LOCK install LABELS uninstrumented
        ENVIRONMENT PLUGDNN_OPENCL_DEVICE=0)
endif()

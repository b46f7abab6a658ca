# Names every missing build dependency at once, with the command that installs them. Without this, CMake stops at
# the first, and says only which file it did not find.

function(plugdnn_check_dependencies)
    set(missing)
    macro(need package name)
        find_package(${name} ${ARGN} QUIET)
        if(NOT ${name}_FOUND)
            list(APPEND missing ${package})
        endif()
    endmacro()
    macro(need_header package variable header)
        find_path(${variable} ${header})
        if(NOT ${variable})
            list(APPEND missing ${package})
        endif()
    endmacro()

    need(libboost-dev Boost 1.74)
    need(libcli11-dev CLI11 2)
    need(libtbb-dev TBB)
    need(nlohmann-json3-dev nlohmann_json 3)
    need(ocl-icd-opencl-dev OpenCL)
    need_header(libspdlog-dev SPDLOG_INCLUDE_DIR spdlog/logger.h)
    if(PLUGDNN_X86)
        need_header(libxbyak-dev XBYAK_INCLUDE_DIR xbyak/xbyak.h)
    endif()
    if(PLUGDNN_BUILD_TESTS)
        need(libgtest-dev GTest)
    endif()
    if(PLUGDNN_BUILD_PYTHON)
        need(python3-dev Python COMPONENTS Interpreter Development.Module)
    endif()

    if(missing)
        list(JOIN missing " " packages)
        # An indented line is not wrapped, so the command can be copied.
        message(FATAL_ERROR "plugdnn cannot be built until some packages are installed. On Debian or Ubuntu:\n"
                            "  sudo apt-get install ${packages}\n"
                            "If they are in a folder of your own, add it to CMAKE_PREFIX_PATH.")
    endif()
endfunction()

plugdnn_check_dependencies()

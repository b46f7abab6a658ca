# `cpack` makes a relocatable tarball of everything, and Debian packages: the library with cpu_ref and the
# command, the SDK, one for each other plugin, and the Java binding.
set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_CONTACT "The plugdnn project")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME plugdnn-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libs)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)

# The library is no use without a plugin, so cpu_ref is in its package. So are the two that wrap a library, since they
# are small and depend on nothing.
set(CPACK_COMPONENT_RUNTIME_GROUP core)
set(CPACK_COMPONENT_CPU_REF_GROUP core)
set(CPACK_COMPONENT_BLAS_GROUP core)
set(CPACK_COMPONENT_ONEDNN_GROUP core)
set(CPACK_DEBIAN_CORE_PACKAGE_NAME plugdnn)
set(CPACK_DEBIAN_CORE_DESCRIPTION "The library, the plugdnn command, and the plugins cpu_ref, blas and onednn.")
set(CPACK_DEBIAN_CORE_PACKAGE_RECOMMENDS plugdnn-cpu-jit)

# plugdnn_debian_package(<COMPONENT> <name> <description> <dependency>...)
function(plugdnn_debian_package component name description)
    list(JOIN ARGN ", " dependencies)
    set(CPACK_DEBIAN_${component}_PACKAGE_NAME ${name} PARENT_SCOPE)
    set(CPACK_DEBIAN_${component}_DESCRIPTION ${description} PARENT_SCOPE)
    set(CPACK_DEBIAN_${component}_PACKAGE_DEPENDS ${dependencies} PARENT_SCOPE)
endfunction()

set(this_or_later "plugdnn (>= ${PROJECT_VERSION})")
plugdnn_debian_package(SDK plugdnn-dev "Headers and CMake files for programs and plugins."
    "plugdnn (= ${PROJECT_VERSION})" opencl-c-headers)
plugdnn_debian_package(CPU_JIT plugdnn-cpu-jit "Generated kernels for AVX2 and AVX-512." ${this_or_later})
plugdnn_debian_package(OPENCL plugdnn-opencl "OpenCL kernels, and the gpu engine." ${this_or_later})
plugdnn_debian_package(JAVA libplugdnn-java "The Java binding." ${this_or_later} libjna-java)

include(CPack)

# Stand-ins for a framework with a BLAS inside. Each marks its results with its own number.
function(add_framework name)
    add_library(framework_${name} MODULE programs/framework.c)
    target_compile_definitions(framework_${name} PRIVATE ${ARGN})
    set_target_properties(framework_${name} PROPERTIES
        PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    add_dependencies(blas_tests framework_${name})
endfunction()

add_executable(blas_client programs/client.c)
target_link_libraries(blas_client PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(blas_client PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

plugdnn_add_tests(blas LIBRARIES plugdnn_test_support plugdnn_blas_routines)
target_compile_definitions(blas_tests PRIVATE
    PROGRAMS="${CMAKE_CURRENT_BINARY_DIR}" COMMAND="$<TARGET_FILE:plugdnn_command>"
    ENTRY_POINTS="$<TARGET_FILE:plugdnn_blas_entry_points>")
target_link_options(blas_tests PRIVATE LINKER:--export-dynamic-symbol=xerbla_)
add_dependencies(blas_tests blas_client plugdnn_product)
add_framework(slow INTEGER=int32_t DELAY=20000 MARK=1)
add_framework(instant INTEGER=int32_t DELAY=0 MARK=2)
add_framework(wide INTEGER=int64_t DELAY=20000 MARK=3)

find_program(NETLIB_TEST xblat3s PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/blas)
if(NETLIB_TEST)
    cmake_path(GET NETLIB_TEST PARENT_PATH netlib_folder)
    add_test(NAME blas_netlib COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/netlib.sh $<TARGET_FILE:plugdnn_command> ${netlib_folder})
    set_tests_properties(blas_netlib PROPERTIES LABELS uninstrumented)
endif()

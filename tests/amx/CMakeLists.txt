# Tests of other areas once more, on emulated AMX. The emulator needs AVX-512 with BF16, and they are skipped without.
add_library(amx_emulator MODULE emulator.cpp)
target_link_libraries(amx_emulator PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(amx_emulator PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/lib)
# A sanitizer's runtime must be the first library, which a preloaded one would displace.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    return()
endif()

# add_amx_test(<name> <grant|refuse> <target> <argument>...)
function(add_amx_test name mode program)
    add_test(NAME amx_${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run.sh $<TARGET_FILE:amx_emulator> ${mode}
        $<TARGET_FILE:${program}> ${ARGN})
    set_tests_properties(amx_${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
endfunction()

add_amx_test(gemm grant jit_gemm_tests --gtest_brief=1 --gtest_filter=*Amx*:Matmul.*)
add_amx_test(convolution grant jit_convolution_tests --gtest_brief=1 --gtest_filter=DirectConvolution.*Amx)
add_amx_test(convolution_refused refuse jit_convolution_tests --gtest_brief=1 --gtest_filter=DirectConvolution.*Amx)
add_amx_test(refused refuse jit_gemm_tests --gtest_brief=1 --gtest_filter=Matmul.*)
add_amx_test(conformance grant plugdnn_command check cpu_jit:*:avx512 --cases 120
    --primitive matmul --primitive inner_product --primitive brgemm --primitive convolution --primitive deconvolution
    --primitive rnn --primitive attention)
add_amx_test(attention grant attention_tests --gtest_brief=1 --gtest_filter=Attention.Many*:Attention.Few*)

plugdnn_add_tests(api)

# The public headers must compile in the oldest languages that they promise.
add_library(api_headers OBJECT headers/c99.c headers/cxx17.cpp)
target_link_libraries(api_headers PRIVATE plugdnn::headers)
target_compile_options(api_headers PRIVATE -O0 -Wpedantic)
set_target_properties(api_headers PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF CXX_STANDARD 17)
add_dependencies(api_tests api_headers)

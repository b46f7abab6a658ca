add_library(plugdnn_test_support STATIC process.cpp)
target_include_directories(plugdnn_test_support PUBLIC ..)
target_compile_options(plugdnn_test_support PRIVATE -O0)
target_compile_definitions(plugdnn_test_support INTERFACE PLUGDNN_COMMAND="$<TARGET_FILE:plugdnn_command>")

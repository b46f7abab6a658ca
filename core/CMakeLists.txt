add_library(plugdnn SHARED base/error.cpp)
target_include_directories(plugdnn PRIVATE .)
target_link_libraries(plugdnn PUBLIC plugdnn::headers)

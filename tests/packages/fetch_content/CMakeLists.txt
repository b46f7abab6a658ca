# An application that builds plugdnn as part of itself.
cmake_minimum_required(VERSION 3.25)
project(application LANGUAGES CXX)

include(FetchContent)
FetchContent_Declare(plugdnn GIT_REPOSITORY ${PLUGDNN_URL} GIT_TAG ${PLUGDNN_COMMIT})
FetchContent_MakeAvailable(plugdnn)

add_executable(next_impl examples/next_impl.cpp)
target_link_libraries(next_impl PRIVATE plugdnn::plugdnn)

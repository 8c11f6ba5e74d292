# The load generators and echo servers that compare_serving.py builds and runs. They use nothing of inferry's.
cmake_minimum_required(VERSION 3.25)
project(inferry_serving_bench LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
add_compile_options(-O2 -DNDEBUG -Wall -Wextra)
find_package(Boost 1.81 REQUIRED CONFIG)
find_package(PkgConfig REQUIRED)
pkg_check_modules(grpc REQUIRED IMPORTED_TARGET grpc++)

add_executable(http_tool http_tool.cc)
target_link_libraries(http_tool PRIVATE Boost::headers)
add_executable(grpc_tool grpc_tool.cc)
target_link_libraries(grpc_tool PRIVATE PkgConfig::grpc)

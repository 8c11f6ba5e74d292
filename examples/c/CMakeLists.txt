cmake_minimum_required(VERSION 3.16)
project(classify C)

find_package(inferry 0.1 REQUIRED)
add_executable(classify classify.c)
set_target_properties(classify PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(classify PRIVATE -Wall -Wextra -Wpedantic -Werror)
target_link_libraries(classify PRIVATE inferry::inferry)

cmake_minimum_required(VERSION 3.25)
project(inferry VERSION 0.1.0 LANGUAGES CXX)

option(INFERRY_SERVER "Build the server and the inferry command" ON)
option(INFERRY_TESTS "Build the tests" ON)
set(INFERRY_SANITIZERS "" CACHE STRING "The value of -fsanitize, if any")

include(cmake/Toolchain.cmake)
include(cmake/Layer.cmake)

set(layers base media graph ops formats passes runtime backends engine pipeline api)
if(INFERRY_SERVER)
  list(APPEND layers serving transport protocols cli)
endif()
foreach(layer IN LISTS layers)
  add_subdirectory(src/${layer})
endforeach()

if(INFERRY_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

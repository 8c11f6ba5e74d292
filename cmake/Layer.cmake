# inferry_layer(NAME [USES layer...] [LIBRARIES target...])
# Makes the static library inferry_NAME from the sources in and below the current folder.
function(inferry_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;LIBRARIES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  list(TRANSFORM arg_USES PREPEND inferry_)
  add_library(inferry_${name} STATIC ${sources})
  target_include_directories(inferry_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(inferry_${name} PUBLIC ${arg_USES} ${arg_LIBRARIES})
endfunction()

# inferry_leave_out(PATTERN... [EXCEPT file...])
# Keeps the current folder's target from compiling the sources that match, in any subfolder.
function(inferry_leave_out)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "" EXCEPT)
  file(GLOB_RECURSE sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${arg_UNPARSED_ARGUMENTS})
  list(REMOVE_ITEM sources ${arg_EXCEPT})
  set_source_files_properties(${sources} PROPERTIES HEADER_FILE_ONLY ON)
endfunction()

# inferry_test(NAME [USES layer...] [LIBRARIES target...])
# Makes the GoogleTest program NAME_test from the sources in the current folder.
function(inferry_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;LIBRARIES")
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  list(TRANSFORM arg_USES PREPEND inferry_)
  add_executable(${name}_test ${sources})
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  # Optimising test bodies costs more build time than it saves in running them.
  target_compile_options(${name}_test PRIVATE -O0)
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name}_test PRIVATE ${arg_USES} ${arg_LIBRARIES} GTest::gmock_main GTest::gmock)
  add_test(NAME ${name} COMMAND ${name}_test)
endfunction()

# The target inferry_messages: a class for each message in this folder. inferry_message_sources only generates them.
find_package(Protobuf REQUIRED)

set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
file(GLOB schemas CONFIGURE_DEPENDS *.proto)
foreach(schema IN LISTS schemas)
  cmake_path(GET schema STEM name)
  set(stem ${generated}/protocols/proto/${name})
  add_custom_command(
    OUTPUT ${stem}.pb.h ${stem}.pb.cc
    COMMAND protobuf::protoc -I${PROJECT_SOURCE_DIR}/src -I${Protobuf_INCLUDE_DIR} --cpp_out=${generated} ${schema}
    DEPENDS ${schema}
    VERBATIM)
  list(APPEND sources ${stem}.pb.cc)
  # Only the messages that carry tensors are worth the time that optimising takes.
  if(NOT name MATCHES "^tensorflow$|_inference$")
    set_source_files_properties(${stem}.pb.cc PROPERTIES COMPILE_OPTIONS -Og)
  endif()
endforeach()

add_custom_target(inferry_message_sources DEPENDS ${sources})
add_library(inferry_messages STATIC ${sources})
add_dependencies(inferry_messages inferry_message_sources)
target_include_directories(inferry_messages SYSTEM PUBLIC ${generated})
target_link_libraries(inferry_messages PUBLIC protobuf::libprotobuf)

find_package(FastFloat REQUIRED CONFIG)
find_package(simdjson REQUIRED)
find_package(spdlog REQUIRED)
inferry_layer(protocols USES serving transport LIBRARIES FastFloat::fast_float simdjson::simdjson spdlog::spdlog)

# Whatever needs gRPC or protobuf is in a folder named grpc.
target_compile_definitions(inferry_protocols PUBLIC INFERRY_GRPC=$<BOOL:${INFERRY_GRPC}>)
if(INFERRY_GRPC)
  add_subdirectory(proto)
  target_link_libraries(inferry_protocols PUBLIC inferry_messages)
else()
  file(GLOB grpc_sources CONFIGURE_DEPENDS grpc/*.cc */grpc/*.cc)
  set_source_files_properties(${grpc_sources} PROPERTIES HEADER_FILE_ONLY ON)
endif()

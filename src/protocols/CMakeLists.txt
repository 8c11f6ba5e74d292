find_package(FastFloat REQUIRED CONFIG)
find_package(simdjson REQUIRED)
inferry_layer(protocols USES serving transport LIBRARIES FastFloat::fast_float simdjson::simdjson)
target_include_directories(inferry_protocols SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})

include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
file(GLOB page_files CONFIGURE_DEPENDS console/page/*)
inferry_embed(inferry_protocols inferry::protocols::console::page_files ${page_files})
inferry_embed(inferry_protocols inferry::protocols::console::schema_files console/schemas.json)

# Whatever needs gRPC or protobuf is in a folder named grpc.
target_compile_definitions(inferry_protocols PUBLIC INFERRY_GRPC=$<BOOL:${INFERRY_GRPC}>)
if(INFERRY_GRPC)
  add_subdirectory(proto)
  target_link_libraries(inferry_protocols PUBLIC inferry_messages)
  add_dependencies(inferry_protocols inferry_grpc)
else()
  file(GLOB grpc_sources CONFIGURE_DEPENDS grpc/*.cc */grpc/*.cc)
  set_source_files_properties(${grpc_sources} PROPERTIES HEADER_FILE_ONLY ON)
endif()

pkg_check_modules(RE2 REQUIRED re2)
target_include_directories(inferry_protocols SYSTEM PRIVATE ${RE2_INCLUDE_DIRS})
target_link_libraries(inferry_protocols PRIVATE ${RE2_LINK_LIBRARIES})

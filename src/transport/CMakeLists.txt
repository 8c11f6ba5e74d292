option(INFERRY_GRPC "Serve gRPC, and read TensorFlow Serving's configuration and warm-up files" ON)

find_package(Boost 1.81 REQUIRED CONFIG)
find_package(OpenSSL 3 REQUIRED)
find_package(ZLIB REQUIRED)
inferry_layer(transport USES base LIBRARIES Boost::headers OpenSSL::SSL ZLIB::ZLIB)

set_source_files_properties(grpc_module/engine.cc PROPERTIES HEADER_FILE_ONLY ON)
if(INFERRY_GRPC)
  add_subdirectory(grpc_module)
endif()

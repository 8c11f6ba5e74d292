option(INFERRY_GRPC "Serve gRPC, and read TensorFlow Serving's configuration and warm-up files" ON)

find_package(Boost 1.81 REQUIRED CONFIG)
find_package(OpenSSL 3 REQUIRED)
find_package(ZLIB REQUIRED)
inferry_layer(transport USES base LIBRARIES Boost::headers OpenSSL::SSL ZLIB::ZLIB)

inferry_leave_out(grpc_module/*.cc)
if(INFERRY_GRPC)
  add_subdirectory(grpc_module)
endif()

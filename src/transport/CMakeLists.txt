option(INFERRY_GRPC "Serve gRPC, and read TensorFlow Serving's configuration and warm-up files" ON)

find_package(Boost 1.81 REQUIRED CONFIG)
inferry_layer(transport USES base LIBRARIES Boost::headers)

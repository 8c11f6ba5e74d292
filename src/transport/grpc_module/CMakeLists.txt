# Loading gRPC's libraries takes longer than a small model does, so only this module links them.
pkg_check_modules(grpc REQUIRED IMPORTED_TARGET grpc++)

add_library(inferry_grpc MODULE engine.cc loop.cc)
target_link_libraries(inferry_grpc PRIVATE inferry inferry_transport PkgConfig::grpc)

find_package(spdlog REQUIRED)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
inferry_layer(serving LIBRARIES inferry inferry_base)
target_link_libraries(inferry_serving PRIVATE spdlog::spdlog PkgConfig::prometheus)

find_package(FastFloat REQUIRED CONFIG)
find_package(simdjson REQUIRED)
find_package(spdlog REQUIRED)
inferry_layer(protocols USES serving transport LIBRARIES FastFloat::fast_float simdjson::simdjson spdlog::spdlog)

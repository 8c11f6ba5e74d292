find_package(simdjson REQUIRED)
find_package(spdlog REQUIRED)
inferry_layer(protocols USES serving transport LIBRARIES simdjson::simdjson spdlog::spdlog)

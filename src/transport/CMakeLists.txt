find_package(Boost 1.81 REQUIRED CONFIG)
inferry_layer(transport USES base LIBRARIES Boost::headers)

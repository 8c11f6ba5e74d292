find_package(hwy REQUIRED CONFIG)
inferry_layer(backends USES runtime passes LIBRARIES hwy::hwy)

find_package(hwy REQUIRED CONFIG)
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
inferry_layer(media USES base LIBRARIES hwy::hwy JPEG::JPEG PNG::PNG)

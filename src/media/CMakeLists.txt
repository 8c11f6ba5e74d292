find_package(hwy REQUIRED CONFIG)
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
pkg_check_modules(WEBP REQUIRED IMPORTED_TARGET libwebp libwebpdemux)
inferry_layer(media USES base LIBRARIES hwy::hwy JPEG::JPEG PNG::PNG PkgConfig::WEBP)

find_package(simdjson REQUIRED)
pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)
target_link_libraries(inferry_media PRIVATE simdjson::simdjson PkgConfig::UTF8PROC ${CMAKE_DL_LIBS})

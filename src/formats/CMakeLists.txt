find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
find_package(Snappy REQUIRED)
pkg_check_modules(ISAL REQUIRED IMPORTED_TARGET libisal)

inferry_layer(formats USES ops)
target_include_directories(inferry_formats SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(inferry_formats PRIVATE Snappy::snappy PkgConfig::ISAL)

find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)

inferry_layer(formats USES ops)
target_include_directories(inferry_formats SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})

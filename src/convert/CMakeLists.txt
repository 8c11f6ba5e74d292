find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
find_package(pugixml REQUIRED)

inferry_layer(convert USES engine formats)
target_include_directories(inferry_convert SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(inferry_convert PRIVATE pugixml::pugixml)
# This code runs once for each node, so optimising it would only lengthen the build.
target_compile_options(inferry_convert PRIVATE -O0)

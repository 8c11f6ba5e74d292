find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
find_package(Snappy REQUIRED)

inferry_layer(formats USES ops)
target_include_directories(inferry_formats SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(inferry_formats PRIVATE Snappy::snappy)

find_package(simdjson REQUIRED)
pkg_check_modules(zip REQUIRED IMPORTED_TARGET libzip)
target_link_libraries(inferry_formats PRIVATE simdjson::simdjson PkgConfig::zip)

# The HDF5 reader is a module of its own, which is built with whatever can read a Keras file.
set_source_files_properties(keras/hdf5_module/reader.cc PROPERTIES HEADER_FILE_ONLY ON)
add_subdirectory(keras/hdf5_module)
add_dependencies(inferry_formats inferry_hdf5)

find_package(pugixml REQUIRED)
target_link_libraries(inferry_formats PRIVATE pugixml::pugixml)

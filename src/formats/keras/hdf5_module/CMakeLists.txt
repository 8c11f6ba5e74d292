# HDF5 brings some 20 MB of libraries, so only this module links it, and it is loaded when a Keras file is read.
pkg_search_module(hdf5 REQUIRED IMPORTED_TARGET hdf5 hdf5-serial)

add_library(inferry_hdf5 MODULE reader.cc)
target_include_directories(inferry_hdf5 PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(inferry_hdf5 PRIVATE PkgConfig::hdf5 hdf5_hl)
target_link_directories(inferry_hdf5 PRIVATE ${hdf5_LIBRARY_DIRS})

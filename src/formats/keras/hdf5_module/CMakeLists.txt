# HDF5 brings some 20 MB of libraries, so only this module links it, and it is loaded when a Keras file is read.
# Debian keeps it in folders that pkg-config knows. conda-forge's has no file for pkg-config.
pkg_search_module(hdf5 QUIET hdf5 hdf5-serial)
find_path(HDF5_INCLUDE_DIR hdf5.h HINTS ${hdf5_INCLUDE_DIRS} REQUIRED)
find_library(HDF5_LIBRARY hdf5 HINTS ${hdf5_LIBRARY_DIRS} REQUIRED)
find_library(HDF5_HL_LIBRARY hdf5_hl HINTS ${hdf5_LIBRARY_DIRS} REQUIRED)

add_library(inferry_hdf5 MODULE reader.cc)
target_include_directories(inferry_hdf5 PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_include_directories(inferry_hdf5 SYSTEM PRIVATE ${HDF5_INCLUDE_DIR})
target_link_libraries(inferry_hdf5 PRIVATE ${HDF5_LIBRARY} ${HDF5_HL_LIBRARY})

find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
inferry_layer(formats USES ops)
target_include_directories(inferry_formats SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})

foreach(format onnx tensorflow keras mxnet openvino)
  string(TOUPPER INFERRY_${format} option)
  set_property(SOURCE left_out.cc APPEND PROPERTY COMPILE_DEFINITIONS ${option}=$<BOOL:${${option}}>)
  if(NOT ${option})
    inferry_leave_out(${format}/*.cc EXCEPT ${format}/recognize.cc openvino/text.cc)
  endif()
endforeach()

if(INFERRY_TENSORFLOW)
  # Debian's CMake package of it has absolute paths, which miss a sysroot.
  find_library(SNAPPY_LIBRARY snappy REQUIRED)
  target_link_libraries(inferry_formats PRIVATE ${SNAPPY_LIBRARY})
endif()

if(INFERRY_KERAS OR INFERRY_MXNET)
  find_package(simdjson REQUIRED)
  target_link_libraries(inferry_formats PRIVATE simdjson::simdjson)
endif()

if(INFERRY_KERAS)
  pkg_check_modules(zip REQUIRED IMPORTED_TARGET libzip)
  target_link_libraries(inferry_formats PRIVATE PkgConfig::zip)
  # The HDF5 reader is a module of its own, which is built with whatever can read a Keras file.
  inferry_leave_out(keras/hdf5_module/*.cc)
  add_subdirectory(keras/hdf5_module)
  add_dependencies(inferry_formats inferry_hdf5)
endif()

if(INFERRY_OPENVINO)
  find_package(pugixml REQUIRED)
  target_link_libraries(inferry_formats PRIVATE pugixml::pugixml)
endif()

inferry_layer(convert USES engine formats)
if(NOT INFERRY_CONVERT)
  inferry_leave_out(*.cc EXCEPT left_out.cc)
  return()
endif()
inferry_leave_out(left_out.cc)

find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
find_package(pugixml REQUIRED)
target_include_directories(inferry_convert SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(inferry_convert PRIVATE pugixml::pugixml)
# This code runs once for each node, so optimising it would only lengthen the build.
target_compile_options(inferry_convert PRIVATE -O0)

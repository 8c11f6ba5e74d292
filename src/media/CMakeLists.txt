find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
inferry_layer(media USES base LIBRARIES JPEG::JPEG PNG::PNG)
# Its plain loops rely on the vectoriser.
set_source_files_properties(resize.cc PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)

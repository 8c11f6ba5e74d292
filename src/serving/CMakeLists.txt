find_package(spdlog REQUIRED)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
inferry_layer(serving LIBRARIES inferry inferry_base)
target_link_libraries(inferry_serving PRIVATE spdlog::spdlog PkgConfig::prometheus)

find_package(OpenSSL 3 REQUIRED)
find_package(simdjson REQUIRED)
pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(zip REQUIRED IMPORTED_TARGET libzip)
target_link_libraries(inferry_serving PRIVATE inferry_media OpenSSL::Crypto simdjson::simdjson PkgConfig::RE2
                                              PkgConfig::zip)

# The workers' Python package is zipped into the program, which then needs no files of its own.
set(package_folder ${CMAKE_CURRENT_SOURCE_DIR}/python/package)
set(package_zip ${CMAKE_CURRENT_BINARY_DIR}/python_package.zip)
file(GLOB_RECURSE package_files CONFIGURE_DEPENDS ${package_folder}/*.py)
add_custom_command(
  OUTPUT ${package_zip}
  COMMAND ${CMAKE_COMMAND} -E tar cf ${package_zip} --format=zip --mtime=2020-01-01 ${package_files}
  DEPENDS ${package_files}
  WORKING_DIRECTORY ${package_folder}
  VERBATIM)
set_source_files_properties(python/package.cc PROPERTIES OBJECT_DEPENDS ${package_zip} COMPILE_DEFINITIONS
                                                         INFERRY_PYTHON_PACKAGE="${package_zip}")

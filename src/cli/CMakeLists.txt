find_package(CLI11 REQUIRED)
pkg_check_modules(zip REQUIRED IMPORTED_TARGET libzip)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(inferry_command ${sources})
set_target_properties(inferry_command PROPERTIES OUTPUT_NAME inferry)
target_link_libraries(inferry_command PRIVATE inferry inferry_protocols CLI11::CLI11 PkgConfig::zip)
# Optimising the argument parser would triple the time that it takes to compile.
set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -O0)

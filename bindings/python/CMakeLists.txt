find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_engine STABLE_ABI NB_SUPPRESS_WARNINGS NOMINSIZE native/arrays.cc native/gate.cc native/module.cc)
target_link_libraries(_engine PRIVATE inferry)

# In the build tree, PYTHONPATH=build/release/python finds the package.
set(package ${PROJECT_BINARY_DIR}/python/inferry)
set_target_properties(_engine PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN/${CMAKE_INSTALL_LIBDIR})
file(GLOB modules CONFIGURE_DEPENDS inferry/*.py)
file(MAKE_DIRECTORY ${package})
foreach(module IN LISTS modules)
  cmake_path(GET module FILENAME name)
  file(CREATE_LINK ${module} ${package}/${name} SYMBOLIC)
endforeach()

# A wheel's package folder is the prefix of an ordinary installation.
if(SKBUILD)
  install(TARGETS _engine LIBRARY DESTINATION . COMPONENT runtime)
endif()

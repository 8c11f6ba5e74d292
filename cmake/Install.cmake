# What `cmake --install` leaves: a tree that may be moved. Component `runtime` runs models, and `development` builds
# against them.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/inferry)
install(TARGETS inferry EXPORT inferry
  LIBRARY COMPONENT runtime NAMELINK_COMPONENT development
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
if(INFERRY_KERAS)
  install(TARGETS inferry_hdf5 LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT runtime)
endif()
install(DIRECTORY include/inferry TYPE INCLUDE COMPONENT development)
install(EXPORT inferry NAMESPACE inferry:: FILE inferryConfig.cmake DESTINATION ${package_dir} COMPONENT development)
write_basic_package_version_file(inferryConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/inferryConfigVersion.cmake DESTINATION ${package_dir} COMPONENT development)

file(RELATIVE_PATH pkgconfig_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/inferry.pc.in inferry.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/inferry.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT development)

# A system's own jieba is found when a text pipeline needs it. A package that stands alone carries this component.
find_path(JIEBA_FOLDER finalseg/prob_emit.py PATHS /usr/lib/python3/dist-packages/jieba NO_CMAKE_FIND_ROOT_PATH)
if(JIEBA_FOLDER)
  set(dictionary COMPONENT dictionary EXCLUDE_FROM_ALL)
  set(tables start trans emit)
  list(TRANSFORM tables REPLACE .+ ${JIEBA_FOLDER}/finalseg/prob_\\0.py)
  install(FILES ${JIEBA_FOLDER}/dict.txt DESTINATION share/inferry/jieba ${dictionary})
  install(FILES ${tables} DESTINATION share/inferry/jieba/finalseg ${dictionary})
  install(FILES /usr/share/doc/python3-jieba/copyright DESTINATION share/inferry/jieba OPTIONAL ${dictionary})
endif()

if(INFERRY_SERVER)
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(inferry_command PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})
  install(TARGETS inferry_command RUNTIME COMPONENT runtime)
endif()

pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET GLOBAL libxxhash)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET GLOBAL libisal)
find_package(yaml-cpp REQUIRED GLOBAL)
inferry_layer(base LIBRARIES fmt::fmt Threads::Threads PkgConfig::xxhash)
target_link_libraries(inferry_base PRIVATE PkgConfig::isal ${CMAKE_DL_LIBS})
# The target gained its namespace in yaml-cpp 0.8.
target_link_libraries(inferry_base PRIVATE $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)

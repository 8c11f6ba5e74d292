pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET GLOBAL libxxhash)
find_package(yaml-cpp REQUIRED GLOBAL)
inferry_layer(base LIBRARIES fmt::fmt Threads::Threads PkgConfig::xxhash)
# The target gained its namespace in yaml-cpp 0.8.
target_link_libraries(inferry_base PRIVATE $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)

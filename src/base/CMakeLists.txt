pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET GLOBAL libxxhash)
inferry_layer(base LIBRARIES fmt::fmt Threads::Threads PkgConfig::xxhash)

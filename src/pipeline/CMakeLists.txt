pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET re2)
inferry_layer(pipeline USES ops)
target_link_libraries(inferry_pipeline PRIVATE PkgConfig::RE2)

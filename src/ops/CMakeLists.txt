pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)
find_path(KISSFFT_INCLUDE_DIR kissfft/kissfft.hh REQUIRED)

find_library(FARMHASH_LIBRARY farmhash REQUIRED)
inferry_layer(ops USES graph media)
target_include_directories(inferry_ops SYSTEM PRIVATE ${KISSFFT_INCLUDE_DIR})
target_link_libraries(inferry_ops PRIVATE PkgConfig::RE2 PkgConfig::UTF8PROC ${FARMHASH_LIBRARY})
# Otherwise every complex product is followed by a check for NaN, which it would try to turn back into an infinity.
set_source_files_properties(fourier.cc PROPERTIES COMPILE_OPTIONS -fcx-limited-range)

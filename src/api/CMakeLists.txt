file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(inferry SHARED ${sources})
add_library(inferry::inferry ALIAS inferry)
set_target_properties(inferry PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_include_directories(inferry PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(inferry PUBLIC cxx_std_20)
# The thread pool's workers never end, so the library must outlive a dlclose, such as a class loader's.
target_link_options(inferry PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)
target_compile_definitions(inferry PRIVATE INFERRY_VERSION="${PROJECT_VERSION}")
# The public value types live in base, and all of them are exported whether or not the engine calls them.
target_sources(inferry PRIVATE $<TARGET_OBJECTS:inferry_base>)
target_link_libraries(inferry PRIVATE inferry_convert inferry_engine inferry_formats inferry_pipeline)

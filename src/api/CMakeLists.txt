file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(inferry SHARED ${sources})
target_include_directories(inferry PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(inferry PRIVATE INFERRY_VERSION="${PROJECT_VERSION}")
# The public value types live in base, and all of them are exported whether or not the engine calls them.
target_sources(inferry PRIVATE $<TARGET_OBJECTS:inferry_base>)
target_link_libraries(inferry PRIVATE inferry_engine inferry_formats inferry_pipeline)

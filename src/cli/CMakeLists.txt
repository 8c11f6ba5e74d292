find_package(CLI11 REQUIRED)
pkg_check_modules(zip REQUIRED IMPORTED_TARGET libzip)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(inferry_command ${sources})
set_target_properties(inferry_command PROPERTIES OUTPUT_NAME inferry)
target_link_libraries(inferry_command PRIVATE inferry inferry_protocols CLI11::CLI11 PkgConfig::zip)
# Optimising the argument parser would triple the time that it takes to compile. -O0 would slow the whole command,
# since the linker keeps this file's copies of the standard library's inline functions.
set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -Og)

include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
inferry_embed(inferry_command inferry::cli::completion_scripts
              completions/inferry.bash completions/inferry.fish completions/inferry.zsh)
function(install_completion shell folder name)
  install(FILES completions/inferry.${shell} DESTINATION share/${folder} RENAME ${name} COMPONENT runtime)
endfunction()
install_completion(bash bash-completion/completions inferry)
install_completion(fish fish/vendor_completions.d inferry.fish)
install_completion(zsh zsh/vendor-completions _inferry)

# The drop-in commands are links, which main() tells apart by name.
set(links mxnet-model-server multi-model-server mxnet-model-export)
if(INFERRY_GRPC)
  list(APPEND links tensorflow_model_server)
  install(TARGETS inferry_grpc LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT runtime)
else()
  set_source_files_properties(tensorflow_model_server.cc PROPERTIES HEADER_FILE_ONLY ON)
endif()
foreach(link IN LISTS links)
  set(path $<TARGET_FILE_DIR:inferry_command>/${link})
  add_custom_command(TARGET inferry_command POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink inferry ${path})
  install(FILES ${path} TYPE BIN COMPONENT runtime)
endforeach()

# inferry_embed(TARGET FUNCTION FILE...)
# Compiles text files into TARGET. FUNCTION, which the target declares, lists them as base/embedded.h's EmbeddedFiles.
function(inferry_embed target function)
  string(MAKE_C_IDENTIFIER ${function} name)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${name}.cc)
  add_custom_command(
    OUTPUT ${source}
    COMMAND ${CMAKE_COMMAND} -DSOURCE=${source} -DFUNCTION=${function} "-DFILES=${ARGN}"
            -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${ARGN} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    VERBATIM)
  target_sources(${target} PRIVATE ${source})
endfunction()

if(CMAKE_SCRIPT_MODE_FILE)
  string(REGEX MATCH "(.+)::(.+)" _ ${FUNCTION})
  set(text "#include \"base/embedded.h\"\nnamespace ${CMAKE_MATCH_1} {\nEmbeddedFiles ${CMAKE_MATCH_2}() {\n")
  string(APPEND text "static constexpr EmbeddedFile kFiles[] = {\n")
  foreach(file IN LISTS FILES)
    cmake_path(GET file FILENAME name)
    file(READ ${file} content)
    string(APPEND text "{\"${name}\", R\"embedded(${content})embedded\"},\n")
  endforeach()
  file(WRITE ${SOURCE} "${text}};\nreturn kFiles;\n}\n}\n")
endif()

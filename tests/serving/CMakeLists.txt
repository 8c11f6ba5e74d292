if(INFERRY_SERVER)
  inferry_test(serving USES serving)
  target_compile_definitions(serving_test PRIVATE INFERRY_DIGITS="${PROJECT_SOURCE_DIR}/examples/digits")
endif()

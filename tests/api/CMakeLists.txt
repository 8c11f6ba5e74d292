inferry_test(api LIBRARIES inferry)
target_compile_definitions(api_test PRIVATE INFERRY_DIGITS="${PROJECT_SOURCE_DIR}/examples/digits")

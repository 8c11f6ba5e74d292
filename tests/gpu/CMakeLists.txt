if(TARGET inferry_opencl)
  inferry_test(gpu USES backends)
  set_tests_properties(gpu PROPERTIES ENVIRONMENT GTEST_FILTER=-Kernels.*)
  # A test program looks for modules in its own folder.
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  foreach(module libinferry_opencl.so libinferry_cuda.so)
    file(CREATE_LINK ../../lib/${module} ${PROJECT_BINARY_DIR}/tests/bin/${module} SYMBOLIC)
  endforeach()
endif()

# What can be tried of the CUDA driver without a GPU. scripts/checks/gpu.sh runs it.
if(TARGET inferry_cuda)
  add_executable(cuda_test cuda/cuda_test.cc $<TARGET_OBJECTS:inferry_cuda>)
  set_target_properties(cuda_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  target_include_directories(cuda_test PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(cuda_test PRIVATE inferry_nvidia fmt::fmt GTest::gtest_main)
endif()

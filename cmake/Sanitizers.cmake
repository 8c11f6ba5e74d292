# Adjusts the layers of an instrumented build.

# Optimising instrumented code doubles the time that it takes to compile, so only the layers that compute get that.
foreach(layer formats passes pipeline serving transport protocols command)
  if(TARGET inferry_${layer})
    target_compile_options(inferry_${layer} PRIVATE -O0)
  endif()
endforeach()

# No input steers a kernel's loops, and tracing their comparisons would slow every run many times over.
if(INFERRY_SANITIZERS MATCHES fuzzer)
  target_compile_options(inferry_backends PRIVATE -fno-sanitize=fuzzer-no-link)
endif()

# For the tests. GCC and Clang each say this in their own way.
if(INFERRY_SANITIZERS MATCHES address)
  add_compile_definitions(INFERRY_ASAN)
elseif(INFERRY_SANITIZERS MATCHES thread)
  add_compile_definitions(INFERRY_TSAN)
endif()

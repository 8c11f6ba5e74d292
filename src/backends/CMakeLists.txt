find_package(hwy REQUIRED CONFIG)
inferry_layer(backends USES runtime passes LIBRARIES hwy::hwy)
# SSSE3 would be a fifth copy of every kernel, for processors from before 2010. The baseline serves those.
target_compile_definitions(inferry_backends PUBLIC HWY_DISABLED_TARGETS=HWY_SSSE3)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(arm|aarch64)")
  # Scheduling before registers are allocated hoists more loads than the tiles leave room for.
  target_compile_options(inferry_backends PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)
endif()

set_property(SOURCE devices.cc APPEND PROPERTY COMPILE_DEFINITIONS INFERRY_GPU=$<BOOL:${INFERRY_GPU}>)
if(INFERRY_GPU)
  inferry_leave_out(gpu/cuda/*.cc gpu/opencl/*.cc)
  add_subdirectory(gpu)
else()
  inferry_leave_out(gpu/*.cc)
endif()

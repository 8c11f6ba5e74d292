# Compiler settings for ARM, whether built on the board or across.

# Highway's run-time choice of NEON wants AES, which a Raspberry Pi lacks.
add_compile_definitions(HWY_COMPILE_ONLY_STATIC)
# Left to fuse products and sums, scalar code would round coordinates and quantised values otherwise than on x86.
add_compile_options(-ffp-contract=off -ffunction-sections -fdata-sections -Wno-psabi)
add_link_options(LINKER:--gc-sections LINKER:--as-needed)

if(CMAKE_SIZEOF_VOID_P EQUAL 4)
  add_compile_options(-march=armv7-a -mtune=cortex-a7 -mthumb -mfpu=neon-vfpv4 -mfp16-format=ieee)
  # Highway fuses multiply-adds only where it sees the first, which GCC does not define.
  add_compile_definitions(__ARM_VFPV4__=1 _FILE_OFFSET_BITS=64)
else()
  add_compile_options(-mtune=cortex-a53)
endif()

# Reading and writing a model are most of the code and little of the time.
set(INFERRY_SMALL_LAYERS formats convert)

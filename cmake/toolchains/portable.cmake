# x86-64 Linux with glibc 2.28. scripts/portable.sh fills the two folders, and nothing else is searched for libraries.
cmake_path(SET portable NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../../build/portable)
set(CMAKE_CXX_COMPILER ${portable}/conda/bin/x86_64-conda-linux-gnu-g++)
set(CMAKE_PREFIX_PATH ${portable}/conda ${portable}/debian/usr)
set(CMAKE_LIBRARY_ARCHITECTURE x86_64-linux-gnu)
set(CMAKE_FIND_USE_CMAKE_SYSTEM_PATH OFF)
set(CMAKE_FIND_USE_CMAKE_ENVIRONMENT_PATH OFF)
set(ENV{PKG_CONFIG_PATH} "")
set(ENV{PKG_CONFIG_LIBDIR} ${portable}/conda/lib/pkgconfig)

# Some libraries are found by their file alone, since a system has their headers on the compiler's own path.
set(CMAKE_CXX_STANDARD_INCLUDE_DIRECTORIES ${portable}/conda/include ${portable}/debian/usr/include)
# Linking a program checks what libinferry needs in turn.
set(CMAKE_EXE_LINKER_FLAGS_INIT
  -Wl,-rpath-link,${portable}/conda/lib:${portable}/debian/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE})

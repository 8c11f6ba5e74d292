find_package(JNI REQUIRED COMPONENTS JVM)

add_library(inferry_jni MODULE arrays.cc native.cc)
target_include_directories(inferry_jni SYSTEM PRIVATE ${JNI_INCLUDE_DIRS})
target_link_libraries(inferry_jni PRIVATE inferry)

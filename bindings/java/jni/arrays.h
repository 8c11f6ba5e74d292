#pragma once

#include <jni.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "inferry/tensor.h"

namespace inferry::java {

// Unwinds to the JVM, which has an exception to raise already.
struct PendingException {};

// These throw PendingException if the JVM has no memory left.
std::string to_bytes(JNIEnv* env, jbyteArray array);
std::vector<std::string> to_strings(JNIEnv* env, jobjectArray arrays);
std::vector<int64_t> to_longs(JNIEnv* env, jlongArray array);
jbyteArray new_bytes(JNIEnv* env, std::string_view bytes);
jobjectArray new_strings(JNIEnv* env, std::span<const std::string> strings);
jlongArray new_longs(JNIEnv* env, std::span<const int64_t> longs);
jobjectArray new_objects(JNIEnv* env, size_t count);

// `data` is the member of a Java Tensor. A direct buffer is read in place.
Tensor to_tensor(JNIEnv* env, ElementType type, const Shape& shape, jobject data);
jobject new_data(JNIEnv* env, const Tensor& tensor);

// Looks up the classes that the above need. False if that failed.
bool find_array_classes(JNIEnv* env);

}  // namespace inferry::java

#include "arrays.h"

#include <cstring>

#include "inferry/error.h"

namespace inferry::java {
namespace {

jclass object_class = nullptr;
jclass bytes_class = nullptr;
jclass buffer_class = nullptr;

template <class T>
T* made(T* result) {
  if (result == nullptr) throw PendingException();
  return result;
}

jsize java_length(size_t count) {
  if (count > INT32_MAX - 8) {
    throw Error(Status::resource_exhausted, std::to_string(count) + " elements are too many for a Java array")
        .with_remedy("Run fewer rows at a time.");
  }
  return static_cast<jsize>(count);
}

jsize length_of(JNIEnv* env, jarray array) {
  if (array == nullptr) throw Error(Status::invalid_argument, "an array is null");
  return env->GetArrayLength(array);
}

void read_array(JNIEnv* env, jarray array, void* to, size_t bytes) {
  if (bytes == 0) return;
  void* const elements = made(env->GetPrimitiveArrayCritical(array, nullptr));
  std::memcpy(to, elements, bytes);
  env->ReleasePrimitiveArrayCritical(array, elements, JNI_ABORT);
}

template <class Array>
Array filled(JNIEnv* env, Array array, const void* from, size_t bytes) {
  if (made(array); bytes == 0) return array;
  void* const elements = made(env->GetPrimitiveArrayCritical(array, nullptr));
  std::memcpy(elements, from, bytes);
  env->ReleasePrimitiveArrayCritical(array, elements, 0);
  return array;
}

jarray new_array(JNIEnv* env, ElementType type, jsize length) {
  if (type == ElementType::f32) return env->NewFloatArray(length);
  if (type == ElementType::f64) return env->NewDoubleArray(length);
  if (type == ElementType::boolean) return env->NewBooleanArray(length);
  switch (size_of(type)) {
    case 1: return env->NewByteArray(length);
    case 2: return env->NewShortArray(length);
    case 4: return env->NewIntArray(length);
    default: return env->NewLongArray(length);
  }
}

Tensor from_buffer(JNIEnv* env, ElementType type, const Shape& shape, jobject buffer) {
  void* const address = env->GetDirectBufferAddress(buffer);
  if (type != ElementType::boolean && reinterpret_cast<uintptr_t>(address) % size_of(type) == 0)
    return Tensor::borrow(type, shape, address);
  Tensor copy(type, shape);
  const std::span bytes(static_cast<const uint8_t*>(address), copy.byte_size());
  if (type == ElementType::boolean) {
    std::ranges::copy(bytes, copy.data<bool>());
  } else {
    std::ranges::copy(bytes, static_cast<uint8_t*>(copy.raw()));
  }
  return copy;
}

}  // namespace

std::string to_bytes(JNIEnv* env, jbyteArray array) {
  std::string bytes(length_of(env, array), '\0');
  env->GetByteArrayRegion(array, 0, static_cast<jsize>(bytes.size()), reinterpret_cast<jbyte*>(bytes.data()));
  return bytes;
}

std::vector<std::string> to_strings(JNIEnv* env, jobjectArray arrays) {
  std::vector<std::string> strings(length_of(env, arrays));
  for (jsize index = 0; std::string & string : strings) {
    jobject item = env->GetObjectArrayElement(arrays, index++);
    string = to_bytes(env, static_cast<jbyteArray>(item));
    env->DeleteLocalRef(item);
  }
  return strings;
}

std::vector<int64_t> to_longs(JNIEnv* env, jlongArray array) {
  std::vector<int64_t> longs(length_of(env, array));
  env->GetLongArrayRegion(array, 0, static_cast<jsize>(longs.size()), reinterpret_cast<jlong*>(longs.data()));
  return longs;
}

jbyteArray new_bytes(JNIEnv* env, std::string_view bytes) {
  return filled(env, env->NewByteArray(java_length(bytes.size())), bytes.data(), bytes.size());
}

jobjectArray new_strings(JNIEnv* env, std::span<const std::string> strings) {
  jobjectArray arrays = made(env->NewObjectArray(java_length(strings.size()), bytes_class, nullptr));
  for (jsize index = 0; const std::string& string : strings) {
    jbyteArray item = new_bytes(env, string);
    env->SetObjectArrayElement(arrays, index++, item);
    env->DeleteLocalRef(item);
  }
  return arrays;
}

jlongArray new_longs(JNIEnv* env, std::span<const int64_t> longs) {
  return filled(env, env->NewLongArray(java_length(longs.size())), longs.data(), longs.size_bytes());
}

jobjectArray new_objects(JNIEnv* env, size_t count) {
  return made(env->NewObjectArray(java_length(count), object_class, nullptr));
}

Tensor to_tensor(JNIEnv* env, ElementType type, const Shape& shape, jobject data) {
  if (env->IsInstanceOf(data, buffer_class) == JNI_TRUE) return from_buffer(env, type, shape, data);
  Tensor tensor(type, shape);
  if (type == ElementType::string) {
    std::ranges::move(to_strings(env, static_cast<jobjectArray>(data)), tensor.data<std::string>());
  } else {
    read_array(env, static_cast<jarray>(data), tensor.raw(), tensor.byte_size());
  }
  return tensor;
}

jobject new_data(JNIEnv* env, const Tensor& tensor) {
  if (tensor.type() == ElementType::list) throw Error(Status::unimplemented, "Java cannot read a list of tensors");
  if (tensor.type() == ElementType::string) return new_strings(env, tensor.values<std::string>());
  return filled(env, new_array(env, tensor.type(), java_length(tensor.size())), tensor.raw(), tensor.byte_size());
}

bool find_array_classes(JNIEnv* env) {
  const auto find = [env](jclass& found, const char* name) {
    jclass local = env->FindClass(name);
    found = local != nullptr ? static_cast<jclass>(env->NewGlobalRef(local)) : nullptr;
    return found != nullptr;
  };
  return find(object_class, "java/lang/Object") && find(bytes_class, "[B") && find(buffer_class, "java/nio/ByteBuffer");
}

}  // namespace inferry::java

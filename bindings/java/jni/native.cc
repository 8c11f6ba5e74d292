// The native methods of org.inferry.Native, which documents them.
#include <utility>

#include "arrays.h"
#include "inferry/load.h"

namespace inferry::java {
namespace {

// Calls a static method of Native with the JNIEnv function for its type of result.
template <class Result, class... Arguments>
Result call_back(JNIEnv* env, jclass self, Result (JNIEnv::*call)(jclass, jmethodID, ...), const char* name,
                 const char* descriptor, Arguments... arguments) {
  struct Check {
    JNIEnv* env;
    ~Check() noexcept(false) {  // NOLINT(bugprone-exception-escape): the call is in C, so nothing else is unwinding.
      if (env->ExceptionCheck() == JNI_TRUE) throw PendingException();
    }
  };
  jmethodID method = env->GetStaticMethodID(self, name, descriptor);
  if (method == nullptr) throw PendingException();
  const Check check{env};
  return (env->*call)(self, method, arguments...);
}

jobject new_exception(JNIEnv* env, jclass self, Status status, std::string_view message) {
  jbyteArray text = new_bytes(env, message);
  jobject exception = call_back(env, self, &JNIEnv::CallStaticObjectMethod, "error",
                                "(I[B)Ljava/lang/RuntimeException;", static_cast<jint>(status), text);
  env->DeleteLocalRef(text);
  return exception;
}

void raise(JNIEnv* env, jclass self, Status status, std::string_view message) noexcept {
  try {
    env->Throw(static_cast<jthrowable>(new_exception(env, self, status, message)));
  } catch (...) {
    // The JVM is raising an OutOfMemoryError instead.
    return;
  }
}

template <class Work>
auto guarded(JNIEnv* env, jclass self, Work work) noexcept -> decltype(work()) {
  try {
    return work();
  } catch (const PendingException&) {
    return decltype(work())();
  } catch (const Error& error) {
    raise(env, self, error.status(), error.what());
  } catch (const std::bad_alloc&) {
    raise(env, self, Status::resource_exhausted, "out of native memory");
  } catch (const std::exception& error) {
    raise(env, self, Status::internal, error.what());
  }
  return decltype(work())();
}

LoadedModel* model_at(jlong address) {
  return reinterpret_cast<LoadedModel*>(static_cast<uintptr_t>(address));  // NOLINT(performance-no-int-to-ptr)
}

jlong address_of(LoadedModel model) {
  return static_cast<jlong>(reinterpret_cast<uintptr_t>(new LoadedModel(std::move(model))));
}

LoadOptions to_options(JNIEnv* env, jobjectArray given) {
  const std::vector<std::string> words = to_strings(env, given);
  LoadOptions options;
  for (size_t i = 0; i < words.size(); i += 2) options.set(words[i], words[i + 1]);
  return options;
}

RunOptions until_interrupted(JNIEnv* env, jclass self) {
  return {.poll = [env, self] {
    if (call_back(env, self, &JNIEnv::CallStaticBooleanMethod, "isInterrupted", "()Z") == JNI_TRUE)
      throw Error(Status::cancelled, "the thread was interrupted");
  }};
}

InferRequest to_request(JNIEnv* env, const CompiledModel& model, jlongArray given_layout, jbyteArray given_names,
                        jobjectArray data) {
  const std::vector<int64_t> layout = to_longs(env, given_layout);
  const std::string all_names = to_bytes(env, given_names);
  const int64_t feed_count = layout[1];
  const int64_t fetch_count = layout[2];
  std::string_view names = all_names;
  auto lengths = layout.begin() + 3;
  auto types = lengths + feed_count + fetch_count;
  const auto next_name = [&] { return std::exchange(names, names.substr(*lengths)).substr(0, *lengths++); };

  InferRequest request = model.create_infer_request(model.signatures()[layout[0]].name);
  for (jsize index = 0; index < feed_count; ++index, types += 2 + types[1]) {
    jobject item = env->GetObjectArrayElement(data, index);
    const Shape shape(std::span(types + 2, types[1]));
    request.set_input(next_name(), to_tensor(env, static_cast<ElementType>(types[0]), shape, item));
    env->DeleteLocalRef(item);
  }
  std::vector<std::string> fetches(fetch_count);
  std::ranges::generate(fetches, next_name);
  if (fetch_count > 0) request.select_outputs(std::move(fetches));
  return request;
}

jobjectArray to_results(JNIEnv* env, const InferRequest& request) {
  jobjectArray results = new_objects(env, request.output_names().size() + 1);
  std::vector<int64_t> layout;
  for (jsize index = 1; const std::string& name : request.output_names()) {
    const Tensor& output = request.output(name);
    layout.insert(layout.end(), {static_cast<int64_t>(output.type()), output.rank()});
    layout.insert(layout.end(), output.shape().begin(), output.shape().end());
    jobject data = new_data(env, output);
    env->SetObjectArrayElement(results, index++, data);
    env->DeleteLocalRef(data);
  }
  env->SetObjectArrayElement(results, 0, new_longs(env, layout));
  return results;
}

void describe(JNIEnv* env, jclass self, const Signature& signature, jobject list) {
  jbyteArray title = new_bytes(env, signature.name);
  call_back(env, self, &JNIEnv::CallStaticVoidMethod, "addSignature", "(Ljava/util/List;[B)V", list, title);
  env->DeleteLocalRef(title);
  for (const std::vector<Port>* ports : {&signature.inputs, &signature.outputs}) {
    for (const Port& port : *ports) {
      jbyteArray name = new_bytes(env, port.name);
      jlongArray shape = port.shape ? new_longs(env, std::span(port.shape->begin(), port.shape->end())) : nullptr;
      call_back(env, self, &JNIEnv::CallStaticVoidMethod, "addPort", "(Ljava/util/List;Z[BI[J)V", list,
                static_cast<jint>(ports == &signature.inputs), name, static_cast<jint>(port.type), shape);
      env->DeleteLocalRef(name);
      env->DeleteLocalRef(shape);
    }
  }
}

}  // namespace

extern "C" {

JNIEXPORT jint JNI_OnLoad(JavaVM* vm, void* /*reserved*/) {
  JNIEnv* env = nullptr;
  const bool ready = vm->GetEnv(reinterpret_cast<void**>(&env), JNI_VERSION_1_8) == JNI_OK && find_array_classes(env);
  return ready ? JNI_VERSION_1_8 : JNI_ERR;
}

JNIEXPORT jlong Java_org_inferry_Native_loadPath(JNIEnv* env, jclass self, jbyteArray path, jobjectArray options) {
  return guarded(env, self, [&] { return address_of(load(to_bytes(env, path), to_options(env, options))); });
}

JNIEXPORT jlong Java_org_inferry_Native_loadBytes(JNIEnv* env, jclass self, jbyteArray graph, jbyteArray weights,
                                                  jobjectArray options) {
  return guarded(env, self, [&] {
    Model model = [&] {
      const std::string first = to_bytes(env, graph);
      const std::string second = to_bytes(env, weights);
      return Core().read_model(std::as_bytes(std::span(first)), std::as_bytes(std::span(second)));
    }();
    return address_of(load(std::move(model), to_options(env, options).compile));
  });
}

JNIEXPORT void Java_org_inferry_Native_free(JNIEnv* /*env*/, jclass /*self*/, jlong model) { delete model_at(model); }

JNIEXPORT jlong Java_org_inferry_Native_weightBytes(JNIEnv* /*env*/, jclass /*self*/, jlong model) {
  return static_cast<jlong>(model_at(model)->weight_bytes);
}

JNIEXPORT void Java_org_inferry_Native_describe(JNIEnv* env, jclass self, jlong model, jobject signatures) {
  guarded(env, self, [&] {
    for (const Signature& signature : model_at(model)->compiled.signatures())
      describe(env, self, signature, signatures);
  });
}

JNIEXPORT jint Java_org_inferry_Native_findSignature(JNIEnv* env, jclass self, jlong model, jbyteArray name) {
  return guarded(env, self, [&] {
    const LoadedModel& loaded = *model_at(model);
    return static_cast<jint>(&loaded.signature(to_bytes(env, name)) - loaded.compiled.signatures().data());
  });
}

JNIEXPORT jobjectArray Java_org_inferry_Native_itemNames(JNIEnv* env, jclass self, jlong model) {
  return guarded(env, self, [&] {
    const std::optional<Pipeline>& pipeline = model_at(model)->pipeline;
    return new_strings(env, pipeline ? pipeline->input_names() : std::vector<std::string>());
  });
}

JNIEXPORT jobjectArray Java_org_inferry_Native_run(JNIEnv* env, jclass self, jlong model, jlongArray layout,
                                                   jbyteArray names, jobjectArray data) {
  return guarded(env, self, [&] {
    InferRequest request = to_request(env, model_at(model)->compiled, layout, names, data);
    request.infer(until_interrupted(env, self));
    return to_results(env, request);
  });
}

JNIEXPORT jboolean Java_org_inferry_Native_keepsRowsApart(JNIEnv* env, jclass self, jlong model, jlongArray layout,
                                                          jbyteArray names, jobjectArray data) {
  return guarded(env, self, [&] {
    return static_cast<jboolean>(to_request(env, model_at(model)->compiled, layout, names, data).keeps_rows_apart());
  });
}

JNIEXPORT jbyteArray Java_org_inferry_Native_answer(JNIEnv* env, jclass self, jlong model, jobjectArray names,
                                                    jobjectArray items) {
  return guarded(env, self, [&] {
    const std::vector<std::string> contents = to_strings(env, items);
    Items by_name;
    for (auto content = contents.begin(); std::string & name : to_strings(env, names))
      by_name[std::move(name)] = *content++;
    return new_bytes(env, to_json(model_at(model)->require_pipeline().run(by_name, until_interrupted(env, self))));
  });
}

JNIEXPORT jobjectArray Java_org_inferry_Native_answerAll(JNIEnv* env, jclass self, jlong model, jobjectArray items,
                                                         jint threads) {
  return guarded(env, self, [&] {
    const Pipeline& pipeline = model_at(model)->require_pipeline();
    const std::vector<std::string> names = pipeline.input_names();
    const std::vector<std::string> contents = to_strings(env, items);
    std::vector<Items> batch(names.empty() ? 0 : contents.size() / names.size());
    for (auto content = contents.begin(); Items & member : batch) {
      for (const std::string& name : names) member[name] = *content++;
    }
    jobjectArray results = new_objects(env, batch.size());
    // No poll: the pool's threads would call it, and `env` is for this thread alone.
    for (jsize index = 0; const Outcome& outcome : pipeline.run_batch(batch, {.threads = threads})) {
      const Error* error = std::get_if<Error>(&outcome);
      jobject result = error != nullptr ? new_exception(env, self, error->status(), error->what())
                                        : new_bytes(env, to_json(std::get<Answers>(outcome)));
      env->SetObjectArrayElement(results, index++, result);
      env->DeleteLocalRef(result);
    }
    return results;
  });
}

JNIEXPORT jboolean Java_org_inferry_Native_belongsToModel(JNIEnv* env, jclass self, jbyteArray sibling,
                                                          jbyteArray model_file, jbyteArray settings) {
  return guarded(env, self, [&] {
    return static_cast<jboolean>(
        belongs_to_model(to_bytes(env, sibling), to_bytes(env, model_file), to_bytes(env, settings)));
  });
}

}  // extern "C"
}  // namespace inferry::java

/* Runs an image model twice on one thread, for arm_instructions.py: arm_two_runs MODEL < FLOATS.
 * A call of getppid() on each side of the second run marks it in the emulator's log. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const int64_t shape[] = {1, 3, 224, 224};
static float picture[3 * 224 * 224];

static void fail(const char* message) {
  fprintf(stderr, "%s\n", message);
  exit(1);
}

#ifdef ONNXRUNTIME
#include <onnxruntime_c_api.h>

static const OrtApi* ort;
static OrtSession* session;
static OrtValue* input;

static void check(const OrtStatus* status) {
  if (status != NULL) fail(ort->GetErrorMessage(status));
}

static void load(const char* path) {
  OrtEnv* environment = NULL;
  OrtSessionOptions* options = NULL;
  OrtMemoryInfo* memory = NULL;
  setenv("ORT_DISABLE_TELEMETRY", "1", 1);
  ort = OrtGetApiBase()->GetApi(ORT_API_VERSION);
  check(ort->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "", &environment));
  check(ort->CreateSessionOptions(&options));
  check(ort->SetIntraOpNumThreads(options, 1));
  check(ort->CreateSession(environment, path, options, &session));
  check(ort->CreateCpuMemoryInfo(OrtArenaAllocator, OrtMemTypeDefault, &memory));
  check(ort->CreateTensorWithDataAsOrtValue(memory, picture, sizeof picture, shape, 4,
                                            ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &input));
}

static void run(void) {
  const char* const names[] = {"input", "output"};
  const OrtValue* const inputs[] = {input};
  OrtValue* output = NULL;
  check(ort->Run(session, NULL, names, inputs, 1, names + 1, 1, &output));
  ort->ReleaseValue(output);
}
#else
#include <inferry/inferry.h>

static inferry_request* request;

static void check(inferry_status status) {
  if (status != INFERRY_OK) fail(inferry_error_message());
}

static void load(const char* path) {
  const char* const options[] = {"threads", "1", NULL};
  const inferry_tensor input = {INFERRY_FLOAT32, 4, shape, picture, sizeof picture};
  inferry_model* model = NULL;
  check(inferry_load(path, options, &model));
  check(inferry_request_create(model, NULL, &request));
  check(inferry_set_input(request, "input", &input));
}

static void run(void) { check(inferry_run(request)); }
#endif

int main(int argc, char** argv) {
  if (argc != 2 || fread(picture, sizeof picture, 1, stdin) != 1) fail("usage: arm_two_runs MODEL < FLOATS");
  load(argv[1]);
  run();
  getppid();
  run();
  getppid();
  return 0;
}
